#ifndef PI_CLOCK_H
#define PI_CLOCK_H

#include <stdint.h>

/* A deadline that never comes. */
#define NEVER INT64_MAX

/* For deadlines and durations. */
int64_t clock_monotonic_ms(void);
/* For timestamps: since 1970. */
int64_t clock_wall_ms(void);

static inline int64_t clock_earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

#endif
