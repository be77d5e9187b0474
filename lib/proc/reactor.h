/* The one poll loop of a process. Callbacks only move bytes and set flags, and never wait; the
 * program's logic stays in straight lines:  while (!condition) reactor_wait(deadline); */
#ifndef PI_REACTOR_H
#define PI_REACTOR_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/buf.h"
#include "base/clock.h"

#define CONTAINER_OF(pointer, type, member)                                                        \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Embedded in its owner, which must not move while the watch is added. */
struct watch {
	int fd;
	short events;  /* with 0, only hang-ups and errors are reported */
	bool paused;   /* not polled at all */
	int64_t alarm; /* optional: no wait goes past this time, at which it becomes 0 */
	void (*ready)(struct watch *watch, short revents);
	/* Optional; runs before each poll. Returning true keeps that poll from sleeping. */
	bool (*flush)(struct watch *watch);
};

/* Gets a copy of the bytes that pass through a descriptor, and then NO_SPAN. */
struct tap {
	void (*take)(struct tap *tap, struct span bytes);
};

void reactor_add(struct watch *watch);
/* Safe in any callback, and for a watch that is not added. */
void reactor_remove(struct watch *watch);
/* From now on reactor_wait() calls handler after the signal came. With a NULL handler the signal
 * only ends the wait. Returns -1 with errno set if descriptors have run out. */
int reactor_catch(int signal_number, void (*handler)(int signal_number, void *context),
		  void *context);
/* Flushes, sleeps until something happens or clock_monotonic_ms() reaches deadline (0: don't
 * sleep; NEVER), and runs the callbacks. It may return with nothing new. */
void reactor_wait(int64_t deadline);
/* Whether a caught signal has come whose handler has not run yet. Safe in any callback. */
bool reactor_has_signal(void);
/* Gives each caught signal its default action again, and forgets those not yet handled. */
void reactor_release_signals(void);
/* In the child of a fork(): forgets every watch and handler. The watches' descriptors stay open. */
void reactor_reset(void);

#endif
