/* Messages from a stream that users hand us: a message a line, a run's events, or a session file.
 * Of a session file, only the transcript counts. */
#ifndef PI_SESSION_INPUT_H
#define PI_SESSION_INPUT_H

#include "proc/record.h"
#include "session/session.h"

/* Limits on what is kept of a stream, and on the stream: events repeat each message many times. */
enum { INPUT_COUNT_MAX = 250000, INPUT_KEPT_MAX_MIB = 256, INPUT_STREAM_MAX_MIB = 1024 };

/* Starts as { .source = ... }. */
struct message_input {
	const char *source; /* what to call the stream in a warning or an error */
	struct buf lines;   /* the messages, a line each */
	size_t count;
	/* What the events among the records say. */
	bool has_run, has_open_run; /* a run began; one has not ended */
	int status;                 /* of the last run that settled, or 0 */

	struct session stored; /* the entries since the last other record */
	size_t stream_size;
	bool has_warned;
};

/* Takes the records that the reader has ready. After reader->ended, the input is whole. */
bool message_input_take(struct message_input *input, struct record_reader *reader,
			struct buf *error);
/* The same for all that can be read from fd, and for all of a text. */
bool message_input_read(struct message_input *input, int fd, struct buf *error);
bool message_input_add_text(struct message_input *input, struct span text, struct buf *error);
/* The messages as a new array. */
json_t *message_input_array(const struct message_input *input);
void message_input_release(struct message_input *input);

#endif
