#include "agent.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/approval.h"
#include "pi/secrets.h"
#include "run/trace.h"
#include "session/changes.h"
#include "session/state.h"
#include "session/told.h"
#include "session/waits.h"
#include "tools/on_demand.h"

static json_t *state_of(const struct agent *agent)
{
	const struct request *request = &agent->request;
	json_t *state = session_state(&agent->transcript.session, &agent->dir);
	json_t *in_force = model_state(&agent->model);

	json_object_set_new(in_force, "tools", tools_names(&agent->tools));
	json_object_update_new(in_force, resolved_describe(&agent->setup));
	/* What is in force outweighs the settings, unless they have changed since. */
	settings_show(&agent->setup.settings, state);
	json_object_update_new(state, in_force);
	if (agent->settings_changed)
		settings_show(&agent->setup.settings, state);
	session_show_later_name(&agent->transcript.session, state);
	json_object_update_new(
		state, json_pack("{s:b, s:b, s:b, s:o?, s:O}", "running", true, "isStreaming", true,
				 "isCompacting", agent->compaction.running, "streamingMessage",
				 request->streaming ? partial_message(&request->partial) : NULL,
				 "pendingToolCalls", agent->caller.pending));
	return state;
}

struct resolve_input agent_resolve_input(const struct agent *agent)
{
	return (struct resolve_input){ .flags = &agent->config->flags,
				       .origin = agent->config->origin,
				       .session = agent->path,
				       .dir = &agent->dir,
				       .goes_on = agent->goes_on };
}

void agent_identify(struct agent *agent)
{
	char pid[24];

	snprintf(pid, sizeof(pid), "%ld", (long)getpid());
	env_set(&agent->setup.env, "PI_LOOP_PID", pid);
	env_set(&agent->setup.env, "PI_SESSION_FILE", agent->path);
	env_set(&agent->setup.env, TOOL_OF_VARIABLE, agent->path);
	env_set(&agent->setup.env, QUESTION_RECORDS_VARIABLE, NULL); /* see hooks_open() */
	agent->halt.host.cwd = agent->events.host.cwd = agent->setup.directory;
}

/* Gives a setting the value that a new run with this run's flags would have. */
static void resolve_again(struct agent *agent, enum setting_id id)
{
	struct settings flags = { 0 };
	const struct resolve_input input = { &flags, agent->config->origin, agent->path,
					     &agent->dir, .goes_on = false };
	struct resolved fresh;
	struct buf error = { 0 };

	settings_merge(&flags, &agent->setup.flags);
	/* To find the directory, resolve() would open the session file, and so drop our lock. */
	settings_put(&flags, SET_DIRECTORY, agent->setup.directory, ORIGIN_FLAG);
	if (resolve(&fresh, &input, &error) == EXIT_OK)
		settings_copy(&agent->setup.settings, &fresh.settings, id);
	else
		complain("this run keeps its %s: %s", setting_table[id].name, error.data);
	resolved_release(&fresh);
	settings_release(&flags);
	buf_release(&error);
}

/* A value that is set during a run outweighs even a flag. */
static void change_setting(struct agent *agent, const char *name, const char *value)
{
	enum setting_id id;

	if (!setting_find(name, &id) || !setting_has(id, SETTING_LIVE))
		return;
	if (value)
		settings_put(&agent->setup.settings, id, value, ORIGIN_STORED);
	else
		resolve_again(agent, id);
	if (id == SET_MODEL)
		agent->model.fallbacks_taken = 0;
	agent->settings_changed = true;
	agent->prompt_changed |= id == SET_SYSTEM_PROMPT || id == SET_TOOLS;
}

static json_t *answer_pi_ctl(const json_t *request, void *context)
{
	struct agent *agent = context;

	if (json_member_is(request, "type", "state"))
		return state_of(agent);
	if (json_member_is(request, "type", "watch"))
		return agent->loop.turn ? json_incref(agent->transcript.session.header) : NULL;
	if (json_member_is(request, "type", "wait"))
		return NULL;
	if (json_member_is(request, "type", "abort")) {
		halt_interrupt(&agent->halt, SIGINT);
		return NULL;
	}
	if (json_member_is(request, "type", "cancel"))
		return json_pack("{s:o}", "cancelled",
				 caller_cancel(&agent->caller, json_object_get(request, "ids")));
	if (json_member_is(request, "type", "set"))
		change_setting(agent, json_get_string(request, "key", ""),
			       json_get_string(request, "value", NULL));
	if (json_member_is(request, "type", "secrets"))
		secrets_add_shared(json_object_get(request, "values"));
	if (json_member_is(request, "type", "changed"))
		agent->transcript.changes_spooled = true;
	return json_object();
}

static void take_changes(struct loop *loop);

void agent_init(struct agent *agent, const struct config *config)
{
	const struct settings *settings = &agent->setup.settings;
	struct session *session = &agent->transcript.session;
	struct events *events = &agent->events;
	struct halt *halt = &agent->halt;

	*agent = (struct agent){
		.config = config,
		.dir = SESSION_DIR_NONE,
		.halt.host.env = &agent->setup.env,
		.events.host.env = &agent->setup.env,
		.loop = { .queues = &agent->queues,
			  .transcript = &agent->transcript,
			  .compaction = &agent->compaction,
			  .request = &agent->request,
			  .retry = &agent->retry,
			  .caller = &agent->caller,
			  .hooks = &agent->hooks,
			  .turn_end = &agent->turn_end,
			  .events = events,
			  .halt = halt,
			  .take_changes = take_changes },
		.control = { .dir = &agent->dir,
			     .events = events,
			     .answer = answer_pi_ctl,
			     .context = agent,
			     .next_run_fd = -1 },
		.transcript = { .halt = halt, .events = events, .dir = &agent->dir },
		.queues = { .halt = halt,
			    .events = events,
			    .transcript = &agent->transcript,
			    .prompter = &agent->prompter,
			    .background = &agent->background,
			    .settings = settings },
		.prompter = { .host = &halt->host,
			      .settings = settings,
			      .sandbox = &agent->sandbox },
		.budget = { .halt = halt, .settings = settings, .spending = &agent->spending },
		.spending = { .halt = halt,
			      .settings = settings,
			      .session = session,
			      .dir = &agent->dir },
		.turn_end = { .halt = halt,
			      .settings = settings,
			      .dir = &agent->dir,
			      .sandbox = &agent->sandbox,
			      .checkpoint = &agent->checkpoint,
			      .hooks = &agent->hooks,
			      .queues = &agent->queues,
			      .budget = &agent->budget,
			      .spending = &agent->spending,
			      .answer = &agent->answer },
		.model = { .settings = settings, .session = session },
		.context = { .session = session },
		.request = { .halt = halt,
			     .events = events,
			     .model = &agent->model,
			     .context = &agent->context,
			     .budget = &agent->budget,
			     .spending = &agent->spending,
			     .retry = &agent->retry },
		.retry = { .halt = halt,
			   .events = events,
			   .settings = settings,
			   .model = &agent->model,
			   .spending = &agent->spending,
			   .budget = &agent->budget,
			   .start_event = "auto_retry_start" },
		.compaction = { .halt = halt,
				.events = events,
				.session = session,
				.model = &agent->model,
				.context = &agent->context,
				.retry = &agent->retry,
				.spending = &agent->spending },
		.background = { .halt = halt,
				.transcript = &agent->transcript,
				.checkpoint = &agent->checkpoint,
				.revise = caller_revise_ended,
				.context = &agent->caller },
		.tools = { .halt = halt,
			   .background = &agent->background,
			   .settings = settings,
			   .sandbox = &agent->sandbox },
		.hooks = { .halt = halt,
			   .sandbox = &agent->sandbox,
			   .terminal = &agent->terminal,
			   .output = &events->output,
			   .answer = &agent->answer },
		.checkpoint = { .halt = halt, .session = session, .settings = settings },
		.caller = { .halt = halt,
			    .checkpoint = &agent->checkpoint,
			    .events = events,
			    .transcript = &agent->transcript,
			    .tools = &agent->tools,
			    .hooks = &agent->hooks,
			    .spending = &agent->spending,
			    .setup = &agent->setup,
			    .pending = json_array(),
			    .cancelled = json_object() },
	};
}

static bool can_keep_stages(struct agent *agent, const struct resolved *fresh)
{
	return !halt_is_stopping(&agent->halt) &&
	       !strcmp(agent->setup.directory, fresh->directory) &&
	       agent->setup.directory_inode == fresh->directory_inode &&
	       answer_is_current(&agent->answer, settings_text(&fresh->settings, SET_SCHEMA)) &&
	       settings_update_live(&agent->setup.settings, &fresh->settings);
}

static int refuse_setting(const struct agent *agent, enum setting_id id, struct buf *error)
{
	settings_blame(&agent->setup.settings, id, error);
	return EXIT_USAGE;
}

static int start_stages(struct agent *agent, struct buf *error)
{
	const struct settings *settings = &agent->setup.settings;
	const char *schema = settings_text(settings, SET_SCHEMA);
	const char *until = settings_text(settings, SET_UNTIL);

	agent->has_stages = true;
	if (!checkpoint_check(&agent->checkpoint, agent->setup.directory, error))
		return refuse_setting(agent, SET_CHECKPOINT, error);
	agent->named_allowances = false;
	if (!trace_open(settings_text(settings, SET_TRACE), &agent->halt.host, &agent->events.host,
			error))
		return refuse_setting(agent, SET_TRACE, error);
	if (!context_open(&agent->context, &agent->halt.host, settings, error))
		return EXIT_USAGE;
	if (until && !span_trim(span_of(until)).len) {
		buf_add_text(error, "--until needs a command, but its value is empty");
		return refuse_setting(agent, SET_UNTIL, error);
	}
	if (!answer_is_current(&agent->answer, schema) &&
	    !answer_open(&agent->answer, schema, error))
		return refuse_setting(agent, SET_SCHEMA, error);
	/* First, as it is the slowest to load. */
	model_start(&agent->model, &agent->halt.host);
	if (!gates_open(&agent->gates, &agent->setup, &agent->halt.host, error))
		return refuse_setting(agent, SET_GATE, error);
	if (!sandbox_open(&agent->sandbox, &agent->setup, &agent->gates.files, &agent->halt.group,
			  error))
		return refuse_setting(agent,
				      settings_count(settings, SET_SANDBOX_ALLOW)
					      ? SET_SANDBOX_ALLOW
					      : SET_SANDBOX,
				      error);
	tools_start_new(&agent->tools, schema ? answer_definition(&agent->answer) : NULL);
	prompter_warm_up(&agent->prompter);
	complain_each_once(agent->path, pi_setup_here()->notices);
	queues_start(&agent->queues);
	hooks_open(&agent->hooks, settings, &agent->gates);
	compaction_start(&agent->compaction);
	return EXIT_OK;
}

int agent_start_stages(struct agent *agent, struct resolved *fresh, struct buf *error)
{
	budget_limit_time(&agent->budget, settings_text(&fresh->settings, SET_MAX_TIME));
	if (!settings_read_pipes(&fresh->settings, error))
		return EXIT_USAGE;
	bool keeps = agent->has_stages && can_keep_stages(agent, fresh);

	if (agent->has_stages && !keeps) {
		agent_end_stages(agent);
		agent_renew(agent);
	}
	/* The stages borrow strings from the old settings, so those stay. */
	if (keeps) {
		settings_release(&fresh->settings);
		settings_merge(&fresh->settings, &agent->setup.settings);
	}
	resolved_release(&agent->setup);
	agent->setup = *fresh;
	*fresh = (struct resolved){ 0 };
	agent->prompt_changed = true;
	agent_identify(agent);
	sandbox_order_path(&agent->setup);
	pi_setup_use(agent->setup.pi);
	agent->setup.pi = NULL;
	secrets_look_in(agent->setup.directory);
	if (!spending_open(&agent->spending, error))
		return refuse_setting(agent, SET_POOL, error);
	if (!keeps)
		return start_stages(agent, error);
	if (!gates_renew(&agent->gates, &agent->hooks.before_tool, error))
		return refuse_setting(agent, SET_GATE, error);
	return EXIT_OK;
}

static bool configure_model(struct agent *agent, struct buf *error)
{
	/* Built anew only after a change, as another prompt costs the provider's cache. */
	if (agent->prompt_changed) {
		agent->prompt_changed = false;
		buf_clear(&agent->system_prompt);
		if (!prompter_build_new(&agent->prompter, tools_names(&agent->tools),
					&agent->system_prompt, error))
			return false;
	}
	struct buf prompt = { 0 };
	on_demand_apply(&agent->tools);
	buf_add(&prompt, buf_span(&agent->system_prompt));
	on_demand_add_instructions(&agent->tools, &prompt);
	bool is_configured = model_configure_new(&agent->model, buf_span(&prompt),
						 tools_definitions(&agent->tools), error);
	buf_release(&prompt);
	if (!is_configured)
		return false;
	if (!agent->model.unpriced.len || !spending_has_limit(&agent->spending))
		return true;
	buf_printf(error,
		   "--max-cost cannot be kept, as no price is known for %s; give its \"cost\" in "
		   "models.json (see pi-llm(1)), run pi-llm --update-models, or use --max-turns",
		   agent->model.unpriced.data);
	return false;
}

int agent_configure(struct agent *agent, struct buf *error)
{
	spending_settle(&agent->spending);
	agent->tools.changed |= agent->tools.is_incomplete;
	compaction_recall(&agent->compaction, &agent->setup.remembered);
	on_demand_recall(&agent->tools, &agent->transcript.session);
	if (!tools_choose(&agent->tools, error))
		return refuse_setting(agent, SET_TOOLS, error);
	gates_review_new(&agent->gates, tools_names(&agent->tools));
	if (!configure_model(agent, error))
		return refuse_setting(agent, agent->model.setting_at_fault, error);
	return EXIT_OK;
}

int agent_close_calls(struct agent *agent, struct buf *error)
{
	struct session *session = &agent->transcript.session;
	bool failed = (json_array_size(agent->open_calls.calls) &&
		       !open_calls_close(session, &agent->dir, error)) ||
		      !session_apply_changes(session, &agent->dir, NULL, error);

	open_calls_release(&agent->open_calls);
	return failed ? EXIT_ERROR : EXIT_OK;
}

/* Applies what pi-ctl changed since the last time. */
static void take_changes(struct loop *loop)
{
	struct agent *agent = CONTAINER_OF(loop, struct agent, loop);
	struct buf error = { 0 };

	transcript_take_changes(&agent->transcript, NULL);
	agent->settings_changed |= agent->tools.changed || agent->tools.declares_more;
	while (agent->settings_changed && !halt_is_stopping(&agent->halt)) {
		agent->settings_changed = false;
		if (!tools_choose(&agent->tools, &error)) {
			complain("%s", error.data);
			buf_release(&error);
		}
		if (!configure_model(agent, &error))
			halt_fail(&agent->halt, &error);
	}
}

void agent_end_stages(struct agent *agent)
{
	stage_dismiss(&agent->model.stage);
	stage_dismiss(&agent->compaction.stage);
	prompter_dismiss(&agent->prompter);
	queues_dismiss(&agent->queues);
	hooks_dismiss(&agent->hooks);
	chain_dismiss(&agent->context.filters);
	background_keep_stages(&agent->background, &agent->tools.stages);
	chain_dismiss(&agent->tools.stages);
	terminal_reclaim(&agent->terminal);
	halt_end_stages(&agent->halt);
	agent->has_stages = false;
}

static void release_stage_state(struct agent *agent)
{
	model_release(&agent->model);
	tools_release(&agent->tools);
	gates_release(&agent->gates);
	sandbox_release(&agent->sandbox);
}

void agent_renew(struct agent *agent)
{
	listeners_close(&agent->events.listeners);
	release_stage_state(agent);
	if (!agent->halt.ends_process && !halt_open(&agent->halt))
		die(EXIT_ERROR, "cannot start: %s", strerror(errno));
}

void agent_forget_run(struct agent *agent)
{
	open_calls_release(&agent->open_calls);
	answer_forget(&agent->answer);
	json_decref(agent->last_run);
	agent->last_run = NULL;
	agent->has_session = agent->settings_changed = agent->compaction.overflowed = false;
	agent->background.is_all_told = false;
	agent->loop.turn = 0;
	agent->model.fallbacks_taken = 0;
	spending_close(&agent->spending);
}

void agent_release(struct agent *agent)
{
	release_stage_state(agent);
	answer_release(&agent->answer);
	transcript_close(&agent->transcript);
	resolved_release(&agent->setup);
	json_decref(agent->compaction.unfinished);
	json_decref(agent->caller.pending);
	json_decref(agent->caller.cancelled);
	buf_release(&agent->system_prompt);
	buf_release(&agent->halt.failure);
	free(agent->path);
}
