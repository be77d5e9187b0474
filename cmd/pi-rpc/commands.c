#include "commands.h"

enum shape {
	PROSE, /* any string */
	WORD,  /* a string that can be a program's argument: not empty, and without NUL */
	CHOICE,
	FLAG,
	LIST,
};

struct parameter {
	const char *name;
	enum shape shape;
	enum { REQUIRED, OPTIONAL } need;
	const char *choices;
};

#define MESSAGE                                                                                    \
	{ "message", PROSE, REQUIRED, NULL },                                                      \
	{                                                                                          \
		"images", LIST, OPTIONAL, NULL                                                     \
	}

static const struct command {
	const char *name;
	command_handler *handle;
	struct parameter parameters[3];
} commands[] = {
	{ "prompt",
	  do_prompt,
	  { MESSAGE, { "streamingBehavior", CHOICE, OPTIONAL, "steer|followUp" } } },
	{ "steer", do_steer, { MESSAGE } },
	{ "follow_up", do_follow_up, { MESSAGE } },
	{ "clear_queue", do_clear_queue, { { 0 } } },
	{ "abort", do_abort, { { 0 } } },
	{ "abort_retry", do_abort_retry, { { 0 } } },
	{ "compact", do_compact, { { "customInstructions", PROSE, OPTIONAL, NULL } } },
	{ "get_pending_calls", do_get_pending_calls, { { 0 } } },
	{ "approve", do_approve, { { "toolCallId", WORD, OPTIONAL, NULL } } },
	{ "deny",
	  do_deny,
	  { { "toolCallId", WORD, OPTIONAL, NULL }, { "reason", WORD, OPTIONAL, NULL } } },
	{ "diff", do_checkpoint, { { 0 } } },
	{ "undo", do_checkpoint, { { 0 } } },
	{ "redo", do_checkpoint, { { 0 } } },
	{ "bash",
	  do_bash,
	  { { "command", PROSE, REQUIRED, NULL },
	    { "excludeFromContext", FLAG, OPTIONAL, NULL } } },
	{ "abort_bash", do_abort_bash, { { 0 } } },

	{ "get_available_models", do_get_available_models, { { 0 } } },
	{ "set_model",
	  do_set_model,
	  { { "provider", WORD, REQUIRED, NULL }, { "modelId", WORD, REQUIRED, NULL } } },
	{ "cycle_model", do_cycle_model, { { 0 } } },
	{ "get_available_thinking_levels", do_get_available_thinking_levels, { { 0 } } },
	{ "set_thinking_level",
	  do_set_thinking_level,
	  { { "level", CHOICE, REQUIRED, THINKING_LEVELS } } },
	{ "cycle_thinking_level", do_cycle_thinking_level, { { 0 } } },

	{ "get_state", do_get_state, { { 0 } } },
	{ "get_session_stats", do_get_session_stats, { { 0 } } },
	{ "get_commands", do_get_commands, { { 0 } } },
	{ "get_messages", do_get_messages, { { 0 } } },
	{ "get_fork_messages", do_get_fork_messages, { { 0 } } },
	{ "get_last_assistant_text", do_get_last_assistant_text, { { 0 } } },
	{ "get_entries", do_get_entries, { { "since", WORD, OPTIONAL, NULL } } },
	{ "export_html", do_export_html, { { "outputPath", WORD, OPTIONAL, NULL } } },
	{ "get_tree", do_get_tree, { { 0 } } },

	{ "set_steering_mode",
	  do_set_steering_mode,
	  { { "mode", CHOICE, REQUIRED, QUEUE_MODES } } },
	{ "set_follow_up_mode",
	  do_set_follow_up_mode,
	  { { "mode", CHOICE, REQUIRED, QUEUE_MODES } } },
	{ "set_auto_compaction", do_set_auto_compaction, { { "enabled", FLAG, REQUIRED, NULL } } },
	{ "set_auto_retry", do_set_auto_retry, { { "enabled", FLAG, REQUIRED, NULL } } },
	{ "set_session_name", do_set_session_name, { { "name", WORD, REQUIRED, NULL } } },

	{ "new_session", do_new_session, { { 0 } } },
	{ "switch_session", do_switch_session, { { "sessionPath", WORD, REQUIRED, NULL } } },
	{ "fork", do_fork, { { "entryId", WORD, REQUIRED, NULL } } },
	{ "clone", do_clone, { { 0 } } },
};

/* What the value should have been, or NULL if it is. */
static const char *misfit(const struct parameter *parameter, const json_t *value)
{
	struct span text = json_span(value);
	bool is_word = text.len && strlen(text.data) == text.len;

	switch (parameter->shape) {
	case PROSE:
		return text.data ? NULL : "a string";
	case WORD:
		return is_word ? NULL : "a string that is not empty and has no NUL";
	case CHOICE:
		return is_word && is_one_of(text.data, parameter->choices) ? NULL
									   : parameter->choices;
	case FLAG:
		return json_is_boolean(value) ? NULL : "true or false";
	default:
		return json_is_array(value) ? NULL : "an array";
	}
}

static void check_and_handle(struct rpc *rpc, const struct command *command, struct rpc_call *call)
{
	for (size_t i = 0; i < COUNT_OF(command->parameters) && command->parameters[i].name; i++) {
		const struct parameter *parameter = &command->parameters[i];
		const json_t *value = json_object_get(call->command, parameter->name);
		const char *wanted = misfit(parameter, value);

		if (wanted && !(parameter->need == OPTIONAL && (!value || json_is_null(value)))) {
			buf_printf(&call->error, "\"%s\" must be %s", parameter->name, wanted);
			return;
		}
	}
	/* A profile that can't be used refuses runs, but not the move to another session. */
	front_refresh(&rpc->front, NULL);
	command->handle(rpc, call);
}

static void dispatch(struct rpc *rpc, struct rpc_call *call)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (json_member_is(call->command, "type", commands[i].name)) {
			check_and_handle(rpc, &commands[i], call);
			return;
		}
	}
	buf_printf(&call->error, "Unknown command: %.100s", argument(call, "type"));
}

void commands_take(void *rpc, json_t *command, const char *fault)
{
	if (json_member_is(command, "type", "extension_ui_response")) {
		run_take_answer(rpc, command); /* an answer gets no response */
		return;
	}
	struct rpc_call call = { .command = json_incref(command) };
	if (argument(&call, "type"))
		dispatch(rpc, &call);
	else
		buf_printf(&call.error, "Failed to parse command: %s",
			   fault ? fault : "expected an object with a \"type\"");
	rpc_respond(&call);
}
