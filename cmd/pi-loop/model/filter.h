/* One run of a context filter, and what it printed. */
#ifndef PI_LOOP_FILTER_H
#define PI_LOOP_FILTER_H

#include "proc/stage.h"

/* Kept from one run to the next, since most of it will be the same. Starts as { 0 }. */
struct filter_output {
	struct buf *messages;
	size_t count;
	size_t unchanged; /* how many at its start are as in the run before */
};

/* Messages by position. */
struct filter_input {
	/* Appends one; returns -1 after appending the reason to *error. */
	int (*read)(const void *source, size_t position, struct buf *out, struct buf *error);
	const void *source;
	size_t from, to;
};

/* Returns -1 after appending the reason to *error. */
int filter_run(struct stage *stage, struct filter_input input, struct filter_output *output,
	       struct buf *error);
/* For the next filter. */
struct filter_input filter_input_of(const struct filter_output *output);
void filter_output_release(struct filter_output *output);

#endif
