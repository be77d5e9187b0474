/* Every setting of an agent, a row each. The rows are the flags of pi-loop and its front ends, the
 * keys of `pi-ctl set`, the fields of `pi-ctl state`, and what --help and the completions show. */
#ifndef PI_SETTINGS_TABLE_H
#define PI_SETTINGS_TABLE_H

#include "base/options.h"

#define THINKING_LEVELS "off|minimal|low|medium|high|xhigh|max"
#define QUEUE_MODES "one-at-a-time|all"
#define SWITCH_POSITIONS "on|off"

/* To add a setting, name it here and give it a row in table.c. --help keeps this order. */
enum setting_id {
	SET_MODEL,
	SET_THINKING,

	SET_API,
	SET_BASE_URL,
	SET_TRANSPORT,
	SET_MAX_TOKENS,
	SET_TEMPERATURE,
	SET_HEADER,
	SET_CONNECT_TIMEOUT,
	SET_IDLE_TIMEOUT,
	SET_API_KEY_CMD,
	SET_ON_PAYLOAD,
	SET_ON_RESPONSE,

	SET_PROFILE,
	SET_NO_PROFILE,
	SET_DIRECTORY,
	SET_MAX_TURNS,
	SET_MAX_TIME,
	SET_MAX_COST,
	SET_SCHEMA,
	SET_TOOLS,
	SET_NO_TOOLS,
	SET_TOOL_DIR,
	SET_TOOL_EXECUTION,
	SET_SYSTEM_PROMPT,
	SET_APPEND_SYSTEM_PROMPT,
	SET_NO_CONTEXT_FILES,
	SET_NO_SKILLS,
	SET_NO_PROMPT_TEMPLATES,
	SET_BARE,
	SET_MCP,
	SET_NO_MCP,
	SET_STEERING_MODE,
	SET_FOLLOW_UP_MODE,
	SET_AUTO_COMPACT,
	SET_NO_COMPACT,
	SET_CONTEXT_WINDOW,
	SET_AUTO_RETRY,
	SET_MAX_RETRIES,
	SET_RETRY_DELAY,
	SET_NAME,

	SET_GATE,
	SET_SANDBOX,
	SET_SANDBOX_ALLOW,
	SET_CHECKPOINT,
	SET_PROFILE_FILE,

	SET_LLM_CMD,
	SET_TOOL_CMD,
	SET_QUEUE_CMD,
	SET_COMPACT_CMD,
	SET_PROMPT_CMD,
	SET_BEFORE_TOOL,
	SET_AFTER_TOOL,
	SET_STOP_AFTER_TURN,
	SET_TRANSFORM_CONTEXT,
	SET_CONVERT_TO_LLM,
	SET_LISTEN,
	SET_LISTEN_SYNC,

	SETTING_COUNT
};

#define FOR_EACH_SETTING(id) for (enum setting_id(id) = 0; (id) < SETTING_COUNT; (id)++)

enum setting_trait {
	/* Each setting that is a flag has one of these four. */
	SETTING_MODEL = 1 << 0,    /* travels in each request */
	SETTING_PROVIDER = 1 << 1, /* is passed on to pi-llm */
	SETTING_AGENT = 1 << 2,
	SETTING_STAGE = 1 << 3, /* is a command */
	SETTING_FLAG = SETTING_MODEL | SETTING_PROVIDER | SETTING_AGENT | SETTING_STAGE,

	SETTING_LIVE = 1 << 4,         /* `pi-ctl set` can change it, even during a run */
	SETTING_TEXT_OR_FILE = 1 << 5, /* a file is read at once, since it may be a pipe */
	SETTING_PATH = 1 << 6,    /* is made absolute, so that it means the same in any directory */
	SETTING_SUMMARY = 1 << 7, /* is a flag of pi-compact too */
	SETTING_PROMPT = 1 << 8,  /* is a flag of pi-prompt too */
	SETTING_GUARD = 1 << 9,   /* a run that lacks it says so, if the last run had it */
	SETTING_GRANT = 1 << 10,  /* may be read:PATH or write:PATH, whose path is made absolute */
	SETTING_PROTECTED =
		1 << 11, /* may name a file that shapes later runs, so guards protect it */
};

struct setting {
	const char *name;
	char letter;
	enum option_kind kind;
	const char *value, *help; /* as in struct option */
	unsigned traits;
	const char *fallback;  /* optional: its value when nobody gives one */
	const char *state_key; /* optional: its name in `pi-ctl state` */
	const char *pi_key;    /* optional: its name in pi's settings.json */
	struct {
		enum setting_id id;
		const char *value;
	} means; /* optional: this flag is short for another setting's value */
};

extern const struct setting setting_table[SETTING_COUNT];

/* False if no setting has this name. */
bool setting_find(const char *name, enum setting_id *found);
/* Whether the setting has at least one of `traits`. */
bool setting_has(enum setting_id id, unsigned traits);

#endif
