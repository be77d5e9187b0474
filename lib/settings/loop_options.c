#include "settings/loop_options.h"

#define AT(field) offsetof(struct session_options, field)

const struct option session_option_table[] = {
	{ "session", 's', OPTION_TEXT, AT(session), "NAME|FILE",
	  "the session, created if missing" },
	{ "continue", 'c', OPTION_FLAG, AT(continue_latest), NULL,
	  "take this directory's latest session" },
	{ "no-session", 0, OPTION_FLAG, AT(no_session), NULL, "keep no session after exit" },
	{ 0 },
};

#undef AT
#define AT(field) offsetof(struct setting_options, field)

const struct option setting_option_table[] = {
	{ "system-prompt", 0, OPTION_TEXT, AT(system_prompt), "TEXT|FILE",
	  "replace the default system prompt" },
	{ "tools", 't', OPTION_TEXT, AT(tools), "LIST", "offer only these tools, as in read,grep" },
	{ "no-tools", 0, OPTION_FLAG, AT(no_tools), NULL, "offer no tools" },
	{ "steering-mode", 0, OPTION_CHOICE, AT(steering_mode), QUEUE_MODES,
	  "how many steering messages a turn takes" },
	{ "follow-up-mode", 0, OPTION_CHOICE, AT(follow_up_mode), QUEUE_MODES,
	  "how many follow-ups a turn takes" },
	{ 0 },
};

#undef AT
#define AT(field) offsetof(struct loop_options, field)

const struct option loop_option_table[] = {
	{ "append-system-prompt", 0, OPTION_LIST, AT(appended_prompts), "TEXT|FILE",
	  "add to the system prompt (repeatable)" },
	{ "no-context-files", 0, OPTION_FLAG, AT(no_context_files), NULL, "do not read AGENTS.md" },
	{ "tool-dir", 0, OPTION_LIST, AT(tool_dirs), "DIR", "find more tools here (repeatable)" },
	{ "tool-execution", 0, OPTION_CHOICE, AT(tool_execution), "parallel|sequential",
	  "how the calls of one turn run" },
	{ "max-retries", 0, OPTION_COUNT, AT(max_retries), "N",
	  "retries of a transient error (3)" },
	{ "retry-delay", 0, OPTION_COUNT, AT(retry_delay_ms), "MS",
	  "the first wait, which then doubles (2000)" },
	{ "context-window", 0, OPTION_COUNT, AT(context_window), "TOKENS",
	  "the model's window, for compaction" },
	{ "no-compact", 0, OPTION_FLAG, AT(no_compact), NULL, "never summarise old messages" },
	{ "llm-cmd", 0, OPTION_TEXT, AT(llm_cmd), "COMMAND", "replace pi-llm" },
	{ "tool-cmd", 0, OPTION_LIST, AT(tool_cmds), "COMMAND", "replace pi-tool (repeatable)" },
	{ "queue-cmd", 0, OPTION_TEXT, AT(queue_cmd), "COMMAND", "replace pi-queue" },
	{ "compact-cmd", 0, OPTION_TEXT, AT(compact_cmd), "COMMAND", "replace pi-compact" },
	{ "before-tool", 0, OPTION_HOOK, AT(before_tool), "COMMAND", "may block each tool call" },
	{ "after-tool", 0, OPTION_HOOK, AT(after_tool), "COMMAND", "may change each tool result" },
	{ "stop-after-turn", 0, OPTION_HOOK, AT(stop_after_turn), "COMMAND",
	  "may end the run after each turn" },
	{ "transform-context", 0, OPTION_HOOK, AT(transform_context), "COMMAND",
	  "filters the transcript for each request" },
	{ "convert-to-llm", 0, OPTION_HOOK, AT(convert_to_llm), "COMMAND",
	  "turns custom roles into model messages" },
	{ "listen", 0, OPTION_LIST, AT(listeners), "COMMAND", "reads every event (repeatable)" },
	{ "listen-sync", 0, OPTION_LIST, AT(sync_listeners), "COMMAND",
	  "reads and answers every event (repeatable)" },
	{ 0 },
};
