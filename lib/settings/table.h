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
		1 << 11,        /* may name a file that shapes later runs, so guards protect it */
	SETTING_KEPT = 1 << 12, /* the session stores it, if a flag gives it */
	SETTING_FOR_PROMPT = 1 << 13,   /* is stored until the prompt's task is done */
	SETTING_NONE = 1 << 14,         /* the value "none" drops it */
	SETTING_NAME_OR_PATH = 1 << 15, /* is made absolute if it has a slash or a dot */
	SETTING_INTERNAL = 1 << 16,     /* has no flag */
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
