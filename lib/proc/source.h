/* Records that arrive while the reactor waits. A source reads only after it was found empty, so
 * a writer is held back by a slow consumer instead of filling our memory. */
#ifndef PI_SOURCE_H
#define PI_SOURCE_H

#include "proc/reactor.h"
#include "proc/record.h"

struct source {
	struct watch watch;
	struct record_reader reader;
};

/* Takes fd, and closes it in source_close() unless it is standard input. It may be blocking. */
void source_open(struct source *source, int fd);
/* As record_next() and its kin. After RECORD_WAIT, call reactor_wait(). A span stays good until
 * the source is next asked. */
enum record_status source_next(struct source *source, struct span *record);
enum record_status source_next_line(struct source *source, struct span *line);
enum record_status source_next_bytes(struct source *source, struct span *bytes);
void source_close(struct source *source);

#endif
