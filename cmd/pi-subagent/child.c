#include "child.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/roles.h"
#include "base/alloc.h"
#include "message/message.h"
#include "proc/toolkit_command.h"
#include "role.h"
#include "session/path.h"
#include "session/session.h"

/* What `pi-ctl` prints for the session; NULL if it fails. */
static json_t *ask_pi_ctl(const char *command, const char *session, struct buf *error)
{
	struct list words = { 0 };
	struct buf output = { 0 };

	list_add_words(&words, WORDS("pi-ctl", "--session", session, command));
	json_t *reply = toolkit_command_run(&words, NULL, NO_SPAN, &output, error)
				? NULL
				: json_parse(buf_span(&output), NULL);
	list_release(&words);
	buf_release(&output);
	return reply;
}

/* A new {input, output, cacheRead, cacheWrite, cost} of all that the session has spent. */
static json_t *spent_in(const char *path)
{
	struct buf ignored = { 0 };
	struct session session;

	session_load(&session, path, SESSION_RECENT, &ignored);
	json_t *spent = json_pack("{s:f, s:f, s:f, s:f, s:f}", "input", session.totals[TOTAL_INPUT],
				  "output", session.totals[TOTAL_OUTPUT], "cacheRead",
				  session.totals[TOTAL_CACHE_READ], "cacheWrite",
				  session.totals[TOTAL_CACHE_WRITE], "cost", session.cost);
	session_close(&session);
	buf_release(&ignored);
	return spent;
}

/* What this run has spent. All of it is counted in the sub-agent's own session too. */
static json_t *usage_of(const struct child *child)
{
	json_t *usage = spent_in(child->session), *value;
	const char *name;

	json_object_foreach (usage, name, value)
		json_real_set(value, json_real_value(value) - json_real_value(json_object_get(
								      child->spent_before, name)));
	json_object_set(usage, "costBeneath", json_object_get(usage, "cost"));
	json_object_set_new(usage, "cost",
			    json_pack("{s:O}", "total", json_object_get(usage, "cost")));
	return usage;
}

/* In a session of its own it has no terminal, so its gate defers a call and never asks. */
static struct job *start_pi_loop(struct child *child, const struct settings *flags, bool is_new,
				 struct buf *error)
{
	struct list words = { 0 }, env = { 0 };
	const char *name;
	json_t *value;
	char depth[24];

	snprintf(depth, sizeof(depth), "%d", DEPTH_MAX - roles_levels_left() + 1);
	env_set(&env, DEPTH_VARIABLE, depth);
	json_object_foreach (json_object_get(child->call, "env"), name, value)
		env_set(&env, name, json_string_value(value));
	list_add_words(&words, WORDS("pi-loop", "--print", "--finish", "--session", child->session,
				     is_new ? "--prompt-json" : "--no-stdin"));
	settings_add_flags(flags, SETTING_FLAG, &words);
	struct job *job = toolkit_command_start(
		&words,
		(struct spawn){ .env = env.items, .group = &child->group, .new_session = true },
		error);
	list_release(&words);
	list_release_with_items(&env);
	return job;
}

static bool choose_flags(const json_t *arguments, const struct settings *parent,
			 struct settings *flags, struct buf *error)
{
	const char *parent_session = getenv("PI_SESSION_FILE");

	if (!roles_levels_left()) {
		buf_printf(error,
			   "Sub-agents nest %d levels deep at most, and you are at that level. Do "
			   "this task yourself.",
			   DEPTH_MAX);
		return false;
	}
	if (!span_trim(json_span(json_object_get(arguments, "task"))).len) {
		buf_add_text(error, "The task is empty. Say all that the sub-agent needs to know.");
		return false;
	}
	json_t *state = parent_session ? ask_pi_ctl("state", parent_session, error) : NULL;
	bool is_chosen = (state || !parent_session) &&
			 role_make_flags(flags, json_get_string(arguments, "role", NULL), parent,
					 state, error);

	json_decref(state);
	return is_chosen;
}

static void release(struct child *child)
{
	job_free(child->job);
	group_disown(&child->group);
	json_decref(child->call);
	json_decref(child->spent_before);
	buf_release(&child->answer);
	free(child->session);
	free(child);
}

struct child *child_start(json_t *call, const struct settings *parent, struct buf *error)
{
	const json_t *arguments = json_object_get(call, "arguments");
	const char *waiting = json_get_string(call, "waitsFor", NULL);
	struct child *child = xcalloc(1, sizeof(*child));
	struct settings flags = { 0 };

	child->call = json_incref(call);
	if (choose_flags(arguments, parent, &flags, error))
		child->session = waiting ? xstrdup(waiting) : session_path_new(error);
	if (child->session && group_open(&child->group, 0, false) < 0)
		buf_printf(error, "The sub-agent could not start: %s", strerror(errno));
	if (child->group.id) {
		child->spent_before = spent_in(child->session);
		child->job = start_pi_loop(child, &flags, !waiting, error);
	}
	settings_release(&flags);
	if (!child->job) {
		release(child);
		return NULL;
	}
	/* As a message, so that no word of the task is taken for a file, a flag or a template. */
	if (!waiting)
		sink_add_json_new(&child->job->input,
				  message_user_new(message_text_content(
					  json_span(json_object_get(arguments, "task")))));
	sink_end(&child->job->input);
	return child;
}

bool child_has_ended(struct child *child)
{
	return job_collect_ready(child->job, &child->answer) != RECORD_WAIT;
}

void child_stop(struct child *child)
{
	if (!child->is_stopping && !child->job->exited) {
		kill(child->job->pid, SIGINT);
		kill(child->job->pid, SIGCONT);
	}
	child->is_stopping = true;
}

json_t *child_finish(struct child *child)
{
	const struct job *job = child->job;
	int status = job->exited ? job->exit_code : EXIT_ERROR;
	bool waits = status == EXIT_DEFERRED && !child->is_stopping;
	struct buf text = { 0 };

	buf_add(&text, span_trim(buf_span(&child->answer)));
	if (waits) {
		buf_add_text(&text, "The sub-agent waits for approval, and will go on.");
	} else if (status) {
		buf_printf(&text, "%sThe sub-agent %s (status %d)", text.len ? "\n\n" : "",
			   status > EXIT_SIGNAL_BASE
				   ? "was stopped, and may have done part of its work"
				   : "did not finish",
			   status);
		job_add_last_words(job, ": ", &text);
	} else if (job->stderr_tail.len) {
		fputs(job->stderr_tail.data, stderr);
	}
	json_t *session = json_text(span_of(child->session));
	json_t *result =
		json_pack("{s:o, s:b, s:{s:o}, s:o, s:O*}", "content",
			  message_text_content(text.len ? buf_span(&text) : span_of("(no answer)")),
			  "isError", status != 0, "details", "sessionFile", session, "usage",
			  usage_of(child), "waitsFor", waits ? session : NULL);
	buf_release(&text);
	release(child);
	return result;
}
