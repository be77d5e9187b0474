/* The table of settings, which rows.h fills. Its rows are the flags of pi-loop and its front ends,
 * the keys of `pi-ctl set`, the fields of `pi-ctl state`, and what --help and the completions show.
 */
#ifndef PI_SETTINGS_TABLE_H
#define PI_SETTINGS_TABLE_H

#include "base/options.h"

#define THINKING_LEVELS "off|minimal|low|medium|high|xhigh|max"
#define QUEUE_MODES "one-at-a-time|all"
#define SWITCH_POSITIONS "on|off"

enum setting_id {
#define SETTING(id, ...) id
#include "settings/rows.h"
#undef SETTING
	SETTING_COUNT
};

#define FOR_EACH_SETTING(id) for (enum setting_id(id) = 0; (id) < SETTING_COUNT; (id)++)

enum setting_trait {
	/* Each setting that is a flag has one of these, which also gives its heading in --help. */
	SETTING_MODEL = 1 << 0,    /* travels in each request */
	SETTING_PROVIDER = 1 << 1, /* is passed on to pi-llm */
	UNDER_PLACE = 1 << 2,
	UNDER_INSTRUCTIONS = 1 << 3,
	UNDER_TOOLS = 1 << 4,
	UNDER_GUARDS = 1 << 5,
	UNDER_BUDGETS = 1 << 6,
	UNDER_QUEUES = 1 << 7,
	UNDER_RECOVERY = 1 << 8,
	UNDER_STAGES = 1 << 9,
	SETTING_FLAG = (1 << 10) - 1, /* any of those */

	SETTING_LIVE = 1 << 10,         /* `pi-ctl set` can change it, even during a run */
	SETTING_TEXT_OR_FILE = 1 << 11, /* a value that names a file stands for that file's text */
	SETTING_PATH = 1 << 12, /* is made absolute, so that it means the same in any directory */
	SETTING_SUMMARY = 1 << 13,    /* is a flag of pi-compact too */
	SETTING_PROMPT = 1 << 14,     /* is a flag of pi-prompt too */
	SETTING_GUARD = 1 << 15,      /* a run that lacks it says so, if the last run had it */
	SETTING_PROTECTED = 1 << 16,  /* may name a file that shapes later runs */
	SETTING_KEPT = 1 << 17,       /* the session stores it, if a flag gives it */
	SETTING_FOR_PROMPT = 1 << 18, /* is stored until the prompt's task is done */
	SETTING_NONE = 1 << 19,       /* the value "none" drops it */
	SETTING_INTERNAL = 1 << 20,   /* has no flag */
};

struct setting {
	const char *flag, *name; /* "--model" and "model" */
	char letter;
	enum option_kind kind;
	const char *value, *help; /* as in struct option */
	unsigned traits;
	const char *fallback;       /* optional: its value when nobody gives one */
	const char *state_key;      /* optional: its name in `pi-ctl state` */
	const char *pi_key;         /* optional: its name in pi's settings.json */
	enum setting_id dropped_by; /* optional: the flag that drops its earlier values */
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
bool setting_is_command(enum setting_id id);
/* Whether it is a flag such as --no-gate. */
bool setting_is_dropper(enum setting_id id);

#endif
