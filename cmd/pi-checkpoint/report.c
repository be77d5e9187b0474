#include "report.h"

struct report report_new(void)
{
	return (struct report){ json_object(), json_object(), json_object(), json_object(),
				json_object(), json_object(), json_object(), json_object() };
}

void report_add(json_t *set, const char *format, ...)
{
	struct buf name = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&name, format, args);
	va_end(args);
	json_object_set_new_nocheck(set, buf_text(&name), json_true());
	buf_release(&name);
}

void report_say(json_t *set, size_t count_max, const char *before, const char *after)
{
	struct buf names = { 0 };
	size_t count = 0;
	const char *name;
	json_t *unused;

	json_object_foreach (set, name, unused)
		if (count++ < count_max)
			buf_printf(&names, "%s%s", names.len ? ", " : "", name);
	if (count > count_max)
		buf_printf(&names, " and %zu more", count - count_max);
	if (count)
		complain("%s%s%s", before, names.data, after);
	buf_release(&names);
}

void report_release(struct report *report)
{
	json_t *const sets[] = {
		report->edited, report->restored, report->unsure,  report->left,
		report->lost,   report->failed,   report->commits, report->strays
	};

	for (size_t i = 0; i < COUNT_OF(sets); i++)
		json_decref(sets[i]);
}
