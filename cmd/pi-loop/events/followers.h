/* Clients of `pi-ctl watch`: readers of the events that are dropped rather than waited for. */
#ifndef PI_LOOP_FOLLOWERS_H
#define PI_LOOP_FOLLOWERS_H

#include "proc/sink.h"

struct follower {
	struct sink *sink;
	bool at_line_start;
	struct follower *next;
};

/* Starts as { 0 }. */
struct followers {
	struct follower *first;
};

void followers_add(struct followers *followers, struct follower *follower, struct sink *sink);
void followers_remove(struct followers *followers, const struct follower *follower);
void followers_write(const struct followers *followers, struct span piece, bool starts_line);

#endif
