#include "run/lifecycle.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/platform.h"
#include "run/run_note.h"
#include "session/changes.h"
#include "session/lifetime.h"
#include "session/path.h"
#include "session/presence.h"

enum { SLOW_START_MS = 100 };

int lifecycle_open(struct agent *agent, struct buf *error)
{
	if (!halt_open(&agent->halt)) {
		buf_printf(error, "cannot start: %s", strerror(errno));
		return EXIT_ERROR;
	}
	terminal_open(&agent->terminal, &agent->halt, &agent->events.observers);
	if (!(agent->path = resolve_session_path(&agent->config->session, &agent->config->flags,
						 error)) ||
	    !session_peek(agent->path, NULL, error))
		return EXIT_USAGE;
	agent_identify(agent);
	return !session_dir_open(&agent->dir, agent->path, true, error) ? EXIT_ERROR : EXIT_OK;
}

/* The settings are read under the session's lock. If the run has to wait before it gets that far,
 * this looks ahead for a profile's --max-time. */
static bool look_up_time_limit(struct watch *timer)
{
	struct agent *agent = CONTAINER_OF(timer, struct agent, slow_start);
	const struct resolve_input input = agent_resolve_input(agent);
	struct resolved setup;
	struct buf ignored = { 0 };

	if (timer->alarm)
		return false;
	reactor_remove(timer);
	if (resolve(&setup, &input, &ignored) == EXIT_OK)
		budget_limit_time(&agent->budget, settings_text(&setup.settings, SET_MAX_TIME));
	resolved_release(&setup);
	buf_release(&ignored);
	return true;
}

/* Asked again and again while another process, perhaps a stopped one, keeps the run from starting.
 */
static bool gives_up_starting(void *halt)
{
	reactor_wait(0);
	return halt_is_abort(halt);
}

static bool gives_up_later(void *halt)
{
	reactor_wait(0);
	return halt_is_overdue(halt);
}

static int wait_for_session(struct agent *agent, struct buf *error)
{
	const struct settings *flags = &agent->config->flags;

	budget_start(&agent->budget);
	budget_limit_time(&agent->budget, settings_text(flags, SET_MAX_TIME));
	agent->slow_start = (struct watch){ .paused = true,
					    .flush = look_up_time_limit,
					    .alarm = clock_monotonic_ms() + SLOW_START_MS };
	reactor_add(&agent->slow_start);
	agent->dir.gives_up = gives_up_starting;
	agent->dir.waiter = &agent->halt;
	int status = sandbox_clear_up(settings_text(flags, SET_DIRECTORY), &agent->halt)
			     ? presence_begin_run(&agent->dir, error)
			     : agent->halt.status;

	agent->dir.gives_up = gives_up_later;
	reactor_remove(&agent->slow_start);
	return status;
}

/* Under presence_lock(), so that pi-ctl finds either no run, or one that answers. */
static int lock_session(struct agent *agent, struct resolved *setup, struct buf *error)
{
	const struct resolve_input input = agent_resolve_input(agent);
	int status = wait_for_session(agent, error);

	if (status)
		return status;
	if (!control_listen(&agent->control)) {
		status = EXIT_ERROR;
		buf_printf(error, "cannot listen on %s/" CONTROL_SOCKET ": %s", agent->dir.path,
			   strerror(errno));
	} else {
		agent->has_session = true;
		agent->last_run = session_dir_last_run(&agent->dir);
		status = resolve(setup, &input, error);
	}
	presence_unlock(&agent->dir);
	return status;
}

static int load_session(struct agent *agent, struct buf *error)
{
	struct transcript *transcript = &agent->transcript;
	struct session *session = &transcript->session;

	transcript->new_count = 0;
	/* The index of the last run is kept, unless another program has written since. */
	if (!session_retake(session)) {
		transcript_close(transcript);
		platform_return_memory();
		agent->model.keeper = 0;
		int status = session_load_to_write(session, agent->path, SESSION_RECENT, error);
		if (status)
			return status;
		if (session->damaged_lines)
			complain("%s: skipped %zu damaged line%s, as a crash can leave; the rest "
				 "is loaded",
				 agent->path, session->damaged_lines,
				 session->damaged_lines == 1 ? "" : "s");
	}
	if (!remembered_covers_file(&agent->setup.remembered, &agent->setup.flags, session, error))
		return EXIT_USAGE;
	open_calls_read(&agent->open_calls, session, &agent->dir);
	/* No change may come between calls that wait and their results. */
	transcript->changes_spooled = agent->open_calls.wait;
	return agent->open_calls.wait ? EXIT_OK : agent_close_calls(agent, error);
}

int lifecycle_take(struct agent *agent, struct buf *error)
{
	struct resolved setup = { 0 };

	int status = lock_session(agent, &setup, error);
	if (!status)
		status = agent_start_stages(agent, &setup, error);
	resolved_release(&setup);
	if (status)
		return status;
	if (!agent->registration.path)
		registry_enter(&agent->registration, agent->path, agent->setup.directory);
	status = load_session(agent, error);
	return status ? status : agent_configure(agent, error);
}

int lifecycle_leave_pause(struct agent *agent, struct buf *error)
{
	struct resolved setup;

	agent->goes_on = false;
	struct resolve_input input = agent_resolve_input(agent);
	int status = resolve(&setup, &input, error);

	if (!status)
		status = agent_start_stages(agent, &setup, error);
	resolved_release(&setup);
	return status ? status : agent_configure(agent, error);
}

bool lifecycle_remember_guards(struct agent *agent, struct buf *error)
{
	return remember_guards(&agent->setup.remembered, &agent->transcript.session, &agent->dir,
			       agent->setup.directory, agent->open_calls.wait, error);
}

bool lifecycle_begin(struct agent *agent, bool may_call_tools, struct buf *error)
{
	struct session *session = &agent->transcript.session;

	if (!lifecycle_remember_guards(agent, error) ||
	    !session_create(session, agent->setup.directory, error) ||
	    !events_open(&agent->events, &agent->halt, agent->config->style, &agent->setup.settings,
			 error))
		return false;
	if (may_call_tools && !agent->config->session.no_session)
		checkpoint_begin(&agent->checkpoint);
	run_note_begin(agent);
	control_admit_watchers(&agent->control);
	events_emit_new(&agent->events, json_incref(session->header));
	return true;
}

static const char *reason_of(const struct agent *agent, const struct outcome *outcome)
{
	if (outcome->status == EXIT_BUDGET)
		return "budget";
	if (halt_is_abort(&agent->halt))
		return "aborted";
	if (outcome->status)
		return outcome->status == EXIT_DEFERRED ? "deferred" : "error";
	return outcome->was_stopped ? "stopped" : "done";
}

/* A new {status, reason, errorMessage?}. */
static json_t *describe_end(const struct agent *agent, const struct outcome *outcome)
{
	bool has_error =
		outcome->status && outcome->status != EXIT_DEFERRED && outcome->message.len;

	return json_pack("{s:i, s:s, s:o*}", "status", outcome->status, "reason",
			 reason_of(agent, outcome), "errorMessage",
			 has_error ? json_text(buf_span(&outcome->message)) : NULL);
}

static void fail(struct outcome *outcome, const struct buf *why)
{
	complain("%s", why->data);
	outcome->status = outcome->status ? outcome->status : EXIT_ERROR;
}

static void release_session(struct agent *agent, struct outcome *outcome, bool is_last)
{
	struct transcript *transcript = &agent->transcript;
	struct buf error = { 0 };

	if (agent->has_session)
		presence_lock(&agent->dir, &error);
	if (outcome->began && !transcript->unstored && !outcome->pending &&
	    !agent->open_calls.wait &&
	    !session_apply_changes(&transcript->session, &agent->dir, NULL, &error))
		fail(outcome, &error);
	/* Otherwise a refused run leaves the last status as it is. */
	bool failed = outcome->status == EXIT_ERROR || (outcome->status && outcome->is_awaited);
	if (outcome->began || (agent->has_session && failed))
		run_note_end_new(agent, describe_end(agent, outcome), outcome->began,
				 outcome->is_finished);
	control_stop_listening(&agent->control);
	session_release(&transcript->session);
	if (is_last)
		lifecycle_close(agent);
	else
		presence_end_run(&agent->dir);
	buf_release(&error);
}

static void take_abort(const struct agent *agent, struct outcome *outcome)
{
	if (halt_is_abort(&agent->halt))
		outcome->status = agent->halt.status;
}

void lifecycle_explain(const struct agent *agent, struct outcome *outcome, const char *advice)
{
	bool can_repeat = !advice && !agent->config->session.no_session;
	struct buf *out = &outcome->message;

	take_abort(agent, outcome);
	if (!agent->has_session && !halt_is_abort(&agent->halt))
		return;
	if (outcome->status == EXIT_BUDGET || halt_is_abort(&agent->halt))
		buf_clear(out);
	if (outcome->status != EXIT_BUDGET)
		return;
	outcome->was_rendered = false;
	budget_explain(&agent->budget, out);
	/* Without a turn no prompt was stored, so there may be nothing to go on with. */
	if (can_repeat && !agent->loop.turn)
		buf_add_text(out, "; nothing was sent, so raise it and repeat the command");
	else if (spending_is_over_limit(&agent->spending))
		buf_add_text(out, "; raise it to go on");
	else if (advice)
		buf_printf(out, "; %s", advice);
	else if (can_repeat)
		buf_printf(out, "; go on with 'pi-loop -s %s'", session_path_as_typed(agent->path));
}

void lifecycle_tell(const struct agent *agent, const struct outcome *outcome)
{
	bool is_on_screen = outcome->was_rendered && agent->config->style == OUTPUT_RENDERED &&
			    isatty(STDERR_FILENO);

	if (outcome->message.len && !is_on_screen)
		complain("%s", outcome->message.data);
}

void outcome_release(struct outcome *outcome)
{
	json_decref(outcome->answer);
	json_decref(outcome->pending);
	buf_release(&outcome->message);
	*outcome = (struct outcome){ 0 };
}

void lifecycle_announce(struct agent *agent, struct outcome *outcome)
{
	struct buf error = { 0 };

	if (!sandbox_end_run(&agent->sandbox, &agent->tools.stages, agent->background.calls != NULL,
			     &agent->halt, &error))
		fail(outcome, &error);
	buf_release(&error);
	if (!checkpoint_end(&agent->checkpoint) && !outcome->status)
		outcome->status = EXIT_ERROR;
	take_abort(agent, outcome);
	if (!outcome->began)
		return;
	const char *reason = reason_of(agent, outcome);

	events_emit_new(&agent->events,
			json_pack("{s:s, s:b, s:i, s:s, s:O*, s:O*}", "type", "agent_settled",
				  "aborted", !strcmp(reason, "aborted"), "status", outcome->status,
				  "reason", reason, "answer", outcome->answer, "pending",
				  outcome->pending));
	if (outcome->answer)
		output_set_answer(&agent->events.output, outcome->answer);
}

void lifecycle_end(struct agent *agent, struct outcome *outcome, bool is_last)
{
	const struct halt *halt = &agent->halt;

	if (outcome->began && !outcome->status && halt->failure.len)
		fail(outcome, &halt->failure);
	take_abort(agent, outcome);
	json_t *note = describe_end(agent, outcome);

	json_object_set(note, "answer", outcome->answer);
	json_object_set(note, "pending", outcome->pending);
	transcript_settle_new(&agent->transcript, note);
	release_session(agent, outcome, is_last);
	/* `pi-ctl approve --run` waits for a server's next run, and must hear that it was refused.
	 */
	if (agent->goes_on && outcome->status && !outcome->began)
		control_admit_watchers(&agent->control);
	budget_limit_time(&agent->budget, NULL);
	control_close(&agent->control, outcome->status);
	agent_forget_run(agent);
}

void lifecycle_close(struct agent *agent)
{
	const struct session_options *options = &agent->config->session;
	struct buf why = { 0 };

	if (agent->dir.fd < 0)
		return;
	queues_close(&agent->queues);
	registry_leave(&agent->registration);
	if (options->no_session || (!options->session && access(agent->path, F_OK) < 0))
		session_remove_if_unused(&agent->dir, &agent->transcript.session,
					 REMOVE_IF_DISPOSABLE, &why);
	if (why.len && options->no_session)
		complain("%s, so the session stays; go on with 'pi-loop -s %s'", why.data,
			 session_path_as_typed(agent->path));
	buf_release(&why);
	session_dir_close(&agent->dir);
}
