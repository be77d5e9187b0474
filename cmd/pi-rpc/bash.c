/* Shell commands from the client, run by pi-tool and then added to the transcript. */
#include "commands.h"
#include "message/message.h"

static void take_reply(struct rpc *rpc, struct activity *bash, struct span record)
{
	json_t *reply = json_parse(record, NULL);
	json_t *delta = json_object_get(reply, "delta");

	if (json_member_is(reply, "type", "result"))
		json_object_set(bash->notes, "result", reply);
	else if (json_string_length(delta))
		sink_add_json_new(&rpc->out,
				  json_pack("{ss sO* sO}", "type", "bash_execution_update", "id",
					    json_object_get(bash->call.command, "id"), "delta",
					    delta));
	json_decref(reply);
}

/* If an agent is running, pi-ctl has it add the message where it parts no call from its result. */
static void remember(struct rpc *rpc, struct rpc_call *call)
{
	json_t *message =
		json_pack("{ss sO sO* sI}", "role", "bashExecution", "command",
			  json_object_get(call->command, "command"), "excludeFromContext",
			  json_get_flag(call->command, "excludeFromContext") ? json_true() : NULL,
			  "timestamp", (json_int_t)clock_wall_ms());

	json_object_update(message, call->data);
	rpc_tell_session(rpc, WORDS("pi-ctl", "append"), message, &call->error);
}

static void finish_bash(struct rpc *rpc, struct activity *bash)
{
	const json_t *result = json_object_get(bash->notes, "result");
	struct rpc_call *call = &bash->call;

	if (result)
		call->data = message_bash_outcome(result, &call->error);
	else
		activity_explain(bash, &call->error);
	if (!call->data && bash->aborted) {
		buf_clear(&call->error);
		call->data = json_pack("{ss sb sb}", "output", "", "cancelled", true, "truncated",
				       false);
	}
	if (call->data)
		remember(rpc, call);
}

static const struct activity_kind bash_activity = { take_reply, finish_bash };

void do_bash(struct rpc *rpc, struct rpc_call *call)
{
	struct list argv = { 0 };

	list_add(&argv, "pi-tool");
	activity_start(rpc, &bash_activity, call, &argv,
		       json_pack("{ss ss ss sb s{sO}}", "type", "toolCall", "id", "rpc", "name",
				 "bash", "deltas", true, "arguments", "command",
				 json_object_get(call->command, "command")));
	list_release(&argv);
}

void do_abort_bash(struct rpc *rpc, struct rpc_call *call)
{
	(void)call;
	activities_abort(rpc, &bash_activity);
}
