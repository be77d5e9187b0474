/* The commands that only read. */
#include "commands.h"
#include "models.h"
#include "session/path.h"

static void hide_temporary_file(const struct rpc *rpc, json_t *data)
{
	if (session_path_is_temporary(rpc->session))
		json_object_del(data, "sessionFile");
}

void do_get_state(struct rpc *rpc, struct rpc_call *call)
{
	static const char *const shared[] = { "sessionFile", "sessionId", "sessionName",
					      "messageCount", "pendingMessageCount" };
	const struct settings *settings = &rpc->setup.settings;
	json_t *state =
		rpc_first_new(rpc_ask_session(rpc, WORDS("pi-ctl", "state"), NULL, &call->error));

	if (!state)
		return;
	json_t *model = models_current(rpc);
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
	json_t *model = models_current(rpc);
	json_int_t given = settings_integer(&rpc->setup.settings, SET_CONTEXT_WINDOW);
	json_int_t window = given ? given : json_get_integer(model, "contextWindow", 0);

	json_decref(model);
	if (window <= 0)
		return NULL;
	return json_pack("{sI sI sf}", "tokens", tokens, "contextWindow", window, "percent",
			 100.0 * (double)tokens / (double)window);
}

void do_get_session_stats(struct rpc *rpc, struct rpc_call *call)
{
	call->data =
		rpc_first_new(rpc_ask_session(rpc, WORDS("pi-ctl", "stats"), NULL, &call->error));
	if (!call->data)
		return;
	json_object_set_new(call->data, "contextUsage",
			    context_usage(rpc, json_get_integer(call->data, "contextTokens", 0)));
	hide_temporary_file(rpc, call->data);
}

void do_get_commands(struct rpc *rpc, struct rpc_call *call)
{
	struct list argv = { 0 };

	list_add_words(&argv, WORDS("pi-prompt", "--list"));
	settings_add_flags(&rpc->setup.settings, SETTING_PROMPT, &argv);
	call->data = json_pack("{so}", "commands", rpc_ask(rpc, &argv, NULL, &call->error));
	list_release(&argv);
}

static json_t *read_messages(struct rpc *rpc, struct buf *error)
{
	return rpc_ask_session(rpc, WORDS("pi-ctl", "messages"), NULL, error);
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
