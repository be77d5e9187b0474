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

/* A duration that a user or model gave: rounded up, and short enough to add to any time. */
static inline int64_t clock_ms_of(double seconds)
{
	return (int64_t)((seconds < 1e9 ? seconds : 1e9) * 1000 + 0.999);
}

enum { CLOCK_ISO_SIZE = 32 };

/* Between milliseconds since 1970 and "2026-01-31T12:00:00.000Z". An offset such as +02:00 is read
 * too, and what does not parse gives 0. */
const char *clock_format_iso(char text[CLOCK_ISO_SIZE], int64_t wall_ms);
int64_t clock_parse_iso(const char *text);

#endif
