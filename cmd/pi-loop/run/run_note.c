#include "run/run_note.h"

#include <stdlib.h>

#include "agent/roles.h"

/* A compaction has flags of its own and calls no tool, so the last run's setup stands. */
static json_t *describe(const struct agent *agent)
{
	json_t *run =
		agent->only_compacts ? json_copy(agent->last_run) : model_state(&agent->model);

	if (!agent->only_compacts) {
		json_object_set_new(run, "tools", tools_names(&agent->tools));
		json_object_update_new(run, resolved_describe(&agent->setup));
	}
	json_object_set_new(run, "status", json_null());
	return run;
}

/* Has the session's next entry say what the run has, unless the file says so already. */
static void record_in_session(struct session *session, const json_t *run,
			      const struct remembered *remembered)
{
	json_t *before = json_parse(buf_span(&session->ran_with), NULL), *now = json_object();

	for (const char *const *key = WORDS("systemPrompt", "tools", "profile", "directory"); *key;
	     key++)
		json_object_set(now, *key, json_object_get(run, *key));
	json_object_set_new(now, "storedGuards", remembered_describe(remembered));
	json_object_set(now, "foundTools", json_object_get(before, "foundTools"));
	json_object_del(session->annotations, "ranWith");
	if (!json_equal(before, now))
		session_annotate_new(session, "ranWith", json_incref(now));
	json_decref(before);
	json_decref(now);
}

static void remember_as_latest(const struct agent *agent)
{
	const char *origin = agent->config->origin;
	const char *directory = agent->setup.directory ? agent->setup.directory : origin;

	session_path_remember(agent->path, directory);
	/* If a profile chose the directory, -c must also work where the command was typed. */
	if (!settings_count(&agent->setup.flags, SET_DIRECTORY) && strcmp(directory, origin) != 0)
		session_path_remember(agent->path, origin);
}

/* Steals run. Also makes this the session for -c: at the run's end too, since a sub-agent may have
 * taken that place. */
static void store_new(const struct agent *agent, json_t *run, const char *finished_at)
{
	json_object_set_new(run, "marks", json_pack("{s:s*}", "finishedAt", finished_at));
	if (agent->config->session.no_session) {
		json_decref(run);
		return;
	}
	if (!getenv(DEPTH_VARIABLE))
		remember_as_latest(agent);
	session_dir_note_run_new(&agent->dir, run);
}

/* The id of the entry at which the last run finished its task, or NULL. */
static const char *last_finished_at(const struct agent *agent)
{
	return json_get_string(json_object_get(agent->last_run, "marks"), "finishedAt", NULL);
}

/* Of the guards that last for one run, or that a profile gave. */
static void warn_of_losses(const struct agent *agent, const json_t *now)
{
	const json_t *had = json_object_get(agent->last_run, "guards");
	const char *before = json_get_string(agent->last_run, "directory", "");
	struct buf lost = { 0 };

	FOR_EACH_SETTING (id) {
		const char *name = setting_table[id].name;

		if (json_lists(had, name) && !json_lists(json_object_get(now, "guards"), name) &&
		    !settings_drop(&agent->setup.flags, id))
			buf_printf(&lost, "%s--%s", lost.len ? ", " : "", name);
	}
	if (lost.len)
		complain("this run lacks %s, which the session's last run had; --profile keeps "
			 "options for every run",
			 lost.data);
	if (*before && !json_member_is(now, "directory", before))
		complain("this run is in %s, but the session was in %s; -C chooses the directory",
			 json_get_string(now, "directory", ""), before);
	buf_release(&lost);
}

static void name_stored_allowances(const struct settings *settings)
{
	struct buf names = { 0 };

	for (size_t i = 0; i < settings_count(settings, SET_SANDBOX_ALLOW); i++)
		if (!strcmp(settings_origin_at(settings, SET_SANDBOX_ALLOW, i), ORIGIN_KEPT))
			buf_printf(&names, "%s%s", names.len ? ", " : "",
				   settings_text_at(settings, SET_SANDBOX_ALLOW, i));
	if (names.len)
		complain("the sandbox still allows %s, from an earlier run; to drop that, give "
			 "--sandbox without --sandbox-allow",
			 names.data);
	buf_release(&names);
}

/* Stored at once, as whoever has aborted the run may kill it before the run has cleared up. */
static void note_abort(void *context)
{
	const struct agent *agent = context;
	json_t *run = describe(agent);

	json_object_set_new(run, "status", json_integer(agent->halt.status));
	json_object_set_new(run, "reason",
			    json_string(agent->halt.status == EXIT_BUDGET ? "budget" : "aborted"));
	store_new(agent, run, NULL);
}

void run_note_begin(struct agent *agent)
{
	struct session *session = &agent->transcript.session;
	json_t *run = describe(agent);

	warn_of_losses(agent, run);
	if (!agent->named_allowances)
		name_stored_allowances(&agent->setup.settings);
	agent->named_allowances = true;
	if (!agent->only_compacts)
		record_in_session(session, run, &agent->setup.remembered);
	store_new(agent, run, NULL);
	agent->halt.on_abort = note_abort;
	agent->halt.context = agent;
}

void run_note_end_new(struct agent *agent, json_t *end, bool began, bool is_finished)
{
	const struct entry *last = transcript_last(&agent->transcript);
	json_t *run = began ? describe(agent) : json_copy(agent->last_run);
	/* A run without a turn, such as a compaction, leaves a finished task finished. */
	const char *finished_at = agent->loop.turn ? NULL : last_finished_at(agent);

	if (is_finished && !json_get_integer(end, "status", 0) && last)
		finished_at = last->id;
	agent->halt.on_abort = NULL;
	json_object_del(run, "errorMessage");
	json_object_update_new(run, end);
	store_new(agent, run, finished_at);
}

bool run_note_says_finished(const struct agent *agent)
{
	const struct entry *last = transcript_last(&agent->transcript);

	return last && last_finished_at(agent) && !strcmp(last_finished_at(agent), last->id);
}
