#include "lifecycle.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "session/open_calls.h"
#include "session/spool.h"
#include "session/upkeep.h"
#include "settings/pi_setup.h"

static int refuse_busy(const struct agent *agent, struct buf *error)
{
	buf_printf(error,
		   "an agent is already running on %s; send it a message with 'pi-queue "
		   "push', or wait with 'pi-ctl wait'",
		   agent->path);
	return EXIT_BUSY;
}

static int read_settings(struct agent *agent, struct buf *error)
{
	json_t *stored = session_dir_settings(agent->path, error);
	struct settings in_force = { 0 };

	if (!stored)
		return EXIT_ERROR;
	settings_put_stored(&in_force, stored);
	settings_merge(&in_force, &agent->config->flags);
	settings_fill_from_setup(&in_force);
	settings_release(&agent->settings);
	agent->settings = in_force;
	json_decref(stored);
	return EXIT_OK;
}

/* Behind the gate, so that pi-ctl finds either no run, or one that answers. */
static int take_session(struct agent *agent, struct buf *error)
{
	int lock_fd = agent->dir.lock_fd;
	int status = EXIT_ERROR;

	if (lock_wait(lock_fd, LOCK_GATE) < 0)
		buf_printf(error, "cannot lock %s.d/lock: %s", agent->path, strerror(errno));
	else if (lock_try(lock_fd, LOCK_RUN) < 0)
		status = refuse_busy(agent, error);
	else if (control_listen(&agent->control) < 0)
		buf_printf(error, "cannot listen on %s.d/control: %s", agent->path,
			   strerror(errno));
	else
		status = read_settings(agent, error);
	lock_release(lock_fd, LOCK_GATE);
	agent->has_session = !status;
	return status;
}

static int load_session(struct agent *agent, struct buf *error)
{
	struct session *session = &agent->transcript.session;
	int result = session_open(session, agent->path, true, error);

	if (result < 0)
		return result == SESSION_BUSY ? EXIT_BUSY : EXIT_ERROR;
	if (session->damaged_lines)
		complain(
			"%s: skipped %zu damaged line(s), as a crash can leave; the rest is loaded",
			agent->path, session->damaged_lines);
	if (session_close_open_calls(session, error) < 0 ||
	    session_apply_changes(session, &agent->dir, NULL, error) < 0)
		return EXIT_ERROR;
	return EXIT_OK;
}

static void export_identity(const struct agent *agent)
{
	char pid[24];

	snprintf(pid, sizeof(pid), "%ld", (long)getpid());
	setenv("PI_LOOP_PID", pid, 1);
	setenv("PI_SESSION_FILE", agent->path, 1);
}

static int refuse_setting(const struct agent *agent, const char *name, struct buf *error)
{
	if (!strcmp(settings_origin(&agent->settings, name), ORIGIN_STORED))
		buf_printf(error,
			   " (this was stored by 'pi-ctl set %s'; set it again, or unset it)",
			   name);
	return EXIT_USAGE;
}

int lifecycle_open(struct agent *agent, struct buf *error)
{
	const struct settings *flags = &agent->config->flags;

	if (halt_open(&agent->halt) < 0) {
		buf_printf(error, "cannot start: %s", strerror(errno));
		return EXIT_ERROR;
	}
	terminal_open(&agent->terminal, &agent->halt, &agent->events.observers);
	settings_merge(&agent->settings, flags);
	if (context_open(&agent->context, &agent->halt.host, flags, error) < 0 ||
	    !(agent->path = session_path_choose(&agent->config->session, error)))
		return EXIT_USAGE;
	export_identity(agent);
	/* First, as it is the slowest to load. */
	model_start(&agent->model, &agent->halt.host);

	if (session_peek(agent->path, NULL, error) < 0)
		return EXIT_USAGE;
	if (session_dir_open(&agent->dir, agent->path, true, error) < 0)
		return EXIT_ERROR;
	int status = take_session(agent, error);
	if (status)
		return status;
	tools_start(&agent->tools);
	prompter_warm_up(&agent->prompter);
	pi_setup_report(pi_setup_here());
	queues_start(&agent->queues);
	hooks_open(&agent->hooks, &agent->settings);
	compaction_start(&agent->compaction);
	registry_enter(&agent->registration, agent->path);
	if ((status = load_session(agent, error)))
		return status;
	if (tools_choose(&agent->tools, error) < 0)
		return refuse_setting(agent, "tools", error);
	if (agent_configure_model(agent, error) < 0)
		return refuse_setting(agent, "model", error);
	return EXIT_OK;
}

/* For pi-ctl and -c, at the start (no status: if that note stays, the run was killed) and again at
 * the end, by when a sub-agent may have made itself this directory's latest. */
static void note_run(const struct agent *agent, json_t *status)
{
	json_t *run = model_state(&agent->model);

	session_path_remember(agent->path);
	json_object_set_new(run, "tools", tools_names(&agent->tools));
	json_object_set_new(run, "status", status);
	session_dir_note_run_new(&agent->dir, run);
}

int lifecycle_begin(struct agent *agent, struct buf *error)
{
	struct session *session = &agent->transcript.session;

	if (session_create(session, error) < 0)
		return EXIT_ERROR;
	if (events_open(&agent->events, &agent->halt, agent->config->style, &agent->settings,
			error) < 0)
		return EXIT_ERROR;
	if (!agent->config->session.no_session)
		note_run(agent, json_null());
	events_emit_new(&agent->events, json_incref(session->header));
	return EXIT_OK;
}

static void end_stages(struct agent *agent)
{
	stage_dismiss(&agent->model.stage);
	stage_dismiss(&agent->compaction.stage);
	prompter_dismiss(&agent->prompter);
	queues_dismiss(&agent->queues);
	hooks_dismiss(&agent->hooks);
	chain_dismiss(&agent->context.filters);
	chain_dismiss(&agent->tools.stages);
	terminal_reclaim(&agent->terminal);
	halt_end_stages(&agent->halt);
}

/* A temporary session goes, unless that would lose a message whose sender was told it is queued. */
static void remove_temporary(const struct agent *agent)
{
	lock_wait(agent->dir.lock_fd, LOCK_SPOOL);
	long queued = spool_count_messages(&agent->dir);

	if (queued)
		complain("messages %s queued, so the session stays; go on with 'pi-loop -s %s'",
			 queued < 0 ? "may be" : "are still", agent->path);
	else
		session_path_remove_temporary(agent->path);
}

static int release_session(struct agent *agent, int status, bool began)
{
	const struct session_options *options = &agent->config->session;
	struct buf error = { 0 };

	lock_wait(agent->dir.lock_fd, LOCK_GATE);
	if (began && !agent->transcript.unstored &&
	    session_apply_changes(&agent->transcript.session, &agent->dir, NULL, &error) < 0) {
		complain("%s", error.data);
		status = status ? status : EXIT_ERROR;
	}
	/* A refusal is no run, but a failure to begin must not leave the last status standing. */
	if ((began || (agent->has_session && status == EXIT_ERROR)) && !options->no_session)
		note_run(agent, json_integer(status));
	registry_leave(&agent->registration);
	control_stop_listening(&agent->control);
	if (agent->path && options->no_session)
		remove_temporary(agent);
	else if (agent->has_session && !options->session && !agent->transcript.session.header &&
		 !spool_count_messages(&agent->dir))
		session_path_remove_unused(agent->path);
	session_dir_close(&agent->dir);
	buf_release(&error);
	return status;
}

int lifecycle_close(struct agent *agent, int status, bool began)
{
	const struct halt *halt = &agent->halt;
	bool had_readers = agent->events.is_open;

	end_stages(agent);
	if (halt_is_abort(halt))
		status = halt->status;
	if (began)
		events_emit_new(&agent->events,
				json_pack("{s:s, s:b, s:i}", "type", "agent_settled", "aborted",
					  halt_is_abort(halt), "status", status));
	if ((!events_close(&agent->events) || halt->failure.len) && had_readers && !status) {
		if (halt->failure.len)
			complain("%s", halt->failure.data);
		status = EXIT_ERROR;
	}
	if (halt_is_abort(halt))
		status = halt->status;
	transcript_settle_new(&agent->transcript, json_pack("{s:i}", "status", status));
	status = release_session(agent, status, began);
	control_close(&agent->control, status);
	return status;
}
