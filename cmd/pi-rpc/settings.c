#include "settings.h"

#include "commands.h"

static const char *const option_names[] = { "--model", "--thinking", "--steering-mode",
					    "--follow-up-mode" };
static const char *const stored_keys[] = { "auto-compact", "auto-retry" };

static bool store(struct rpc *rpc, const char *key, const char *value, struct buf *error)
{
	return rpc_tell_session(rpc, WORDS("pi-ctl", "set", "--", key, value), NULL, error);
}

bool settings_choose(struct rpc *rpc, const char *key, const char *value, struct buf *error)
{
	return store(rpc, key, value, error) &&
	       json_object_set_new(rpc->choices, key, json_text(span_of(value))) == 0;
}

void settings_add_options(const struct rpc *rpc, struct list *argv)
{
	for (size_t i = 0; i < COUNT_OF(option_names); i++) {
		const char *key = option_names[i] + strlen("--");
		const char *value = json_get_string(rpc->choices, key, NULL);

		if (value)
			list_add_words(argv, WORDS(option_names[i], value));
	}
}

void settings_carry_over(struct rpc *rpc, struct buf *error)
{
	for (size_t i = 0; i < COUNT_OF(stored_keys); i++) {
		const char *value = json_get_string(rpc->choices, stored_keys[i], NULL);
		if (value && !store(rpc, stored_keys[i], value, error))
			return;
	}
}

bool settings_name_session(struct rpc *rpc, const char *name, struct buf *error)
{
	return store(rpc, "name", name, error);
}

void do_set_steering_mode(struct rpc *rpc, struct rpc_call *call)
{
	settings_choose(rpc, "steering-mode", argument(call, "mode"), &call->error);
}

void do_set_follow_up_mode(struct rpc *rpc, struct rpc_call *call)
{
	settings_choose(rpc, "follow-up-mode", argument(call, "mode"), &call->error);
}

static void set_switch(struct rpc *rpc, struct rpc_call *call, const char *key,
		       const char *forbidder)
{
	bool enabled = json_get_flag(call->command, "enabled");

	if (enabled && forbidder)
		buf_printf(&call->error, "pi-rpc was started with %s", forbidder);
	else
		settings_choose(rpc, key, enabled ? "on" : "off", &call->error);
}

void do_set_auto_compaction(struct rpc *rpc, struct rpc_call *call)
{
	set_switch(rpc, call, "auto-compact", rpc->loop.no_compact ? "--no-compact" : NULL);
}

void do_set_auto_retry(struct rpc *rpc, struct rpc_call *call)
{
	set_switch(rpc, call, "auto-retry", rpc->loop.max_retries ? NULL : "--max-retries 0");
}

void do_set_session_name(struct rpc *rpc, struct rpc_call *call)
{
	const char *name = argument(call, "name");

	if (settings_name_session(rpc, name, &call->error))
		sink_add_json_new(&rpc->out, json_pack("{ss ss}", "type", "session_info_changed",
						       "name", name));
}
