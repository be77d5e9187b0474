/* The values that settings were given, and by whom. A later value outweighs an earlier one, or adds
 * to it if the setting is repeatable. */
#ifndef PI_SETTINGS_H
#define PI_SETTINGS_H

#include "settings/table.h"
#include "json/json.h"

#define ORIGIN_FLAG "the command line"
#define ORIGIN_PI "settings.json"
#define ORIGIN_SESSION "the session"
#define ORIGIN_KEPT "the flags of an earlier run"
#define ORIGIN_PAUSED "the flags of the run that waited for approval"
#define ORIGIN_STORED "pi-ctl set"

/* Starts as { 0 }. */
struct settings {
	json_t *given[SETTING_COUNT]; /* arrays of {value, origin}; merged settings share values */
	bool reads_pipes_later;       /* a pipe for TEXT|FILE is left to settings_read_pipes() */
};

/* For options_parse(): the flags of the settings that have one of `traits`. */
struct option_set settings_flags(struct settings *settings, const char *title, unsigned traits);
/* The sets of an agent's command line: all of the flags. */
#define SETTINGS_ALL_FLAGS(settings)                                                               \
	settings_flags(settings, "Profile and directory", UNDER_PLACE),                            \
		settings_flags(settings, "Model", SETTING_MODEL | SETTING_PROVIDER),               \
		settings_flags(settings, "Instructions", UNDER_INSTRUCTIONS),                      \
		settings_flags(settings, "Tools", UNDER_TOOLS),                                    \
		settings_flags(settings, "Guards", UNDER_GUARDS),                                  \
		settings_flags(settings, "Budgets, and when the work is done", UNDER_BUDGETS),     \
		settings_flags(settings, "Queued messages", UNDER_QUEUES),                         \
		settings_flags(settings, "Summaries and retries", UNDER_RECOVERY),                 \
		settings_flags(settings, "Stages and hooks", UNDER_STAGES)

/* Takes a value as a person typed it, or NULL for a flag. Returns false after appending what is
 * wrong with it to *error. profile_folder is NULL unless a profile gave it. */
bool settings_parse(struct settings *settings, enum setting_id id, const char *typed,
		    const char *origin, const char *profile_folder, struct buf *error);
/* Gives the values that name a pipe their text. Each pipe is read once. */
bool settings_read_pipes(struct settings *settings, struct buf *error);
/* Takes a value that is known to be good; NULL forgets all of the setting's values. */
void settings_put(struct settings *settings, enum setting_id id, const char *value,
		  const char *origin);
/* Takes what `pi-ctl set` stored. Only live settings count, so that file can run no command. */
void settings_put_stored(struct settings *settings, const json_t *stored);
/* Gives the settings that have no value yet those of pi's settings.json. */
void settings_fill_from_pi(struct settings *settings, json_t *pi_settings);
void settings_merge(struct settings *settings, const struct settings *stronger);
/* The same, after dropping what `stronger` drops. A guard that both have is kept once. */
void settings_overlay(struct settings *settings, const struct settings *stronger);
/* Whether these settings drop the earlier values of one, as --no-gate and `--pool none` do. */
bool settings_drop(const struct settings *settings, enum setting_id id);
/* Gives a setting the values that it has in `source`, which may be none. */
void settings_copy(struct settings *settings, const struct settings *source, enum setting_id id);
/* Takes the live settings of `fresh`. False, with nothing changed, if any others differ. */
bool settings_update_live(struct settings *settings, const struct settings *fresh);
/* Makes the files that commands from `origin` name, as in `sh ./check`, mean those in `folder`. */
void settings_anchor_commands(struct settings *settings, const char *origin, const char *folder);
void settings_release(struct settings *settings);

/* How many values the setting has. Strings are borrowed from the settings. */
size_t settings_count(const struct settings *settings, enum setting_id id);
const char *settings_text_at(const struct settings *settings, enum setting_id id, size_t index);
/* The value in force: the last, else the table's fallback, else NULL or 0. */
const char *settings_text(const struct settings *settings, enum setting_id id);
double settings_real(const struct settings *settings, enum setting_id id);
int64_t settings_integer(const struct settings *settings, enum setting_id id);
bool settings_is(const struct settings *settings, enum setting_id id, const char *value);
/* Whether any of its values is this one. */
bool settings_include(const struct settings *settings, enum setting_id id, const char *value);
/* Who gave the value in force, or "". */
const char *settings_origin(const struct settings *settings, enum setting_id id);
const char *settings_origin_at(const struct settings *settings, enum setting_id id, size_t index);
/* Adds to an error where the setting was given, unless by a flag. Of a list, that is the value
 * which the error quotes. */
void settings_blame(const struct settings *settings, enum setting_id id, struct buf *error);
/* What to type, in any directory, to get that value again. */
const char *settings_typed_at(const struct settings *settings, enum setting_id id, size_t index);

/* Adds, as flags for another program, the settings that have one of `traits`. The words last as
 * long as the values do. */
void settings_add_flags(const struct settings *settings, unsigned traits, struct list *words);
/* The same as a new {NAME: [VALUE...]}. A value that is not UTF-8 becomes null. */
json_t *settings_to_json(const struct settings *settings, unsigned traits);
/* Takes such an object, and skips what is null or no longer good. */
void settings_read_json(struct settings *settings, const json_t *object, unsigned traits,
			const char *origin);
/* Adds `lead` and a path, as one word that the list owns, for each file that the settings with one
 * of `traits` name or were read from. Links are left unresolved. */
void settings_add_files(const struct settings *settings, unsigned traits, const char *lead,
			struct list *words);
/* Sets the fields of a `pi-ctl state` record that settings decide. */
void settings_show(const struct settings *settings, json_t *state);
/* A new array of the names in a value such as "read, grep". */
json_t *settings_split_names(const char *names);

#endif
