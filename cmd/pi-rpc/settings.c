#include "settings.h"

#include "commands.h"

static bool store(struct rpc *rpc, const char *key, const char *value, struct buf *error)
{
	return rpc_tell_session(rpc, WORDS("pi-ctl", "set", "--", key, value), NULL, error);
}

bool settings_choose(struct rpc *rpc, enum setting_id id, const char *value, struct buf *error)
{
	const char *key = setting_table[id].name;

	if (!store(rpc, key, value, error))
		return false;
	settings_put(&rpc->settings, id, value, ORIGIN_STORED);
	settings_put(&rpc->setup.settings, id, value, ORIGIN_STORED);
	client_set(&rpc->client, key, value);
	return true;
}

bool settings_name_session(struct rpc *rpc, const char *name, struct buf *error)
{
	return store(rpc, "name", name, error);
}

void do_set_steering_mode(struct rpc *rpc, struct rpc_call *call)
{
	settings_choose(rpc, SET_STEERING_MODE, argument(call, "mode"), &call->error);
}

void do_set_follow_up_mode(struct rpc *rpc, struct rpc_call *call)
{
	settings_choose(rpc, SET_FOLLOW_UP_MODE, argument(call, "mode"), &call->error);
}

static void set_switch(struct rpc *rpc, struct rpc_call *call, enum setting_id id,
		       const char *forbidder)
{
	bool enabled = json_get_flag(call->command, "enabled");

	if (enabled && forbidder)
		buf_printf(&call->error, "pi-rpc was started with %s", forbidder);
	else
		settings_choose(rpc, id, enabled ? "on" : "off", &call->error);
}

void do_set_auto_compaction(struct rpc *rpc, struct rpc_call *call)
{
	bool is_forbidden = settings_is(&rpc->settings, SET_AUTO_COMPACT, "off") &&
			    !strcmp(settings_origin(&rpc->settings, SET_AUTO_COMPACT), ORIGIN_FLAG);

	set_switch(rpc, call, SET_AUTO_COMPACT, is_forbidden ? "--no-compact" : NULL);
}

void do_set_auto_retry(struct rpc *rpc, struct rpc_call *call)
{
	set_switch(rpc, call, SET_AUTO_RETRY,
		   settings_integer(&rpc->settings, SET_MAX_RETRIES) ? NULL : "--max-retries 0");
}

void do_set_session_name(struct rpc *rpc, struct rpc_call *call)
{
	const char *name = argument(call, "name");

	if (settings_name_session(rpc, name, &call->error))
		sink_add_json_new(&rpc->out, json_pack("{ss ss}", "type", "session_info_changed",
						       "name", name));
}
