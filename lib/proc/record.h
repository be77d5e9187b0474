/* The one reader of NDJSON records. It also takes a BOM, CRLF, blank lines, a missing last
 * newline and pretty-printed objects. */
#ifndef PI_RECORD_H
#define PI_RECORD_H

#include <jansson.h>
#include <sys/types.h>

#include "base/file.h"
#include "proc/reactor.h"

enum { RECORD_SIZE_MAX = FILE_SIZE_MAX };

enum record_status {
	RECORD_READY,
	RECORD_WAIT, /* more input is needed */
	RECORD_BAD,  /* reader->error says where and why; reading may go on after it */
	RECORD_END,
};

/* Starts as { 0 }. */
struct record_reader {
	struct tap *tap;  /* optional */
	struct buf input; /* append input here, or call record_fill() */
	bool ended;       /* set once no more will come */
	char error[200];  /* "line 3: ..." */
	size_t line;      /* where the last record began */

	size_t start, line_start, searched; /* into input */
	size_t lines_read;
	long open_brackets; /* of a record that spans lines */
	bool skipping;      /* the rest of an oversized line */
	struct buf repaired;
};

/* Reads fd once. Returns read()'s result; end of input, or an error but EAGAIN, sets `ended`. */
ssize_t record_fill(struct record_reader *reader, int fd);
/* Never blocks. A ready *record is one valid JSON object on one line, fit for scan.h and for
 * passing on. It is borrowed until the reader is next filled or asked. */
enum record_status record_next(struct record_reader *reader, struct span *record);
/* The next line, whatever it holds, without its line ending. */
enum record_status record_next_line(struct record_reader *reader, struct span *line);
/* All the bytes that have come, as they are. */
enum record_status record_next_bytes(struct record_reader *reader, struct span *bytes);
/* record_next() for programs with nothing else to wait for: blocks on fd. */
enum record_status record_read(struct record_reader *reader, int fd, struct span *record);
void record_reader_release(struct record_reader *reader);

/* Whether valid JSON is small and shallow enough to go inside an event or a session entry. */
bool record_can_be_wrapped(struct span text);

/* Writes one record, blocking. Steals it. Returns 0, or -1 with errno set. */
int record_write_new(int fd, json_t *record);
/* The same on standard output, for cmd/: it exits if that fails. */
void record_print_new(json_t *record);

#endif
