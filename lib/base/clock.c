#define _DEFAULT_SOURCE /* for timegm(), which is in POSIX since 2024 */

#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static int64_t read_ms(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t clock_monotonic_ms(void)
{
	return read_ms(CLOCK_MONOTONIC);
}

int64_t clock_wall_ms(void)
{
	return read_ms(CLOCK_REALTIME);
}

const char *clock_format_iso(char text[CLOCK_ISO_SIZE], int64_t wall_ms)
{
	time_t seconds = (time_t)(wall_ms / 1000);
	size_t len = strftime(text, CLOCK_ISO_SIZE, "%Y-%m-%dT%H:%M:%S", gmtime(&seconds));

	snprintf(text + len, CLOCK_ISO_SIZE - len, ".%03dZ", (int)(wall_ms % 1000));
	return text;
}

int64_t clock_parse_iso(const char *text)
{
	struct tm local = { 0 }, zone = { 0 };
	char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &local);

	if (!rest)
		return 0;
	int64_t ms = 0;
	if (*rest == '.')
		for (int64_t unit = 100; isdigit((unsigned char)*++rest); unit /= 10)
			ms += (*rest - '0') * unit;
	if (*rest == '+' || *rest == '-')
		strptime(rest + 1, strchr(rest, ':') ? "%H:%M" : "%H%M", &zone);
	int64_t offset_s = (int64_t)(zone.tm_hour * 60 + zone.tm_min) * (*rest == '-' ? -60 : 60);
	return (timegm(&local) - offset_s) * 1000 + ms;
}
