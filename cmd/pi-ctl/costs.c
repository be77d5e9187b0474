/* pi-ctl stats --all: what all sessions have cost. A fork or a copy repeats entries of its source,
 * so the sessions of such a family are counted together, each entry once. */
#include <stdlib.h>

#include "base/alloc.h"
#include "ctl.h"
#include "message/usage.h"
#include "proc/record.h"
#include "session/ledger.h"
#include "survey.h"

enum { FORK_DEPTH_MAX = 1000 };

/* The id of the session that the forks began with, or NULL if it is not among the summaries. */
static const char *family_of(const json_t *summaries, const char *path)
{
	for (int depth = 0; depth < FORK_DEPTH_MAX; depth++) {
		const json_t *summary = json_object_get(summaries, path);
		const char *parent = json_get_string(summary, "parentSession", NULL);

		if (!parent)
			return json_get_string(summary, "id", summary ? path : NULL);
		path = parent;
	}
	return NULL;
}

/* An account is "DAY MODEL". */
static void add_to_group(json_t *totals, const char *by, const char *account, double dollars)
{
	char *day = xstrdup(account), *model = day + strcspn(day, " ");

	if (*model)
		*model++ = '\0';
	usage_add_amount(totals, !by ? "" : strcmp(by, "day") ? model : day, dollars);
	free(day);
}

/* `members` is an object of summaries by path. */
static void add_family(struct ctl *ctl, json_t *totals, json_t *members)
{
	json_t *counted = json_object(), *summary, *dollars;
	const char *path, *account;

	json_object_foreach (members, path, summary) {
		if (json_object_size(members) == 1) {
			json_object_foreach (json_object_get(summary, "spent"), account, dollars)
				add_to_group(totals, ctl->by, account, json_number_value(dollars));
			break;
		}
		check(ctl, session_load(&ctl->session, path, SESSION_WHOLE, &ctl->error));
		for (size_t i = 0; i < ctl->session.entry_count; i++) {
			const struct entry *entry = &ctl->session.entries[i];

			if (entry->account && !json_object_get(counted, entry->id)) {
				add_to_group(totals, ctl->by, entry->account, entry->spent);
				json_object_set(counted, entry->id, json_null());
			}
		}
		session_close(&ctl->session);
	}
	json_decref(counted);
}

static json_t *total_of(const json_t *totals, const char *group)
{
	return usage_dollars(json_number_value(json_object_get(totals, group)));
}

static void print_groups(json_t *totals, const char *by)
{
	struct list keys = { 0 };
	const char *key;
	json_t *dollars;

	json_object_foreach (totals, key, dollars)
		list_add(&keys, key);
	list_sort(&keys);
	for (size_t i = 0; i < keys.count; i++)
		record_print_new(json_pack("{s:s?, s:o?}", by,
					   *keys.items[i] ? keys.items[i] : NULL, "cost",
					   total_of(totals, keys.items[i])));
	list_release(&keys);
}

int ctl_stats_all(struct ctl *ctl)
{
	json_t *summaries = json_object(), *families = json_object(), *totals = json_object(),
	       *value;
	bool are_all_related = false;
	struct survey survey;
	const char *key;

	survey_open(&survey, NULL);
	for (size_t i = 0; i < survey.count; i++)
		if (json_object_get(survey.sessions[i].summary, "modified"))
			json_object_set_nocheck(summaries, survey.sessions[i].path,
						survey.sessions[i].summary);
	survey_close(&survey);
	/* A source that is not listed may be a copy of any session, or have been moved. */
	json_object_foreach (summaries, key, value)
		are_all_related |= !family_of(summaries, key);
	json_object_foreach (summaries, key, value) {
		const char *family = are_all_related ? "" : family_of(summaries, key);

		if (!json_object_get(families, family))
			json_object_set_new_nocheck(families, family, json_object());
		json_object_set_nocheck(json_object_get(families, family), key, value);
	}
	json_object_foreach (families, key, value)
		add_family(ctl, totals, value);
	if (ctl->by)
		print_groups(totals, ctl->by);
	else
		record_print_new(json_pack("{s:I, s:o?}", "sessions",
					   (json_int_t)json_object_size(summaries), "cost",
					   total_of(totals, "")));
	json_decref(totals);
	json_decref(families);
	json_decref(summaries);
	return EXIT_OK;
}

int ctl_stats_pool(struct ctl *ctl)
{
	char *path = ledger_pool_path(ctl->pool, &ctl->error);
	struct ledger pool;

	if (!path || !ledger_open(&pool, path, LEDGER_READ, &ctl->error))
		die(EXIT_USAGE, "there is no pool %s: %s", ctl->pool, ctl->error.data);
	record_print_new(json_pack("{s:o, s:o?, s:O}", "pool", json_text(span_of(path)), "cost",
				   usage_dollars(pool.cost), "replies", pool.replies_by_model));
	ledger_close(&pool);
	free(path);
	return EXIT_OK;
}
