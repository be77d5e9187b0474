/* One budget: each request is charged once, to every account that this agent spends from. Those are
 * the accounts of the agents above it, its pool, and its own. The agents beneath it charge them all
 * too. An agent with no cost limit and no pool has no account. Trouble with one fails the run. */
#ifndef PI_LOOP_SPENDING_H
#define PI_LOOP_SPENDING_H

#include "run/halt.h"
#include "session/dir.h"
#include "session/ledger.h"
#include "session/session.h"
#include "settings/settings.h"

/* Names the call that an agent beneath this one works for. */
#define CALL_VARIABLE "PI_BUDGET_CALL"
/* Its value for a resident tool stage that does not pass a call's own variables on. */
#define SOME_CALL "tools"

struct account {
	enum { ACCOUNT_ABOVE, ACCOUNT_POOL, ACCOUNT_OWN } kind;
	struct ledger ledger;
	double limit; /* INFINITY if there is none */
	json_t *call; /* in the own account of an agent above: the call that we work for */
};

struct spending {
	struct halt *halt;
	const struct settings *settings;
	struct session *session;
	const struct session_dir *dir;

	struct account *accounts; /* our own is the last */
	size_t count;
	bool is_settled;        /* at least once in this run, so the session is loaded */
	bool is_blind;          /* a reply of this run could not be priced */
	bool has_allowance_end; /* $PI_MAX_COST counts from this process's first run */
	double allowance_end;   /* our own account's cost once that amount is spent */
};

/* For each run, before its stages start. Returns false after appending the reason to *error. */
bool spending_open(struct spending *spending, struct buf *error);
/* Stores in the session what agents beneath this one have spent, and reads what all others have.
 * Call it once the session is loaded, and later whenever all that was charged is stored. */
void spending_settle(struct spending *spending);
void spending_close(struct spending *spending);

bool spending_has_limit(const struct spending *spending);
/* Whether a limit is reached, as far as the accounts were read. */
bool spending_is_over_limit(const struct spending *spending);
/* Whether no request may follow: a limit is reached, or cannot be kept. */
static inline bool spending_is_exhausted(const struct spending *spending)
{
	return spending->is_blind || spending_is_over_limit(spending);
}
/* Appends which limit is reached, or why none can be kept. */
void spending_explain(const struct spending *spending, struct buf *out);

/* Gives a usage that reports no cost one from `rates` (optional). If it has no tokens either, those
 * of `estimate` are priced. */
void spending_price(struct spending *spending, json_t *usage, const json_t *rates,
		    const json_t *estimate);
/* Charges a request. `answered_by` is the model's name, or NULL if the request failed. */
void spending_charge(struct spending *spending, const json_t *usage, const char *answered_by);

/* A new object of the variables for a call that `tag` stands for, or NULL if it needs none. */
json_t *spending_variables(const struct spending *spending, const char *tag);
/* The same for a call in the sandbox. The agents that it starts cannot reach the accounts, so it
 * gets a share of what is left: it is one of `call_count` calls that run together. */
json_t *spending_share(const struct spending *spending, size_t call_count);
/* Charges the usage of that call's result, so far as it passes what the agents beneath the call
 * have charged. Gives the result the usage that the session is to count, which includes theirs. If
 * the call goes on in the background, `tag` is NULL, and those agents count at its end. */
void spending_charge_result(struct spending *spending, const char *tag, json_t *result);
/* The same for the end of a background call. Its usage then leaves out what those agents charged,
 * since spending_settle() stores that as it comes. */
void spending_charge_end(struct spending *spending, const char *tag, json_t *ended);

/* Makes every agent that shares an account wait before its next request. */
void spending_share_wait(struct spending *spending, int64_t wait_ms);
/* Reads the accounts, and returns the ledger whose wait ends last; NULL if no wait is under way. */
const struct ledger *spending_find_wait(struct spending *spending);
/* A number that grows whenever this model answers an agent that shares an account. */
double spending_count_replies(const struct spending *spending, const char *model);

#endif
