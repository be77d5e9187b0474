#include "guard/spending.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/resolve.h"
#include "base/alloc.h"
#include "guard/ancestor.h"
#include "message/message.h"
#include "message/usage.h"

/* The accounts that an agent beneath this one spends from: [{ledger, limit?, call?}]. */
#define ACCOUNTS_VARIABLE "PI_BUDGETS"

#define FOR_EACH_ACCOUNT(name, spending)                                                           \
	for (struct account * (name) = (spending)->accounts;                                       \
	     (name) && (name) < (spending)->accounts + (spending)->count; (name)++)

static struct account *own_account(const struct spending *spending)
{
	return &spending->accounts[spending->count - 1];
}

/* The account whose limit is nearest. */
static const struct account *tightest(const struct spending *spending)
{
	const struct account *found = own_account(spending);

	FOR_EACH_ACCOUNT (account, spending)
		if (account->limit - account->ledger.cost <
		    found->limit - found->ledger.cost - LEDGER_ROUNDING)
			found = account;
	return found;
}

static double dollars_left(const struct spending *spending)
{
	const struct account *account = spending->count ? tightest(spending) : NULL;
	return account ? fmax(account->limit - account->ledger.cost, 0) : INFINITY;
}

bool spending_has_limit(const struct spending *spending)
{
	return isfinite(dollars_left(spending));
}

bool spending_is_over_limit(const struct spending *spending)
{
	return dollars_left(spending) < LEDGER_ROUNDING;
}

static json_t *describe_accounts(const struct spending *spending)
{
	json_t *accounts = json_array();
	struct buf text = { 0 };

	FOR_EACH_ACCOUNT (account, spending)
		json_array_append_new(accounts,
				      json_pack("{s:o, s:o*, s:O*}", "ledger",
						json_text(span_of(account->ledger.path)), "limit",
						json_real(account->limit), "call", account->call));
	json_add_new(&text, accounts);
	json_t *described = json_text(buf_span(&text));
	buf_release(&text);
	return described;
}

static json_t *amount_text(double dollars)
{
	return isfinite(dollars) ? json_textf("%.10g", dollars) : NULL;
}

json_t *spending_variables(const struct spending *spending, const char *tag)
{
	if (!spending->count)
		return NULL;
	return json_pack("{s:o*, s:o, s:s}", MAX_COST_VARIABLE, amount_text(dollars_left(spending)),
			 ACCOUNTS_VARIABLE, describe_accounts(spending), CALL_VARIABLE, tag);
}

json_t *spending_share(const struct spending *spending, size_t call_count)
{
	json_t *share = amount_text(dollars_left(spending) / fmax((double)call_count, 1));
	return share ? json_pack("{s:o}", MAX_COST_VARIABLE, share) : NULL;
}

/* For the stages that start from now on. */
static void hand_down(const struct spending *spending)
{
	struct list *env = spending->halt->host.env;
	json_t *variables = spending_variables(spending, "");
	struct span accounts = json_span(json_object_get(variables, ACCOUNTS_VARIABLE));
	const char *before = env_get(env->items, ACCOUNTS_VARIABLE);

	if (!before || !span_is(accounts, before))
		ancestor_offer(spending->dir, accounts);
	env_set_all(env, variables);
	json_decref(variables);
}

/* Steals account.call. An agent may name the pool that an agent above it is in. */
static bool add_account(struct spending *spending, struct account account, const char *path,
			struct buf *error)
{
	enum ledger_access access = account.kind == ACCOUNT_ABOVE ? LEDGER_JOIN : LEDGER_CREATE;
	bool opened = ledger_open(&account.ledger, path, access, error);
	struct account *same = NULL;

	FOR_EACH_ACCOUNT (known, spending)
		if (opened && account.kind != ACCOUNT_OWN &&
		    ledger_is_same(&known->ledger, &account.ledger))
			same = known;
	if (same && account.limit <= same->limit) {
		same->kind = account.kind;
		same->limit = account.limit;
	}
	if (opened && !same) {
		spending->accounts = xgrow(spending->accounts, spending->count, sizeof(account));
		spending->accounts[spending->count++] = account;
	} else {
		ledger_close(&account.ledger);
		json_decref(account.call);
	}
	return opened;
}

/* An account that is out of reach is passed over, and $PI_MAX_COST is then the limit. */
static void join_accounts_above(struct spending *spending, const char *own_path)
{
	const char *text = getenv(ACCOUNTS_VARIABLE), *our_call = getenv(CALL_VARIABLE);
	struct buf offered = { 0 }, ignored = { 0 };
	size_t index;

	if (!text)
		ancestor_read_offer(&offered);
	json_t *accounts = json_parse(text ? span_of(text) : buf_span(&offered), NULL), *above;

	json_array_foreach (accounts, index, above) {
		const json_t *limit = json_object_get(above, "limit");
		const char *path = json_get_string(above, "ledger", "");
		const char *call = json_get_string(above, "call", NULL);

		if (index + 1 == json_array_size(accounts)) /* the parent's own */
			call = our_call ? our_call : SOME_CALL;
		if (strcmp(path, own_path) != 0)
			add_account(spending,
				    (struct account){
					    ACCOUNT_ABOVE,
					    .limit = limit ? json_number_value(limit) : INFINITY,
					    .call = call ? json_text(span_of(call)) : NULL },
				    path, &ignored);
	}
	json_decref(accounts);
	buf_release(&offered);
	buf_release(&ignored);
}

/* $PI_MAX_COST: INFINITY if it is not set, NAN if it is no amount. */
static double allowance(void)
{
	const char *text = getenv(MAX_COST_VARIABLE);
	char *end;

	if (!text || !*text)
		return INFINITY;
	double dollars = strtod(text, &end);
	return *end || dollars < 0 ? NAN : dollars;
}

static bool join_pool(struct spending *spending, const char *name, double limit, struct buf *error)
{
	char *path = ledger_pool_path(name, error);
	bool joined =
		path && add_account(spending, (struct account){ ACCOUNT_POOL, .limit = limit },
				    path, error);

	free(path);
	return joined;
}

bool spending_open(struct spending *spending, struct buf *error)
{
	const struct settings *settings = spending->settings;
	const char *pool = settings_text(settings, SET_POOL);
	double limit = settings_count(settings, SET_MAX_COST)
			       ? settings_real(settings, SET_MAX_COST)
			       : INFINITY;

	spending_close(spending);
	if (isnan(allowance())) {
		buf_add_text(error, "$" MAX_COST_VARIABLE " must be an amount of dollars, such as "
				    "2.50; correct it, or unset it");
		return false;
	}
	char *path = session_dir_path(spending->dir->session_path, DIR_SPENT);

	if (access(spending->dir->session_path, F_OK) < 0)
		unlink(path); /* that of a session which was deleted */
	join_accounts_above(spending, path);
	bool opened = !pool || join_pool(spending, pool, limit, error);

	if (opened && (spending->count || isfinite(limit) || isfinite(allowance())))
		opened = add_account(
			spending, (struct account){ ACCOUNT_OWN, .limit = pool ? INFINITY : limit },
			path, error);
	free(path);
	if (opened)
		hand_down(spending);
	else
		spending_close(spending);
	return opened;
}

void spending_close(struct spending *spending)
{
	FOR_EACH_ACCOUNT (account, spending) {
		ledger_close(&account->ledger);
		json_decref(account->call);
	}
	free(spending->accounts);
	spending->accounts = NULL;
	spending->count = 0;
	spending->is_settled = spending->is_blind = false;
}

static void read_accounts(struct spending *spending)
{
	struct buf error = { 0 };

	FOR_EACH_ACCOUNT (account, spending)
		if (!ledger_read(&account->ledger, &error))
			halt_fail(spending->halt, &error);
}

/* Steals line. */
static void append_to_all_new(struct spending *spending, json_t *line)
{
	struct buf error = { 0 };

	FOR_EACH_ACCOUNT (account, spending) {
		json_t *copy = json_copy(line);

		if (account->kind != ACCOUNT_OWN)
			json_object_set_new(copy, "session",
					    json_text(span_of(spending->session->path)));
		if (account->call)
			json_object_set(copy, "call", account->call);
		if (!ledger_append_new(&account->ledger, copy, &error))
			halt_fail(spending->halt, &error);
	}
	json_decref(line);
}

static json_t *usage_beneath(json_t *usage, double total, double beneath)
{
	usage_set_cost(usage, total);
	json_object_set_new(usage, "costBeneath", json_real(beneath));
	return usage;
}

/* Our account is ahead of the session by what the agents beneath have spent. It is behind by what
 * runs without an account have spent. */
static bool reconcile(struct session *session, struct ledger *own, struct buf *error)
{
	double ahead = own->cost - session->cost;

	if (ahead < -LEDGER_ROUNDING)
		return ledger_append_new(own, json_pack("{s:f}", "cost", -ahead), error);
	if (ahead < LEDGER_ROUNDING || !session->entry_count || session->has_unstored)
		return true;
	session_annotate_new(session, "usage", usage_beneath(message_empty_usage(), ahead, ahead));
	return session_add_note_new(session, "spent-beneath", json_object(), error);
}

void spending_settle(struct spending *spending)
{
	struct buf error = { 0 };

	if (!spending->count)
		return;
	struct account *own = own_account(spending);

	read_accounts(spending);
	if (!reconcile(spending->session, &own->ledger, &error))
		halt_fail(spending->halt, &error);
	json_object_del(own->ledger.cost_by_call, SOME_CALL);
	if (!spending->has_allowance_end)
		spending->allowance_end = own->ledger.cost + allowance();
	spending->has_allowance_end = spending->is_settled = true;
	own->limit = fmin(own->limit, spending->allowance_end);
	hand_down(spending);
}

void spending_explain(const struct spending *spending, struct buf *out)
{
	const char *typed = settings_text(spending->settings, SET_MAX_COST);
	const struct account *reached = own_account(spending);

	FOR_EACH_ACCOUNT (account, spending)
		if (account->kind != ACCOUNT_OWN &&
		    account->ledger.cost + LEDGER_ROUNDING > account->limit)
			reached = account;
	double cost = reached->ledger.cost;

	if (!spending_is_over_limit(spending))
		buf_add_text(out, "a reply had no price, so --max-cost allows no further request");
	else if (reached->kind == ACCOUNT_ABOVE)
		buf_printf(out, "an agent above this one has --max-cost %.10g, and $%.4g is spent",
			   reached->limit, cost);
	else if (reached->kind == ACCOUNT_POOL)
		buf_printf(out, "--max-cost %s, and the pool %s has cost $%.4g", typed,
			   settings_text(spending->settings, SET_POOL), cost);
	else if (reached->limit < spending->allowance_end)
		buf_printf(out, "--max-cost %s, and the session has cost $%.4g", typed, cost);
	else
		buf_printf(out, "$" MAX_COST_VARIABLE " allows this process $%.10g", allowance());
}

void spending_price(struct spending *spending, json_t *usage, const json_t *rates,
		    const json_t *estimate)
{
	bool has_tokens = usage_tokens(usage) > 0;

	if (rates) {
		usage_set_cost(usage, fmax(usage_cost(usage),
					   usage_cost_at(has_tokens ? usage : estimate, rates)));
		if (!has_tokens)
			json_object_set_new(usage, "estimated", json_true());
	} else if (spending_has_limit(spending) && !spending->is_blind) {
		spending->is_blind = true;
		complain("a reply reports no cost and its model has no rates, so --max-cost allows "
			 "no "
			 "further request; give the model a \"cost\" in models.json, or see "
			 "--llm-cmd in pi-stages(7)");
	}
}

void spending_charge(struct spending *spending, const json_t *usage, const char *answered_by)
{
	if (answered_by || usage_cost(usage) > 0)
		append_to_all_new(spending, json_pack("{s:f, s:s*}", "cost", usage_cost(usage),
						      "model", answered_by));
	else
		read_accounts(spending);
}

/* Takes at most `most` dollars from what is known to have been spent beneath a call. */
static double claim(json_t *cost_by_call, const char *tag, double most)
{
	double known = json_number_value(json_object_get(cost_by_call, tag));
	double claimed = fmax(fmin(known, most), 0);

	json_object_set_new(cost_by_call, tag, json_real(known - claimed));
	return claimed;
}

/* Returns what the agents beneath the call have charged. */
static double charge_excess(struct spending *spending, const char *tag, double reported)
{
	double beneath = 0;

	if (spending->count && tag) {
		json_t *cost_by_call = own_account(spending)->ledger.cost_by_call;

		read_accounts(spending);
		beneath = claim(cost_by_call, tag, INFINITY);
		json_object_del(cost_by_call, tag);
		beneath += claim(cost_by_call, SOME_CALL, reported - beneath);
	}
	if (reported - beneath > LEDGER_ROUNDING)
		append_to_all_new(spending, json_pack("{s:f}", "cost", reported - beneath));
	return beneath;
}

static void replace_usage(json_t *result, double total, double beneath)
{
	const json_t *usage = json_object_get(result, "usage");
	json_t *copy = json_is_object(usage) ? json_deep_copy(usage) : message_empty_usage();

	json_object_set_new(result, "usage", usage_beneath(copy, total, beneath));
}

void spending_charge_result(struct spending *spending, const char *tag, json_t *result)
{
	double reported = usage_cost(json_object_get(result, "usage"));
	double beneath = charge_excess(spending, tag, reported);

	if (beneath > 0)
		replace_usage(result, fmax(reported, beneath), beneath);
}

void spending_charge_end(struct spending *spending, const char *tag, json_t *ended)
{
	double reported = usage_cost(json_object_get(ended, "usage"));
	double beneath = charge_excess(spending, tag, reported);

	if (beneath > 0)
		replace_usage(ended, fmax(reported - beneath, 0), 0);
}

void spending_share_wait(struct spending *spending, int64_t wait_ms)
{
	if (wait_ms > 0)
		append_to_all_new(spending, json_pack("{s:I}", "waitMs", (json_int_t)wait_ms));
}

const struct ledger *spending_find_wait(struct spending *spending)
{
	const struct ledger *found = NULL;

	read_accounts(spending);
	FOR_EACH_ACCOUNT (account, spending)
		if (account->ledger.wait_end_ms > (found ? found->wait_end_ms : clock_wall_ms()))
			found = &account->ledger;
	return found;
}

double spending_count_replies(const struct spending *spending, const char *model)
{
	double count = 0;

	FOR_EACH_ACCOUNT (account, spending)
		count +=
			json_number_value(json_object_get(account->ledger.replies_by_model, model));
	return count;
}
