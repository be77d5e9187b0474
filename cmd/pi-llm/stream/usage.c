#include "stream/usage.h"

#include <math.h>

#include "json/scan.h"

/* Far above any real count, and far enough below overflow to add them up. */
#define COUNT_MAX ((int64_t)1 << 48)

void usage_update(int64_t *count, struct span reported)
{
	int64_t value = scan_integer(reported, -1);

	if (value >= 0 && value <= COUNT_MAX)
		*count = value;
}

void usage_set_tier(struct usage *usage, struct span tier, const char *model_id)
{
	bool is_5_5 =
		!strcmp(model_id, "gpt-5.5") || span_starts_with(span_of(model_id), "gpt-5.5-20");

	if (scan_string_is(tier, "flex"))
		usage->tier_factor = 0.5;
	else if (scan_string_is(tier, "priority") || scan_string_is(tier, "fast"))
		usage->tier_factor = is_5_5 ? 2.5 : 2;
}

/* The highest tier that the prompt reaches prices the whole request. Returns a new object. */
static json_t *rates_for(json_t *rates, int64_t prompt)
{
	json_t *chosen = rates, *merged = json_object();
	size_t index;
	json_t *tier;

	json_array_foreach (json_object_get(rates, "tiers"), index, tier) {
		int64_t above = json_get_integer(tier, "inputTokensAbove", 0);
		if (prompt > above && above >= json_get_integer(chosen, "inputTokensAbove", 0))
			chosen = tier;
	}
	json_object_update(merged, rates);
	json_object_update(merged, chosen);
	return merged;
}

static double price(const json_t *rates, const char *name, int64_t tokens)
{
	return json_number_value(json_object_get(rates, name)) * (double)tokens / 1e6;
}

/* Rounded, so that it prints as 0.0003 rather than 0.00030000000000000003. */
static json_t *dollars(double amount)
{
	return json_real(amount < 1e12 ? floor(amount * 1e12 + 0.5) / 1e12 : 1e12);
}

static json_t *cost_to_json(const struct usage *usage, int64_t input, const json_t *rates)
{
	int64_t hour = usage->writes_are_for_an_hour || usage->cache_write_hour > usage->cache_write
			       ? usage->cache_write
			       : usage->cache_write_hour;
	double factor = usage->tier_factor > 0 ? usage->tier_factor : 1;
	double in = factor * price(rates, "input", input);
	double out = factor * price(rates, "output", usage->output);
	double read = factor * price(rates, "cacheRead", usage->cache_read);
	double write = factor * (price(rates, "cacheWrite", usage->cache_write - hour) +
				 2 * price(rates, "input", hour));

	return json_pack("{s:o, s:o, s:o, s:o, s:o}", "input", dollars(in), "output", dollars(out),
			 "cacheRead", dollars(read), "cacheWrite", dollars(write), "total",
			 dollars(usage->billed > 0 ? usage->billed : in + out + read + write));
}

json_t *usage_to_json(const struct usage *usage, json_t *rates)
{
	int64_t cached = usage->cache_read + usage->cache_write;
	int64_t input = usage->input;

	if (usage->input_includes_cache)
		input = input > cached ? input - cached : 0;
	json_t *tier = rates_for(rates, input + cached), *cost = cost_to_json(usage, input, tier);
	json_decref(tier);
	return json_pack("{s:I, s:I, s:I, s:I, s:I, s:o}", "input", (json_int_t)input, "output",
			 (json_int_t)usage->output, "cacheRead", (json_int_t)usage->cache_read,
			 "cacheWrite", (json_int_t)usage->cache_write, "totalTokens",
			 (json_int_t)input + cached + usage->output, "cost", cost);
}
