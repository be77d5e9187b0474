/* Output that never blocks. It is written when the reactor is about to sleep, so a burst costs
 * one write and nothing is held back while we wait. */
#ifndef PI_SINK_H
#define PI_SINK_H

#include "proc/reactor.h"
#include "json/json.h"

struct sink {
	struct watch watch;
	struct buf pending; /* append here, or use the functions below */
	int error;          /* an errno once the reader has gone, even while we are silent; output
			       is dropped from then on */
	struct tap *tap;    /* optional */
	size_t written;     /* of pending */
	bool escapes;       /* for a terminal: see utf8_add_escaped() */
	size_t escaped;     /* of the backlog */
	bool blocking, ending, left_unread;
};

/* Takes fd, which no other process may share, and makes it non-blocking. */
void sink_open(struct sink *sink, int fd);
/* For standard output, whose flags must be left alone. */
void sink_open_stdout(struct sink *sink);
/* Each adds one record and its newline. */
void sink_add_line(struct sink *sink, struct span line);
void sink_add_json(struct sink *sink, const json_t *record);
void sink_add_json_new(struct sink *sink, json_t *record);
/* Takes the bytes, without a copy if it can, and leaves *bytes empty. */
void sink_add_buf(struct sink *sink, struct buf *bytes);
/* Bytes not yet written. */
size_t sink_backlog(const struct sink *sink);
/* Whether the producer should wait for the reader before adding more. */
bool sink_is_full(const struct sink *sink);
/* Whether a pipe's reader has yet to take some of the output, or went without it. */
bool sink_is_unread(const struct sink *sink);
/* Writes what fits now, for when the reader should start before we next wait. */
void sink_flush(struct sink *sink);
/* Runs the reactor until all is written. Returns sink->error. */
int sink_drain(struct sink *sink);
/* The reader will see end of input after what is pending. */
void sink_end(struct sink *sink);
/* Hangs up on the reader, as if it had gone. */
void sink_drop(struct sink *sink);
/* Drops what is pending. */
void sink_close(struct sink *sink);

#endif
