/* The commands that change a setting of the session. */
#include "commands.h"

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

	if (front_tell_new(&rpc->front, WORDS("pi-ctl", "set", "--", "name", name), NULL,
			   &call->error))
		sink_add_json_new(&rpc->out, json_pack("{ss ss}", "type", "session_info_changed",
						       "name", name));
}
