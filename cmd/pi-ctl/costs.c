/* pi-ctl stats --all: what all sessions have cost. A fork or a copy repeats entries of its source,
 * so the sessions of such a family are counted together, each entry once. */
#include <stdlib.h>

#include "ctl.h"
#include "proc/record.h"
#include "session/ledger.h"
#include "survey.h"

enum { FORK_DEPTH_MAX = 1000 };

/* A new object of each session's summary, by path. */
static json_t *read_summaries(struct ctl *ctl)
{
	json_t *summaries = json_object(), *value;
	struct survey survey;
	const char *path;

	survey_open(&survey, NULL);
	json_object_foreach (survey.paths, path, value) {
		struct session_dir dir;

		if (session_dir_look(&dir, path, &ctl->error))
			json_object_set_new_nocheck(summaries, path, survey_summary(&survey, &dir));
		else
			complain("left out: %s", ctl->error.data);
		buf_release(&ctl->error);
		session_dir_close(&dir);
	}
	survey_close(&survey);
	return summaries;
}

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

static void add_spent(json_t *totals, json_t *spent, const char *by)
{
	const char *day, *model;
	json_t *models, *dollars;

	json_object_foreach (spent, day, models)
		json_object_foreach (models, model, dollars)
			add_amount(totals,
				   !by                  ? ""
				   : !strcmp(by, "day") ? day
							: model,
				   json_number_value(dollars));
}

/* `members` is an object whose keys are paths. */
static void add_family(struct ctl *ctl, json_t *totals, json_t *members)
{
	json_t *spent = json_object(), *counted = json_object(), *summary;
	const char *path;

	json_object_foreach (members, path, summary) {
		if (json_object_size(members) == 1) {
			json_object_update(spent, json_object_get(summary, "spent"));
			break;
		}
		check(ctl, session_load(&ctl->session, path, SESSION_WHOLE, &ctl->error));
		survey_add_spending(&ctl->session, spent, counted);
		session_close(&ctl->session);
	}
	add_spent(totals, spent, ctl->by);
	json_decref(counted);
	json_decref(spent);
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
		record_print_new(json_pack("{s:s?, s:O}", by, *keys.items[i] ? keys.items[i] : NULL,
					   "cost", json_object_get(totals, keys.items[i])));
	list_release(&keys);
}

int ctl_stats_all(struct ctl *ctl)
{
	json_t *summaries = read_summaries(ctl), *families = json_object(), *totals = json_object(),
	       *value;
	json_int_t count = 0;
	bool are_all_related = false;
	const char *key;

	/* A source that is not listed may be a copy of any session, or have been moved. */
	json_object_foreach (summaries, key, value)
		are_all_related |= !family_of(summaries, key);
	json_object_foreach (summaries, key, value) {
		const char *family = are_all_related ? "" : family_of(summaries, key);

		if (!json_object_get(value, "modified"))
			continue;
		if (!json_object_get(families, family))
			json_object_set_new_nocheck(families, family, json_object());
		json_object_set_nocheck(json_object_get(families, family), key, value);
		count++;
	}
	json_object_foreach (families, key, value)
		add_family(ctl, totals, value);
	if (ctl->by)
		print_groups(totals, ctl->by);
	else
		record_print_new(json_pack("{s:I, s:f}", "sessions", count, "cost",
					   json_number_value(json_object_get(totals, ""))));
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
	record_print_new(json_pack("{s:o, s:f, s:O}", "pool", json_text(span_of(path)), "cost",
				   pool.cost, "replies", pool.replies_by_model));
	ledger_close(&pool);
	free(path);
	return EXIT_OK;
}
