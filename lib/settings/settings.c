#include "settings/settings.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/text_file.h"
#include "pi/settings_file.h"
#include "proc/stage.h"
#include "settings/anchor.h"

static struct option option_of(const struct setting *setting)
{
	return (struct option){ setting->name,  setting->letter, setting->kind, 0,
				setting->value, setting->help };
}

static void take_flag(void *settings, const struct option *option, const char *value)
{
	struct buf error = { 0 };
	enum setting_id id;

	if (setting_find(option->name, &id) &&
	    !settings_parse(settings, id, value, ORIGIN_FLAG, NULL, &error))
		die(EXIT_USAGE, "%s", error.data);
}

struct option_set settings_flags(struct settings *settings, const char *title, unsigned traits)
{
	/* A command line has each flag once, and each of its sets ends in an empty row. */
	static struct option rows[128], *unused = rows;
	struct option_set set = { title, unused, settings, take_flag };

	FOR_EACH_SETTING (id)
		if (setting_has(id, traits))
			*unused++ = option_of(&setting_table[id]);
	unused++;
	return set;
}

static json_t *last_value(const struct settings *settings, enum setting_id id)
{
	return json_array_get(settings->given[id], settings_count(settings, id) - 1);
}

static void forget(struct settings *settings, enum setting_id id)
{
	json_decref(settings->given[id]);
	settings->given[id] = NULL;
}

static void add_new(struct settings *settings, enum setting_id id, json_t *value)
{
	enum option_kind kind = setting_table[id].kind;

	if (kind != OPTION_LIST && kind != OPTION_HOOK)
		forget(settings, id);
	if (!settings->given[id])
		settings->given[id] = json_array();
	json_array_append_new(settings->given[id], value);
}

static void add_values(struct settings *settings, const struct settings *source, enum setting_id id)
{
	for (size_t i = 0; i < settings_count(source, id); i++)
		add_new(settings, id, json_incref(json_array_get(source->given[id], i)));
}

/* Unchecked, because a path or a command need not be UTF-8. */
void settings_put(struct settings *settings, enum setting_id id, const char *value,
		  const char *origin)
{
	if (!value)
		forget(settings, id);
	else
		add_new(settings, id,
			json_pack("{s:o, s:o}", "value", json_string_nocheck(value), "origin",
				  json_text(span_of(origin))));
}

/* A file that can be read again is passed on by name, as its text may not fit in an argument. Its
 * stamp makes the value differ once the file does. */
static void note_file(json_t *value, const char *named)
{
	char *path = realpath(named, NULL);
	struct stat status;

	if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
		json_object_update_new(value, json_pack("{s:o, s:o, s:I}", "typed",
							json_string_nocheck(path), "file",
							json_string_nocheck(named), "stamp",
							(json_int_t)file_stamp(&status)));
	free(path);
}

/* Moves the marker of a resident stage from *command to *out. */
static void pass_marker(const char **command, struct buf *out)
{
	if (!span_starts_with(span_of(*command), STAGE_RESIDENT))
		return;
	buf_add_text(out, STAGE_RESIDENT);
	*command += strlen(STAGE_RESIDENT);
}

/* A copy of a command from a profile, with the profile's folder where stage_init() finds it. */
static char *with_profile_folder(const char *command, const char *folder)
{
	struct buf text = { 0 };

	pass_marker(&command, &text);
	buf_printf(&text, STAGE_PROFILE "%s\n%s", folder, command);
	return text.data;
}

/* A copy of a value in which any path is absolute. */
static char *with_absolute_path(enum setting_id id, const char *typed, const char *folder)
{
	struct span text = span_of(typed);
	bool is_grant = id == SET_SANDBOX_ALLOW &&
			(span_starts_with(text, "read:") || span_starts_with(text, "write:"));
	int tag_len = is_grant ? (int)strcspn(typed, ":") + 1 : 0;
	char *path = dirs_absolute_in(folder, typed + tag_len);
	bool is_builtin = id == SET_GATE && span_starts_with(text, "builtin:");
	bool is_path = (is_grant && typed[tag_len]) ||
		       (setting_has(id, SETTING_PATH) && !is_builtin) ||
		       (id == SET_POOL && strpbrk(typed, "/."));
	char *value = is_path ? xformat("%.*s%s", tag_len, typed, path) : xstrdup(typed);

	free(path);
	return value;
}

static bool put_text_or_file(struct settings *settings, enum setting_id id, const char *typed,
			     const char *origin, const char *folder, struct buf *error)
{
	char *path = dirs_absolute_in(folder, typed);
	bool is_file = span_starts_with(span_of(typed), "~/") || text_file_is_meant(typed, path);
	const char *file = folder || *typed == '~' ? path : typed;
	struct stat status;
	bool is_later =
		settings->reads_pipes_later && stat(file, &status) == 0 && S_ISFIFO(status.st_mode);
	struct buf text = { 0 };
	bool is_good = !is_file || is_later || text_file_read(file, &text, error);

	if (is_good)
		settings_put(settings, id, is_file ? buf_text(&text) : typed, origin);
	if (is_later)
		json_object_set_new(last_value(settings, id), "pipe", json_string_nocheck(file));
	else if (is_good && is_file)
		note_file(last_value(settings, id), path);
	buf_release(&text);
	free(path);
	return is_good;
}

bool settings_read_pipes(struct settings *settings, struct buf *error)
{
	struct buf text = { 0 };
	bool is_read = true;

	FOR_EACH_SETTING (id) {
		for (size_t i = 0; is_read && i < settings_count(settings, id); i++) {
			json_t *value = json_array_get(settings->given[id], i);
			const char *pipe = json_get_string(value, "pipe", NULL);

			if (pipe && (is_read = text_file_read(pipe, &text, error))) {
				json_object_set_new(value, "value",
						    json_string_nocheck(buf_text(&text)));
				json_object_del(value, "pipe");
			}
			buf_release(&text);
		}
	}
	return is_read;
}

bool settings_parse(struct settings *settings, enum setting_id id, const char *typed,
		    const char *origin, const char *profile_folder, struct buf *error)
{
	const struct setting *setting = &setting_table[id];
	const struct option option = option_of(setting);

	if (setting_has(id, SETTING_NONE) && !strcmp(typed, "none")) {
		settings_put(settings, id, typed, origin);
		return true;
	}
	if (!options_check(&option, typed, error))
		return false;
	if (setting->means.value) {
		settings_put(settings, setting->means.id, setting->means.value, origin);
		json_object_set_new(last_value(settings, setting->means.id), "firm", json_true());
		return true;
	}
	/* --no-tools outweighs --tools, in either order. */
	const json_t *before = last_value(settings, id);
	if (json_get_flag(before, "firm") && json_member_is(before, "origin", origin))
		return true;
	if (setting_has(id, SETTING_TEXT_OR_FILE))
		return put_text_or_file(settings, id, typed, origin, profile_folder, error);

	char *value = profile_folder && setting_is_command(id)
			      ? with_profile_folder(typed, profile_folder)
			      : with_absolute_path(id, typed ? typed : "", profile_folder);
	settings_put(settings, id, value, origin);
	if (setting_is_command(id))
		json_object_set_new(last_value(settings, id), "typed", json_string_nocheck(typed));
	if (setting_has(id, SETTING_PATH) && *value == '/')
		note_file(last_value(settings, id), value);
	free(value);
	return true;
}

void settings_anchor_commands(struct settings *settings, const char *origin, const char *folder)
{
	FOR_EACH_SETTING (id) {
		/* A check such as --until is about the project, so its files are the project's. */
		if (!setting_is_command(id) || setting_has(id, SETTING_FOR_PROMPT))
			continue;
		for (size_t i = 0; i < settings_count(settings, id); i++) {
			const char *command = settings_text_at(settings, id, i);
			struct buf text = { 0 };

			pass_marker(&command, &text);
			if (strcmp(settings_origin_at(settings, id, i), origin) != 0 ||
			    span_starts_with(span_of(command), STAGE_PROFILE)) {
				buf_release(&text);
				continue;
			}
			json_t *value = json_copy(json_array_get(settings->given[id], i));
			anchor_command(&text, command, folder);
			json_object_set_new(value, "value", json_string_nocheck(buf_text(&text)));
			json_array_set_new(settings->given[id], i, value);
			buf_release(&text);
		}
	}
}

bool settings_update_live(struct settings *settings, const struct settings *fresh)
{
	FOR_EACH_SETTING (id) {
		const struct setting *setting = &setting_table[id];
		const json_t *ours = settings->given[id], *theirs = fresh->given[id];

		if (!(setting->traits & SETTING_LIVE) && ours != theirs &&
		    !json_equal(ours, theirs))
			return false;
	}
	FOR_EACH_SETTING (id)
		if (setting_has(id, SETTING_LIVE))
			settings_copy(settings, fresh, id);
	return true;
}

void settings_copy(struct settings *settings, const struct settings *source, enum setting_id id)
{
	forget(settings, id);
	add_values(settings, source, id);
}

void settings_put_stored(struct settings *settings, const json_t *stored)
{
	FOR_EACH_SETTING (id) {
		const struct setting *setting = &setting_table[id];
		const char *value = json_get_string(stored, setting->name, NULL);

		if (value && (setting->traits & SETTING_LIVE))
			settings_put(settings, id, value, ORIGIN_STORED);
	}
}

void settings_fill_from_pi(struct settings *settings, json_t *pi_settings)
{
	FOR_EACH_SETTING (id) {
		const struct setting *setting = &setting_table[id];
		const json_t *value =
			setting->pi_key ? pi_settings_get(pi_settings, setting->pi_key) : NULL;

		if (!value || settings_count(settings, id))
			continue;
		char *number = xformat("%.0f", json_number_value(value));
		settings_put(settings, id,
			     json_is_boolean(value)  ? json_is_true(value) ? "on" : "off"
			     : json_is_string(value) ? json_string_value(value)
						     : number,
			     ORIGIN_PI);
		free(number);
	}
}

void settings_merge(struct settings *settings, const struct settings *stronger)
{
	FOR_EACH_SETTING (id)
		add_values(settings, stronger, id);
}

bool settings_drop(const struct settings *settings, enum setting_id id)
{
	enum setting_id flag = setting_table[id].dropped_by;

	return (flag && settings_count(settings, flag)) ||
	       (setting_has(id, SETTING_NONE) && settings_is(settings, id, "none"));
}

void settings_overlay(struct settings *settings, const struct settings *stronger)
{
	FOR_EACH_SETTING (id) {
		if (settings_drop(stronger, id))
			forget(settings, id);
		if (setting_has(id, SETTING_NONE) && settings_is(stronger, id, "none"))
			continue;
		for (size_t i = settings_count(settings, id); setting_has(id, SETTING_KEPT) && i--;)
			if (settings_include(stronger, id, settings_text_at(settings, id, i)))
				json_array_remove(settings->given[id], i);
		add_values(settings, stronger, id);
	}
}

void settings_release(struct settings *settings)
{
	FOR_EACH_SETTING (id)
		forget(settings, id);
}

size_t settings_count(const struct settings *settings, enum setting_id id)
{
	return json_array_size(settings->given[id]);
}

const char *settings_text_at(const struct settings *settings, enum setting_id id, size_t index)
{
	return json_get_string(json_array_get(settings->given[id], index), "value", NULL);
}

const char *settings_text(const struct settings *settings, enum setting_id id)
{
	return json_get_string(last_value(settings, id), "value", setting_table[id].fallback);
}

double settings_real(const struct settings *settings, enum setting_id id)
{
	const char *text = settings_text(settings, id);
	return text ? strtod(text, NULL) : 0;
}

int64_t settings_integer(const struct settings *settings, enum setting_id id)
{
	const char *text = settings_text(settings, id);
	return text ? strtoll(text, NULL, 10) : 0;
}

bool settings_is(const struct settings *settings, enum setting_id id, const char *value)
{
	const char *text = settings_text(settings, id);
	return text && !strcmp(text, value);
}

bool settings_include(const struct settings *settings, enum setting_id id, const char *value)
{
	for (size_t i = 0; i < settings_count(settings, id); i++)
		if (!strcmp(settings_text_at(settings, id, i), value))
			return true;
	return false;
}

const char *settings_origin(const struct settings *settings, enum setting_id id)
{
	return json_get_string(last_value(settings, id), "origin", "");
}

const char *settings_origin_at(const struct settings *settings, enum setting_id id, size_t index)
{
	return json_get_string(json_array_get(settings->given[id], index), "origin", "");
}

void settings_blame(const struct settings *settings, enum setting_id id, struct buf *error)
{
	bool is_list = setting_table[id].kind == OPTION_LIST;
	const char *origin = is_list ? "" : settings_origin(settings, id);

	for (size_t i = 0; is_list && i < settings_count(settings, id); i++)
		if (strstr(buf_text(error), settings_text_at(settings, id, i)))
			origin = settings_origin_at(settings, id, i);
	if (!strcmp(origin, ORIGIN_STORED))
		buf_printf(error,
			   " (this was stored by 'pi-ctl set %s'; set it again, or unset it)",
			   setting_table[id].name);
	else if (!strcmp(origin, ORIGIN_KEPT) && setting_table[id].dropped_by)
		buf_printf(error, " (the session keeps --%s from an earlier run; --%s drops it)",
			   setting_table[id].name,
			   setting_table[setting_table[id].dropped_by].name);
	else if (*origin && strcmp(origin, ORIGIN_FLAG) != 0)
		buf_printf(error, " (%s is set in %s)", setting_table[id].name, origin);
}

const char *settings_typed_at(const struct settings *settings, enum setting_id id, size_t index)
{
	return json_get_string(json_array_get(settings->given[id], index), "typed",
			       settings_text_at(settings, id, index));
}

static const char *passed_on_at(const struct settings *settings, enum setting_id id, size_t index)
{
	return setting_has(id, SETTING_TEXT_OR_FILE) ? settings_typed_at(settings, id, index)
						     : settings_text_at(settings, id, index);
}

void settings_add_flags(const struct settings *settings, unsigned traits, struct list *words)
{
	FOR_EACH_SETTING (id) {
		for (size_t i = 0; setting_has(id, traits) && i < settings_count(settings, id);
		     i++) {
			list_add(words, setting_table[id].flag);
			if (setting_table[id].kind != OPTION_FLAG)
				list_add(words, passed_on_at(settings, id, i));
		}
	}
}

json_t *settings_to_json(const struct settings *settings, unsigned traits)
{
	json_t *object = json_object();

	FOR_EACH_SETTING (id) {
		if (!setting_has(id, traits) || !settings_count(settings, id))
			continue;
		json_t *values = json_array();
		for (size_t i = 0; i < settings_count(settings, id); i++) {
			json_t *value = json_string(passed_on_at(settings, id, i));

			json_array_append_new(values, value ? value : json_null());
		}
		json_object_set_new(object, setting_table[id].name, values);
	}
	return object;
}

void settings_read_json(struct settings *settings, const json_t *object, unsigned traits,
			const char *origin)
{
	FOR_EACH_SETTING (id) {
		const json_t *values = json_object_get(object, setting_table[id].name);

		for (size_t i = 0; setting_has(id, traits) && i < json_array_size(values); i++) {
			const char *value = json_string_value(json_array_get(values, i));
			struct buf ignored = { 0 };

			if (value)
				settings_parse(settings, id, value, origin, NULL, &ignored);
			buf_release(&ignored);
		}
	}
}

void settings_add_files(const struct settings *settings, unsigned traits, const char *lead,
			struct list *words)
{
	FOR_EACH_SETTING (id) {
		for (size_t i = 0; setting_has(id, traits) && i < settings_count(settings, id);
		     i++) {
			const json_t *value = json_array_get(settings->given[id], i);
			const char *file = json_get_string(
				value, id == SET_PROFILE_FILE ? "value" : "file", NULL);

			if (file)
				list_add(words, xformat("%s%s", lead, file));
		}
	}
}

json_t *settings_split_names(const char *names)
{
	json_t *split = json_array();

	while (*(names += strspn(names, ", "))) {
		struct span name = { names, strcspn(names, ", ") };
		json_array_append_new(split, json_text(name));
		names += name.len;
	}
	return split;
}

void settings_show(const struct settings *settings, json_t *state)
{
	FOR_EACH_SETTING (id) {
		const struct setting *setting = &setting_table[id];
		const char *text = setting->state_key ? settings_text(settings, id) : NULL;

		if (!text)
			continue;
		json_object_set_new(state, setting->state_key,
				    !strcmp(setting->value, SWITCH_POSITIONS)
					    ? json_boolean(strcmp(text, "off") != 0)
				    : !strcmp(setting->value, "LIST") ? settings_split_names(text)
								      : json_text(span_of(text)));
	}
	if (settings_is(settings, SET_NAME, ""))
		json_object_del(state, "sessionName");
}
