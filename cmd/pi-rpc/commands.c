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
	bool optional;
	const char *choices;
};

#define REQUIRED(field, its_shape)                                                                 \
	{                                                                                          \
		.name = (field), .shape = (its_shape)                                              \
	}
#define OPTIONAL(field, its_shape)                                                                 \
	{                                                                                          \
		.name = (field), .shape = (its_shape), .optional = true                            \
	}
#define ONE_OF(field, words)                                                                       \
	{                                                                                          \
		.name = (field), .shape = CHOICE, .choices = (words)                               \
	}
#define MESSAGE REQUIRED("message", PROSE), OPTIONAL("images", LIST)
#define NONE                                                                                       \
	{                                                                                          \
		0                                                                                  \
	}

static const struct command {
	const char *name;
	command_handler *handle;
	struct parameter parameters[3];
} commands[] = {
	{ "prompt",
	  do_prompt,
	  { MESSAGE, { "streamingBehavior", CHOICE, true, "steer|followUp" } } },
	{ "steer", do_steer, { MESSAGE } },
	{ "follow_up", do_follow_up, { MESSAGE } },
	{ "clear_queue", do_clear_queue, { NONE } },
	{ "abort", do_abort, { NONE } },
	{ "abort_retry", do_abort_retry, { NONE } },
	{ "compact", do_compact, { OPTIONAL("customInstructions", PROSE) } },
	{ "get_pending_calls", do_get_pending_calls, { NONE } },
	{ "approve", do_approve, { OPTIONAL("toolCallId", WORD) } },
	{ "deny", do_deny, { OPTIONAL("toolCallId", WORD), OPTIONAL("reason", WORD) } },
	{ "diff", do_checkpoint, { NONE } },
	{ "undo", do_checkpoint, { NONE } },
	{ "redo", do_checkpoint, { NONE } },
	{ "bash", do_bash, { REQUIRED("command", PROSE), OPTIONAL("excludeFromContext", FLAG) } },
	{ "abort_bash", do_abort_bash, { NONE } },

	{ "get_available_models", do_get_available_models, { NONE } },
	{ "set_model", do_set_model, { REQUIRED("provider", WORD), REQUIRED("modelId", WORD) } },
	{ "cycle_model", do_cycle_model, { NONE } },
	{ "get_available_thinking_levels", do_get_available_thinking_levels, { NONE } },
	{ "set_thinking_level", do_set_thinking_level, { ONE_OF("level", THINKING_LEVELS) } },
	{ "cycle_thinking_level", do_cycle_thinking_level, { NONE } },

	{ "get_state", do_get_state, { NONE } },
	{ "get_session_stats", do_get_session_stats, { NONE } },
	{ "get_commands", do_get_commands, { NONE } },
	{ "get_messages", do_get_messages, { NONE } },
	{ "get_fork_messages", do_get_fork_messages, { NONE } },
	{ "get_last_assistant_text", do_get_last_assistant_text, { NONE } },
	{ "get_entries", do_get_entries, { OPTIONAL("since", WORD) } },
	{ "export_html", do_export_html, { OPTIONAL("outputPath", WORD) } },
	{ "get_tree", do_get_tree, { NONE } },

	{ "set_steering_mode", do_set_steering_mode, { ONE_OF("mode", QUEUE_MODES) } },
	{ "set_follow_up_mode", do_set_follow_up_mode, { ONE_OF("mode", QUEUE_MODES) } },
	{ "set_auto_compaction", do_set_auto_compaction, { REQUIRED("enabled", FLAG) } },
	{ "set_auto_retry", do_set_auto_retry, { REQUIRED("enabled", FLAG) } },
	{ "set_session_name", do_set_session_name, { REQUIRED("name", WORD) } },

	{ "new_session", do_new_session, { NONE } },
	{ "switch_session", do_switch_session, { REQUIRED("sessionPath", WORD) } },
	{ "fork", do_fork, { REQUIRED("entryId", WORD) } },
	{ "clone", do_clone, { NONE } },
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

		if (wanted && !(parameter->optional && (!value || json_is_null(value)))) {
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

void commands_take(struct rpc *rpc, struct span line)
{
	json_error_t why;

	if (!span_trim(line).len)
		return;
	struct rpc_call call = { .command = json_parse(line, &why) };
	if (!argument(&call, "type"))
		buf_printf(&call.error, "Failed to parse command: %s",
			   call.command ? "expected an object with a \"type\"" : why.text);
	else if (json_member_is(call.command, "type", "extension_ui_response"))
		call.deferred = true; /* itself an answer, so it gets none */
	else
		dispatch(rpc, &call);
	rpc_respond(rpc, &call);
}
