#include "agent.h"

#include <stdlib.h>

#include "session/state.h"

static json_t *state_of(const struct agent *agent)
{
	const struct request *request = &agent->request;
	json_t *state = session_state(&agent->transcript.session, &agent->dir);
	json_t *in_force = model_state(&agent->model);

	json_object_set_new(in_force, "tools", tools_names(&agent->tools));
	settings_show(&agent->settings, state);
	json_object_update_new(state, in_force);
	if (agent->settings_changed)
		settings_show(&agent->settings, state);
	json_object_update_new(
		state, json_pack("{s:b, s:b, s:b, s:o?, s:O}", "running", true, "isStreaming", true,
				 "isCompacting", agent->compaction.running, "streamingMessage",
				 request->streaming ? partial_message(&request->partial) : NULL,
				 "pendingToolCalls", agent->caller.pending));
	return state;
}

static void change_setting(struct agent *agent, const char *name, const char *value)
{
	const struct setting *setting = setting_named(name);

	if (!setting || !(setting->traits & SETTING_LIVE))
		return;
	settings_put(&agent->settings, name, value, ORIGIN_STORED);
	agent->settings_changed = true;
	agent->prompt_changed |= !strcmp(name, "system-prompt") || !strcmp(name, "tools");
}

static json_t *answer_pi_ctl(const json_t *request, void *context)
{
	struct agent *agent = context;

	if (json_member_is(request, "type", "state"))
		return state_of(agent);
	if (json_member_is(request, "type", "watch"))
		return agent->turn ? json_incref(agent->transcript.session.header) : NULL;
	if (json_member_is(request, "type", "wait"))
		return NULL;
	if (json_member_is(request, "type", "abort")) {
		halt_on_signal(SIGINT, &agent->halt);
		return NULL;
	}
	if (json_member_is(request, "type", "set"))
		change_setting(agent, json_get_string(request, "key", ""),
			       json_get_string(request, "value", NULL));
	if (json_member_is(request, "type", "changed"))
		agent->transcript.changes_spooled = true;
	return json_object();
}

void agent_init(struct agent *agent, const struct config *config)
{
	const struct settings *settings = &agent->settings;
	struct session *session = &agent->transcript.session;
	struct events *events = &agent->events;
	struct halt *halt = &agent->halt;

	*agent = (struct agent){
		.config = config,
		.dir = { -1, -1 },
		.prompt_changed = true,
		.control = { .dir = &agent->dir,
			     .followers = &events->followers,
			     .answer = answer_pi_ctl,
			     .context = agent },
		.transcript = { .halt = halt, .events = events, .dir = &agent->dir },
		.queues = { .halt = halt,
			    .events = events,
			    .transcript = &agent->transcript,
			    .prompter = &agent->prompter,
			    .settings = settings },
		.prompter = { .host = &halt->host, .settings = settings },
		.model = { .settings = settings, .session = session },
		.context = { .session = session },
		.request = { .halt = halt,
			     .events = events,
			     .model = &agent->model,
			     .context = &agent->context },
		.retry = { .halt = halt, .events = events, .settings = settings },
		.compaction = { .halt = halt,
				.events = events,
				.session = session,
				.model = &agent->model,
				.context = &agent->context,
				.retry = &agent->retry },
		.tools = { .halt = halt, .settings = settings },
		.hooks = { .halt = halt, .terminal = &agent->terminal, .output = &events->output },
		.caller = { .halt = halt,
			    .events = events,
			    .transcript = &agent->transcript,
			    .tools = &agent->tools,
			    .hooks = &agent->hooks,
			    .pending = json_array() },
	};
}

int agent_configure_model(struct agent *agent, struct buf *error)
{
	/* Only then, as another prompt costs the provider's cache. */
	if (agent->prompt_changed) {
		agent->prompt_changed = false;
		buf_clear(&agent->system_prompt);
		if (prompter_build_new(&agent->prompter, tools_names(&agent->tools),
				       &agent->system_prompt, error) < 0)
			return -1;
	}
	return model_configure_new(&agent->model, buf_span(&agent->system_prompt),
				   tools_definitions(&agent->tools), error);
}

void agent_take_changes(struct agent *agent)
{
	struct buf error = { 0 };

	transcript_take_changes(&agent->transcript, NULL);
	agent->settings_changed |= agent->tools.changed;
	while (agent->settings_changed && !halt_has_come(&agent->halt)) {
		agent->settings_changed = false;
		if (tools_choose(&agent->tools, &error) < 0) {
			complain("%s", error.data);
			buf_release(&error);
		}
		if (agent_configure_model(agent, &error) < 0)
			halt_fail(&agent->halt, &error);
	}
}

void agent_release(struct agent *agent)
{
	model_release(&agent->model);
	tools_release(&agent->tools);
	transcript_close(&agent->transcript);
	settings_release(&agent->settings);
	json_decref(agent->caller.pending);
	buf_release(&agent->system_prompt);
	buf_release(&agent->halt.failure);
	free(agent->path);
}
