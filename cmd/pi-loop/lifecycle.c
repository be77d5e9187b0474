/* How a run takes a session, and how it gives it back. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent.h"
#include "session/path.h"
#include "session/spool.h"
#include "session/upkeep.h"

static void override(json_t *settings, const char *key, const char *flag)
{
	if (flag)
		json_object_set_new(settings, key, json_text(span_of(flag)));
}

static void apply_flags(json_t *settings, const struct config *config)
{
	const struct setting_options *flags = &config->settings;

	override(settings, "system-prompt",
		 flags->system_prompt ? buf_text(&config->system_prompt) : NULL);
	override(settings, "model", config->model.model);
	override(settings, "thinking", config->model.thinking);
	override(settings, "tools", flags->no_tools ? "" : flags->tools);
	override(settings, "steering-mode", flags->steering_mode);
	override(settings, "follow-up-mode", flags->follow_up_mode);
	override(settings, "auto-compact", config->loop.no_compact ? "off" : NULL);
}

/* Behind the gate, so that pi-ctl finds either no run, or one that answers. */
static int take_session(struct agent *agent, struct buf *error)
{
	int lock_fd = agent->dir.lock_fd;
	int status = EXIT_ERROR;

	if (lock_wait(lock_fd, LOCK_GATE) < 0) {
		buf_printf(error, "cannot lock %s.d/lock: %s", agent->path, strerror(errno));
	} else if (lock_try(lock_fd, LOCK_RUN) < 0) {
		buf_printf(error,
			   "an agent is already running on %s; send it a message with 'pi-queue "
			   "push', or wait with 'pi-ctl wait'",
			   agent->path);
		status = EXIT_BUSY;
	} else if (control_open(&agent->control, agent) < 0) {
		buf_printf(error, "cannot listen on %s.d/control: %s", agent->path,
			   strerror(errno));
	} else if ((agent->settings = session_dir_settings(agent->path, error))) {
		apply_flags(agent->settings, agent->config);
		status = EXIT_OK;
	}
	lock_release(lock_fd, LOCK_GATE);
	return status;
}

static int init_hooks(struct agent *agent, struct buf *error)
{
	const struct loop_options *options = &agent->config->loop;
	struct stage_host *host = &agent->abort.host;
	struct hooks *hooks = &agent->hooks;

	stage_init(&hooks->before_tool, host, "before-tool hook", options->before_tool);
	stage_init(&hooks->after_tool, host, "after-tool hook", options->after_tool);
	stage_init(&hooks->stop_after_turn, host, "stop-after-turn hook", options->stop_after_turn);
	stage_init(&hooks->transform_context, host, "transform-context filter",
		   options->transform_context);
	stage_init(&hooks->convert_to_llm, host, "convert-to-llm filter", options->convert_to_llm);
	stage_init(&hooks->compact, host, "compact stage", options->compact_cmd);
	if (!options->compact_cmd) {
		stage_init_toolkit(&hooks->compact, host, "compact stage", "pi-compact", false);
		list_add_all(&hooks->compact.argv, &agent->config->llm_arguments);
		if (options->llm_cmd) {
			list_add(&hooks->compact.argv, "--llm-cmd");
			list_add(&hooks->compact.argv, options->llm_cmd);
		}
	}
	if (!hooks->transform_context.resident && !hooks->convert_to_llm.resident)
		return 0;
	buf_add_text(error, "a context filter ends at end of input, so it cannot be resident; "
			    "remove 'resident:'");
	return -1;
}

static void export_identity(const struct agent *agent)
{
	char pid[24];

	snprintf(pid, sizeof(pid), "%ld", (long)getpid());
	setenv("PI_LOOP_PID", pid, 1);
	setenv("PI_SESSION_FILE", agent->path, 1);
}

static int refuse_setting(const struct agent *agent, const char *key, const char *flag,
			  struct buf *error)
{
	if (!flag && json_object_get(agent->settings, key))
		buf_printf(error,
			   " (this was stored by 'pi-ctl set %s'; set it again, or unset it)", key);
	return EXIT_USAGE;
}

int agent_open(struct agent *agent, const struct config *config, struct buf *error)
{
	*agent = (struct agent){ .config = config,
				 .dir = { -1, -1 },
				 .pending_calls = json_array() };
	if (abort_open(&agent->abort) < 0) {
		buf_printf(error, "cannot start: %s", strerror(errno));
		return EXIT_ERROR;
	}
	terminal_open(&agent->terminal, &agent->abort, &agent->events.observers);
	if (init_hooks(agent, error) < 0 ||
	    !(agent->path = session_path_choose(&config->session, error)))
		return EXIT_USAGE;
	export_identity(agent);
	/* First, as it is the slowest to load. */
	model_start(agent);

	if (session_peek(agent->path, NULL, error) < 0)
		return EXIT_USAGE;
	if (session_dir_open(&agent->dir, agent->path, true, error) < 0)
		return EXIT_ERROR;
	int status = take_session(agent, error);
	if (status)
		return status;
	tools_start(agent);
	queues_start(agent);
	registry_enter(&agent->registration, agent->path);
	if (session_open(&agent->session, agent->path, true, error) < 0)
		return EXIT_ERROR;
	if (agent->session.damaged_lines)
		complain(
			"%s: skipped %zu damaged line(s), as a crash can leave; the rest is loaded",
			agent->path, agent->session.damaged_lines);
	if (session_close_open_calls(&agent->session, error) < 0 ||
	    session_apply_changes(&agent->session, &agent->dir, error) < 0)
		return EXIT_ERROR;
	if (tools_choose(agent, error) < 0)
		return refuse_setting(agent, "tools", config->settings.tools, error);
	if (model_configure(agent, error) < 0)
		return refuse_setting(agent, "model", config->model.model, error);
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

int agent_begin(struct agent *agent, struct buf *error)
{
	if (session_create(&agent->session, error) < 0)
		return EXIT_ERROR;
	if (events_open(&agent->events, &agent->abort, agent->config->style, &agent->config->loop,
			&agent->failure, error) < 0)
		return EXIT_ERROR;
	if (!agent->config->session.no_session)
		note_run(agent, json_null());
	events_emit_new(&agent->events, json_incref(agent->session.header));
	return 0;
}

static void end_stages(struct agent *agent)
{
	struct hooks *hooks = &agent->hooks;
	struct stage *all[] = { &agent->model.stage,     &agent->queues.stage,
				&hooks->before_tool,     &hooks->after_tool,
				&hooks->stop_after_turn, &hooks->transform_context,
				&hooks->convert_to_llm,  &hooks->compact };

	for (size_t i = 0; i < COUNT_OF(all); i++)
		stage_dismiss(all[i]);
	for (size_t i = 0; i < agent->tools.stage_count; i++)
		stage_dismiss(&agent->tools.stages[i]);
	terminal_reclaim(&agent->terminal);
	abort_end_stages(&agent->abort);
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
	if (began && !agent->unstored &&
	    session_apply_changes(&agent->session, &agent->dir, &error) < 0) {
		complain("%s", error.data);
		status = status ? status : EXIT_ERROR;
	}
	if (began && !options->no_session)
		note_run(agent, json_integer(status));
	registry_leave(&agent->registration);
	control_stop_listening(&agent->control);
	if (agent->path && options->no_session)
		remove_temporary(agent);
	else if (agent->settings && !options->session && !agent->session.header &&
		 !spool_count_messages(&agent->dir))
		session_path_remove_unused(agent->path);
	session_dir_close(&agent->dir);
	buf_release(&error);
	return status;
}

int agent_close(struct agent *agent, int status, bool began)
{
	end_stages(agent);
	if (agent_aborted(agent))
		status = agent->abort.status;
	if (began)
		events_emit_new(&agent->events,
				json_pack("{s:s, s:b, s:i}", "type", "agent_settled", "aborted",
					  agent_aborted(agent), "status", status));
	if (agent->events.abort && !events_close(&agent->events) && !status) {
		if (agent->failure.len)
			complain("%s", agent->failure.data);
		status = EXIT_ERROR;
	}
	if (agent_aborted(agent))
		status = agent->abort.status;
	status = release_session(agent, status, began);
	control_close(&agent->control, status);

	model_release(&agent->model);
	tools_release(&agent->tools);
	queues_release(&agent->queues);
	session_close(&agent->session);
	json_decref(agent->settings);
	json_decref(agent->pending_calls);
	buf_release(&agent->failure);
	free(agent->new_entries);
	free(agent->path);
	return status;
}
