/* The commands of --listen and --listen-sync. One that fails or stops reading fails the run. */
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

bool listeners_open(struct listeners *listeners, struct halt *halt, struct stage_host *observers,
		    const struct settings *settings, struct buf *error);
void listeners_write(struct listeners *listeners, struct span piece);
/* After an event's newline: waits for the answers to it. */
void listeners_await_answers(struct listeners *listeners);
void listeners_end_input(const struct listeners *listeners);
/* Waits for them to exit. */
void listeners_close(struct listeners *listeners);

#endif
