/* The calls that a hook deferred, put to the user one at a time. */
#ifndef PI_CHAT_DEFERRAL_H
#define PI_CHAT_DEFERRAL_H

#include "front/front.h"
#include "screen.h"

#define DEFERRAL_QUESTION "Allow? [y]es, [n]o and why: "

/* Starts as { 0 }. */
struct deferral {
	json_t *call; /* the one that was shown, as `pi-ctl pending` gave it */
	bool is_open; /* the next line typed is its answer */
};

/* Asks about the first call that waits. False if there is none. */
bool deferral_review(struct deferral *deferral, struct front *front, struct screen *screen);
/* True if that decided the last of them. */
bool deferral_answer(struct deferral *deferral, struct front *front, struct screen *screen,
		     const char *line);
void deferral_postpone(struct deferral *deferral, struct screen *screen);
void deferral_release(struct deferral *deferral);

#endif
