/* Numbers, short enough to read at a glance. */
#ifndef PI_RENDER_FORMAT_H
#define PI_RENDER_FORMAT_H

#include <stdint.h>

#include "json/json.h"

#define SEPARATOR " · "

/* What a run has used. */
struct tally {
	double input, cached, output, cost;
	bool is_estimated, is_unpriced; /* so was some part of the cost */
};

/* 950, 12.3k, 4.5M */
void format_add_count(struct buf *out, double count);
/* 0.4s, 12s, 3m05s */
void format_add_duration(struct buf *out, int64_t ms);
/* One frame of the spinner; the next is due in SPINNER_MS. */
enum { SPINNER_MS = 100 };
const char *format_spinner(int64_t now_ms);

void tally_count(struct tally *tally, const json_t *usage);
/* Appends nothing if no model has reported its usage. */
void tally_describe(const struct tally *tally, struct buf *out);

#endif
