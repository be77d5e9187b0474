/* A message's "usage": the tokens of a request, and what they cost in dollars. */
#ifndef PI_USAGE_H
#define PI_USAGE_H

#include "json/json.h"

enum { BYTES_PER_TOKEN = 4 }; /* for estimates */

/* These take NULL, which has no tokens and reports no cost. */
double usage_tokens(const json_t *usage);
double usage_cost(const json_t *usage);
/* Whether it reports a cost. A cost of 0 counts, unless it is marked "unpriced". */
bool usage_is_priced(const json_t *usage);
/* Adds to a total that began as message_empty_usage(). The total is marked "unpriced" if the usage
 * reports no cost. */
void usage_add(json_t *total, const json_t *usage);
/* A sum of dollars as a new number, without the error that adding leaves in its last digits. */
json_t *usage_dollars(double sum);
/* Adds to the number under `key`, which starts as 0. */
void usage_add_amount(json_t *amounts, const char *key, double more);
/* What its tokens cost at `rates`, which are dollars for a million tokens of each kind. */
double usage_cost_at(const json_t *usage, const json_t *rates);
/* A new usage for a request of so many tokens, and a reply of so many bytes. */
json_t *usage_estimate(int64_t input_tokens, size_t output_size);
void usage_set_cost(json_t *usage, double dollars);

/* The usage on the last line of an llm stage's reply, borrowed; or NULL. */
json_t *usage_on_line(const json_t *last_line);
/* Whether that line is for a request that failed before any output, and reports no cost. */
bool usage_is_free_failure(const json_t *last_line);

#endif
