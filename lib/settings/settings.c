#include "settings/settings.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/text_file.h"
#include "settings/pi_setup.h"

static struct option option_of(const struct setting *setting)
{
	return (struct option){ setting->name,  setting->letter, setting->kind, 0,
				setting->value, setting->help };
}

static void take_flag(void *settings, const struct option *option, const char *value)
{
	struct buf error = { 0 };

	if (settings_parse(settings, setting_named(option->name), value, ORIGIN_FLAG, &error) < 0)
		die(EXIT_USAGE, "%s", error.data);
}

struct option_set settings_flags(struct settings *settings, const char *title, unsigned traits)
{
	/* A command line has each flag once, and each of its sets ends in an empty row. */
	static struct option rows[128], *unused = rows;
	struct option_set set = { title, unused, settings, take_flag };

	for (const struct setting *setting = setting_table; setting->name; setting++)
		if (setting->traits & traits)
			*unused++ = option_of(setting);
	unused++;
	return set;
}

static json_t *values_of(const struct settings *settings, const char *name)
{
	return json_object_get(settings->given, name);
}

static json_t *last_value(const struct settings *settings, const char *name)
{
	return json_array_get(values_of(settings, name), settings_count(settings, name) - 1);
}

static void add_new(struct settings *settings, const char *name, json_t *value)
{
	enum option_kind kind = setting_named(name)->kind;

	if (!settings->given)
		settings->given = json_object();
	if (!values_of(settings, name) || (kind != OPTION_LIST && kind != OPTION_HOOK))
		json_object_set_new(settings->given, name, json_array());
	json_array_append_new(values_of(settings, name), value);
}

/* Unchecked, because a path or a command need not be UTF-8. */
void settings_put(struct settings *settings, const char *name, const char *value,
		  const char *origin)
{
	if (!value) {
		json_object_del(settings->given, name);
		return;
	}
	char *flag = xformat("--%s", name);
	add_new(settings, name,
		json_pack("{s:o, s:o, s:s}", "value", json_string_nocheck(value), "origin",
			  json_text(span_of(origin)), "flag", flag));
	free(flag);
}

/* A file that can be read again is passed on by name, as its text may not fit in an argument. */
static void note_file(json_t *value, const char *typed)
{
	char *path = realpath(typed, NULL);
	struct stat status;

	if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode))
		json_object_set_new(value, "file", json_string_nocheck(path));
	free(path);
}

static void add_absolute(struct buf *out, const char *path)
{
	char *cwd = *path == '/' ? NULL : realpath(".", NULL);

	buf_printf(out, "%s%s%s", cwd ? cwd : "", cwd ? "/" : "", path);
	free(cwd);
}

int settings_parse(struct settings *settings, const struct setting *setting, const char *typed,
		   const char *origin, struct buf *error)
{
	const struct option option = option_of(setting);
	struct buf text = { 0 };

	if (!options_check(&option, typed, error))
		return -1;
	if (setting->at_once)
		setting->at_once();
	if (setting->means.name) {
		settings_put(settings, setting->means.name, setting->means.value, origin);
		json_object_set_new(last_value(settings, setting->means.name), "firm", json_true());
		return 0;
	}
	/* --no-tools outweighs --tools, in either order. */
	const json_t *before = last_value(settings, setting->name);
	if (json_get_flag(before, "firm") && json_member_is(before, "origin", origin))
		return 0;
	bool is_prose = setting->traits & SETTING_TEXT_OR_FILE;
	int result = is_prose ? text_file_or_literal(typed, &text, error) : 0;
	if (setting->traits & SETTING_PATH)
		add_absolute(&text, typed);
	else if (typed && !is_prose)
		buf_add_text(&text, typed);
	if (result == 0)
		settings_put(settings, setting->name, buf_text(&text), origin);
	if (result == 0 && is_prose)
		note_file(last_value(settings, setting->name), typed);
	buf_release(&text);
	return result;
}

void settings_put_stored(struct settings *settings, const json_t *stored)
{
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		const char *value = json_get_string(stored, setting->name, NULL);

		if (value && (setting->traits & SETTING_LIVE))
			settings_put(settings, setting->name, value, ORIGIN_STORED);
	}
}

void settings_fill_from_setup(struct settings *settings)
{
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		const json_t *value = setting->setup_key
					      ? pi_setup_get(pi_setup_here(), setting->setup_key)
					      : NULL;

		if (!value || settings_count(settings, setting->name))
			continue;
		char *number = xformat("%.0f", json_number_value(value));
		settings_put(settings, setting->name,
			     json_is_boolean(value)  ? json_is_true(value) ? "on" : "off"
			     : json_is_string(value) ? json_string_value(value)
						     : number,
			     ORIGIN_SETUP);
		free(number);
	}
}

void settings_merge(struct settings *settings, const struct settings *stronger)
{
	const char *name;
	json_t *values;

	json_object_foreach (stronger->given, name, values)
		for (size_t i = 0; i < json_array_size(values); i++)
			add_new(settings, name, json_incref(json_array_get(values, i)));
}

void settings_release(struct settings *settings)
{
	json_decref(settings->given);
	settings->given = NULL;
}

size_t settings_count(const struct settings *settings, const char *name)
{
	return json_array_size(values_of(settings, name));
}

const char *settings_text_at(const struct settings *settings, const char *name, size_t index)
{
	return json_get_string(json_array_get(values_of(settings, name), index), "value", NULL);
}

const char *settings_text(const struct settings *settings, const char *name)
{
	return json_get_string(last_value(settings, name), "value", setting_named(name)->fallback);
}

double settings_real(const struct settings *settings, const char *name)
{
	const char *text = settings_text(settings, name);
	return text ? strtod(text, NULL) : 0;
}

int64_t settings_integer(const struct settings *settings, const char *name)
{
	const char *text = settings_text(settings, name);
	return text ? strtoll(text, NULL, 10) : 0;
}

bool settings_is(const struct settings *settings, const char *name, const char *value)
{
	const char *text = settings_text(settings, name);
	return text && !strcmp(text, value);
}

const char *settings_origin(const struct settings *settings, const char *name)
{
	return json_get_string(last_value(settings, name), "origin", "");
}

void settings_add_flags(const struct settings *settings, unsigned traits, unsigned but_not,
			struct list *words)
{
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		size_t index;
		json_t *value;

		if (!(setting->traits & traits) || (setting->traits & but_not))
			continue;
		json_array_foreach (values_of(settings, setting->name), index, value) {
			list_add(words, json_get_string(value, "flag", ""));
			if (setting->kind != OPTION_FLAG)
				list_add(words,
					 json_get_string(value, "file",
							 json_get_string(value, "value", "")));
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
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		const char *text =
			setting->state_key ? settings_text(settings, setting->name) : NULL;

		if (!text)
			continue;
		json_object_set_new(state, setting->state_key,
				    !strcmp(setting->value, SWITCH_POSITIONS)
					    ? json_boolean(strcmp(text, "off") != 0)
				    : !strcmp(setting->value, "LIST") ? settings_split_names(text)
								      : json_text(span_of(text)));
	}
	if (settings_is(settings, "name", ""))
		json_object_del(state, "sessionName");
}
