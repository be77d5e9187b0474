/* The commands that read the session's state, or change one of its settings. */
#include "commands.h"
#include "front/catalog.h"

static void hide_temporary_file(const struct rpc *rpc, json_t *data)
{
	if (session_path_is_temporary(rpc->front.session))
		json_object_del(data, "sessionFile");
}

void do_get_state(struct rpc *rpc, struct rpc_call *call)
{
	static const char *const shared[] = { "sessionFile", "sessionId", "sessionName",
					      "messageCount", "pendingMessageCount" };
	const struct settings *settings = &rpc->front.setup.settings;
	json_t *state = front_ask_one(&rpc->front, WORDS("pi-ctl", "state"), &call->error);

	if (!state)
		return;
	json_t *model = catalog_describe_model(&rpc->front, NULL, NULL);
	call->data =
		json_pack("{so* ss sb sb ss ss sb}", "model", model, "thinkingLevel",
			  json_get_string(model, "thinkingLevel", "off"), "isStreaming",
			  rpc->run.kind == RUN_PROMPT, "isCompacting",
			  rpc->run.kind == RUN_COMPACTION || json_get_flag(state, "isCompacting"),
			  "steeringMode", settings_text(settings, SET_STEERING_MODE),
			  "followUpMode", settings_text(settings, SET_FOLLOW_UP_MODE),
			  "autoCompactionEnabled", settings_is(settings, SET_AUTO_COMPACT, "on"));
	for (size_t i = 0; i < COUNT_OF(shared); i++)
		json_object_set(call->data, shared[i], json_object_get(state, shared[i]));
	hide_temporary_file(rpc, call->data);
	json_decref(state);
}

void do_get_session_stats(struct rpc *rpc, struct rpc_call *call)
{
	json_t *model = catalog_describe_model(&rpc->front, NULL, NULL);
	struct meter meter;

	call->data = meter_read(&meter, &rpc->front, model, &call->error);
	if (meter.window > 0)
		json_object_set_new(call->data, "contextUsage",
				    json_pack("{sf sf sf}", "tokens", meter.tokens, "contextWindow",
					      meter.window, "percent",
					      100 * meter.tokens / meter.window));
	hide_temporary_file(rpc, call->data);
	json_decref(model);
}

void do_get_commands(struct rpc *rpc, struct rpc_call *call)
{
	call->data = json_pack("{so}", "commands",
			       front_ask(&rpc->front, WORDS("pi-prompt", "--list"), &call->error));
}

/* The choice becomes one of our flags, so that it also holds in the sessions opened later. */
static void choose(struct rpc *rpc, enum setting_id id, const char *value, struct buf *error)
{
	if (!front_set(&rpc->front, id, value, error))
		return;
	settings_put(&rpc->front.flags, id, value, ORIGIN_STORED);
	client_set(&rpc->front.client, setting_table[id].name, value);
}

void do_set_steering_mode(struct rpc *rpc, struct rpc_call *call)
{
	choose(rpc, SET_STEERING_MODE, argument(call, "mode"), &call->error);
}

void do_set_follow_up_mode(struct rpc *rpc, struct rpc_call *call)
{
	choose(rpc, SET_FOLLOW_UP_MODE, argument(call, "mode"), &call->error);
}

static void set_switch(struct rpc *rpc, struct rpc_call *call, enum setting_id id,
		       const char *forbidder)
{
	bool enabled = json_get_flag(call->command, "enabled");

	if (enabled && forbidder)
		buf_printf(&call->error, "pi-rpc was started with %s", forbidder);
	else
		choose(rpc, id, enabled ? "on" : "off", &call->error);
}

void do_set_auto_compaction(struct rpc *rpc, struct rpc_call *call)
{
	bool is_forbidden =
		settings_is(&rpc->front.flags, SET_AUTO_COMPACT, "off") &&
		!strcmp(settings_origin(&rpc->front.flags, SET_AUTO_COMPACT), ORIGIN_FLAG);

	set_switch(rpc, call, SET_AUTO_COMPACT, is_forbidden ? "--no-compact" : NULL);
}

void do_set_auto_retry(struct rpc *rpc, struct rpc_call *call)
{
	set_switch(rpc, call, SET_AUTO_RETRY,
		   settings_integer(&rpc->front.flags, SET_MAX_RETRIES) ? NULL : "--max-retries 0");
}

void do_set_session_name(struct rpc *rpc, struct rpc_call *call)
{
	const char *name = argument(call, "name");

	if (front_set(&rpc->front, SET_NAME, name, &call->error))
		service_send_new(
			json_pack("{ss ss}", "type", "session_info_changed", "name", name));
}
