/* Observers: the renderer, and the commands of --listen and --listen-sync. They live outside the
 * run's process group, to see its last events. A listener that fails or stops reading fails the
 * run. */
#ifndef PI_LOOP_LISTENERS_H
#define PI_LOOP_LISTENERS_H

#include "run/chain.h"
#include "run/halt.h"

struct listeners {
	struct halt *halt;
	struct chain chain;
	size_t plain_count; /* the rest answer each event */
	struct buf line;    /* the event so far, for those */
};

/* Opens the group of the stage's host if need be. */
bool observer_start(struct stage *stage, struct buf *error);
enum record_status observer_await_line(struct halt *halt, const struct stage *stage);
/* False if the job has input waiting and stopped reading it for stall_ms (0: never). */
bool observer_await_exit(const struct halt *halt, struct job *job, int64_t stall_ms);

bool listeners_open(struct listeners *listeners, struct halt *halt, struct stage_host *observers,
		    const struct settings *settings, struct buf *error);
void listeners_write(struct listeners *listeners, struct span piece);
/* After an event's newline: waits for the answers to it. */
void listeners_await_answers(struct listeners *listeners);
void listeners_end_input(const struct listeners *listeners);
/* Ends their input, and waits for them to exit. */
void listeners_close(struct listeners *listeners);

#endif
