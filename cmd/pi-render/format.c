#include "format.h"

#include "message/usage.h"

void format_add_count(struct buf *out, double count)
{
	if (count < 1e3)
		buf_printf(out, "%.0f", count);
	else if (count < 999950)
		buf_printf(out, "%.1fk", count / 1e3);
	else
		buf_printf(out, "%.1fM", count / 1e6);
}

void format_add_duration(struct buf *out, int64_t ms)
{
	long long seconds = ms / 1000;

	if (seconds < 10)
		buf_printf(out, "%lld.%ds", seconds, (int)(ms % 1000 / 100));
	else if (seconds < 60)
		buf_printf(out, "%llds", seconds);
	else
		buf_printf(out, "%lldm%02llds", seconds / 60, seconds % 60);
}

const char *format_spinner(int64_t now_ms)
{
	static const char *const frames[] = { "⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏" };

	return frames[(uint64_t)now_ms / SPINNER_MS % COUNT_OF(frames)];
}

static double number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

void tally_count(struct tally *tally, const json_t *usage)
{
	tally->input +=
		number(usage, "input") + number(usage, "cacheRead") + number(usage, "cacheWrite");
	tally->cached += number(usage, "cacheRead");
	tally->output += number(usage, "output");
	tally->cost += usage_cost(usage);
	tally->is_estimated |= json_get_flag(usage, "estimated");
	tally->is_unpriced |= json_get_flag(usage, "unpriced");
}

void tally_describe(const struct tally *tally, struct buf *out)
{
	bool has_tokens = tally->input > 0 || tally->output > 0;
	const char *separator = has_tokens ? SEPARATOR : "";

	if (has_tokens) {
		format_add_count(out, tally->input);
		buf_add_text(out, " in");
		if (tally->cached > 0 && tally->cached <= tally->input)
			buf_printf(out, " (%.0f%% cached)", 100 * tally->cached / tally->input);
		buf_add_text(out, SEPARATOR);
		format_add_count(out, tally->output);
		buf_add_text(out, " out");
	}
	if (tally->cost > 0)
		buf_printf(out, "%s%s$%.*f", separator,
			   tally->is_unpriced    ? "over "
			   : tally->is_estimated ? "about "
						 : "",
			   tally->cost < 0.1 ? 4 : 2, tally->cost);
	else if (tally->is_unpriced && has_tokens)
		buf_add_text(out, SEPARATOR "no price");
}
