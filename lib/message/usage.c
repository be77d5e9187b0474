#include "message/usage.h"

#include <stdlib.h>

static const char *const token_kinds[] = { "input", "output", "cacheRead", "cacheWrite" };

static double amount(const json_t *object, const char *key)
{
	double value = json_number_value(json_object_get(object, key));
	return value > 0 ? value : 0;
}

double usage_tokens(const json_t *usage)
{
	double tokens = 0;

	for (size_t i = 0; i < COUNT_OF(token_kinds); i++)
		tokens += amount(usage, token_kinds[i]);
	return tokens;
}

double usage_cost(const json_t *usage)
{
	return amount(json_object_get(usage, "cost"), "total");
}

bool usage_is_priced(const json_t *usage)
{
	return json_is_number(json_object_get(json_object_get(usage, "cost"), "total")) &&
	       !json_get_flag(usage, "unpriced");
}

json_t *usage_dollars(double sum)
{
	char *digits = xformat("%.10f", sum);
	json_t *rounded = json_real(strtod(digits, NULL));

	free(digits);
	return rounded;
}

void usage_add_amount(json_t *amounts, const char *key, double more)
{
	json_object_set_new(amounts, key, json_real(amount(amounts, key) + more));
}

static void add_numbers(json_t *total, const json_t *more)
{
	const char *key;
	json_t *value;

	json_object_foreach (total, key, value) {
		if (json_is_object(value))
			add_numbers(value, json_object_get(more, key));
		else if (json_is_number(value))
			usage_add_amount(total, key, amount(more, key));
	}
}

void usage_add(json_t *total, const json_t *usage)
{
	add_numbers(total, usage);
	if (!usage_is_priced(usage))
		json_object_set_new(total, "unpriced", json_true());
}

double usage_cost_at(const json_t *usage, const json_t *rates)
{
	double dollars = 0;

	for (size_t i = 0; i < COUNT_OF(token_kinds); i++) {
		const char *kind = token_kinds[i];

		dollars += amount(usage, kind) / 1e6 *
			   amount(rates, json_object_get(rates, kind) ? kind : "input");
	}
	return dollars;
}

json_t *usage_estimate(int64_t input_tokens, size_t output_size)
{
	return json_pack("{s:I, s:I}", "input", (json_int_t)input_tokens, "output",
			 (json_int_t)output_size / BYTES_PER_TOKEN + 1);
}

void usage_set_cost(json_t *usage, double dollars)
{
	if (!json_is_object(json_object_get(usage, "cost")))
		json_object_set_new(usage, "cost", json_object());
	json_object_set_new(json_object_get(usage, "cost"), "total", json_real(dollars));
	json_object_del(usage, "unpriced");
}

json_t *usage_on_line(const json_t *last_line)
{
	bool failed = json_member_is(last_line, "type", "error");
	return json_object_get(json_object_get(last_line, failed ? "error" : "message"), "usage");
}

bool usage_is_free_failure(const json_t *last_line)
{
	const json_t *usage = usage_on_line(last_line);
	const json_t *content = json_object_get(json_object_get(last_line, "error"), "content");

	return json_member_is(last_line, "type", "error") && !(usage_cost(usage) > 0) &&
	       !(amount(usage, "output") > 0) && !json_array_size(content);
}
