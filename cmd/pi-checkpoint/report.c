#include "report.h"

#include "json/json.h"

enum { NAMED_MAX = 20 };

static json_t *sets[OUTCOME_COUNT];

void report_add(enum outcome outcome, const char *format, ...)
{
	struct buf name = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&name, format, args);
	va_end(args);
	if (!sets[outcome])
		sets[outcome] = json_object();
	json_object_set_new_nocheck(sets[outcome], buf_text(&name), json_true());
}

bool report_has(enum outcome outcome)
{
	return json_object_size(sets[outcome]) > 0;
}

void report_clear(enum outcome outcome)
{
	json_object_clear(sets[outcome]);
}

void report_say(enum outcome outcome, const char *before, const char *after)
{
	size_t count = 0, count_max = outcome >= LOST ? SIZE_MAX : NAMED_MAX;
	struct buf names = { 0 };
	const char *name;
	json_t *unused;

	json_object_foreach (sets[outcome], name, unused)
		if (count++ < count_max)
			buf_printf(&names, "%s%s", names.len ? ", " : "", name);
	if (count > count_max)
		buf_printf(&names, " and %zu more", count - count_max);
	if (count)
		complain("%s%s%s", before, names.data, after);
}
