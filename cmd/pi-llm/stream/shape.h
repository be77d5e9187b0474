/* Nearly every event of a stream is the one before with another string in it. A shape remembers
 * the bytes around that string, so that the next event is read by comparing them. */
#ifndef PI_LLM_SHAPE_H
#define PI_LLM_SHAPE_H

#include "base/buf.h"

enum { SHAPE_HOLES_MAX = 3 };

/* Starts as { 0 }. */
struct shape {
	struct buf event;
	struct hole {
		size_t at, len;
		bool is_delta;    /* else it holds a value that no decoder reads */
	} holes[SHAPE_HOLES_MAX]; /* in order */
	size_t hole_count;        /* 0: nothing is learned */
};

/* event is a valid JSON object. If delta is not a part of it, the shape is only forgotten. */
void shape_learn(struct shape *shape, struct span event, struct span delta);
/* If event, which can be any bytes, is valid and of this shape, returns its delta: a string that
 * is not empty. Otherwise NO_SPAN. */
struct span shape_match(const struct shape *shape, struct span event);

#endif
