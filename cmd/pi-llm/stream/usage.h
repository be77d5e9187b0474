/* Tokens, and what they cost. */
#ifndef PI_LLM_USAGE_H
#define PI_LLM_USAGE_H

#include "json/json.h"

/* Starts as { 0 }. */
struct usage {
	int64_t input; /* without what was cached, unless input_includes_cache */
	int64_t output, cache_read, cache_write;
	int64_t thinking;            /* the part of output that is, where it is reported apart */
	int64_t cache_write_hour;    /* the part of cache_write that costs twice the input rate */
	bool writes_are_for_an_hour; /* so we asked, and the provider has not said otherwise */
	double tier_factor;          /* on all prices, for the service tier; 0 for none */
	bool input_includes_cache;
	bool is_billed; /* the provider says what it cost */
	double billed;  /* in dollars */
};

/* Reports are cumulative, so a count replaces the one before. A missing one erases nothing. */
void usage_update(int64_t *count, struct span reported);
/* Takes OpenAI's "service_tier", as JSON. */
void usage_set_tier(struct usage *usage, struct span tier, const char *model_id);
/* A new object in pi's shape. `rates` is a model's "cost", or NULL. */
json_t *usage_to_json(const struct usage *usage, json_t *rates);

#endif
