/* The commands that only read. */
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

/* NULL if the size of the model's window is not known. */
static json_t *context_usage(struct rpc *rpc, json_int_t tokens)
{
	json_t *model = catalog_describe_model(&rpc->front, NULL, NULL);
	json_int_t given = settings_integer(&rpc->front.setup.settings, SET_CONTEXT_WINDOW);
	json_int_t window = given ? given : json_get_integer(model, "contextWindow", 0);

	json_decref(model);
	if (window <= 0)
		return NULL;
	return json_pack("{sI sI sf}", "tokens", tokens, "contextWindow", window, "percent",
			 100.0 * (double)tokens / (double)window);
}

void do_get_session_stats(struct rpc *rpc, struct rpc_call *call)
{
	call->data = front_ask_one(&rpc->front, WORDS("pi-ctl", "stats"), &call->error);
	if (!call->data)
		return;
	json_object_set_new(call->data, "contextUsage",
			    context_usage(rpc, json_get_integer(call->data, "contextTokens", 0)));
	hide_temporary_file(rpc, call->data);
}

void do_get_commands(struct rpc *rpc, struct rpc_call *call)
{
	call->data =
		json_pack("{so}", "commands", catalog_list_templates(&rpc->front, &call->error));
}

static json_t *read_messages(struct rpc *rpc, struct buf *error)
{
	return front_ask(&rpc->front, WORDS("pi-ctl", "messages"), error);
}

void do_get_messages(struct rpc *rpc, struct rpc_call *call)
{
	call->data = json_pack("{so*}", "messages", read_messages(rpc, &call->error));
}

void do_get_last_assistant_text(struct rpc *rpc, struct rpc_call *call)
{
	json_t *messages = read_messages(rpc, &call->error);
	json_t *text = NULL;

	for (size_t i = json_array_size(messages); !text && i-- > 0;)
		if (json_member_is(json_array_get(messages, i), "role", "assistant"))
			text = rpc_text_of(json_array_get(messages, i));
	call->data = json_pack("{so?}", "text", text);
	json_decref(messages);
}
