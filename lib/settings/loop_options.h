/* The options of pi-loop that its front ends accept and pass on. */
#ifndef PI_LOOP_OPTIONS_H
#define PI_LOOP_OPTIONS_H

#include "base/options.h"

#define QUEUE_MODES "one-at-a-time|all"

struct session_options {
	const char *session;
	bool continue_latest, no_session;
};

/* What pi-ctl set can change too, beside the model. A flag outweighs what was set. */
struct setting_options {
	const char *system_prompt, *tools, *steering_mode, *follow_up_mode;
	bool no_tools;
};

struct loop_options {
	struct list appended_prompts, tool_dirs;
	bool no_context_files, no_compact;
	const char *tool_execution;
	long max_retries, retry_delay_ms, context_window;

	const char *llm_cmd, *queue_cmd, *compact_cmd;
	const char *before_tool, *after_tool, *stop_after_turn, *transform_context, *convert_to_llm;
	struct list tool_cmds, listeners, sync_listeners;
};

#define LOOP_OPTIONS_DEFAULTS                                                                      \
	{                                                                                          \
		.tool_execution = "parallel", .max_retries = 3, .retry_delay_ms = 2000             \
	}

extern const struct option session_option_table[];
extern const struct option setting_option_table[];
extern const struct option loop_option_table[];

#endif
