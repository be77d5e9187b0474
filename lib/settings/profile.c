#include "settings/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/near.h"
#include "base/text_file.h"

enum { PROFILE_SIZE_MAX = 1024 * 1024, INCLUDES_MAX = 64 };

/* One file that is being read. */
struct reading {
	const char *path, *folder;
	const struct reading *includer;
	struct settings *settings;
	int *includes_left;
};

static char *named_path(const char *name)
{
	char *rest = xformat("profiles/%s", name);
	char *path = dirs_config(rest);

	free(rest);
	return path;
}

bool profile_is_name(const char *reference)
{
	return !strchr(reference, '/');
}

static char *path_of(const char *reference)
{
	return profile_is_name(reference) ? named_path(reference) : xstrdup(reference);
}

bool profile_exists(const char *reference)
{
	char *path = path_of(reference);
	struct stat status;
	bool exists = path && lstat(path, &status) == 0;

	free(path);
	return exists;
}

/* A bare word never names a local file, which any checkout could supply. */
static bool names_a_profile(const char *typed)
{
	return profile_is_name(typed) && (!strchr(typed, '.') || profile_exists(typed));
}

static void resolve_values(struct settings *flags, enum setting_id id)
{
	struct settings typed = { 0 };

	settings_copy(&typed, flags, id);
	settings_put(flags, id, NULL, NULL);
	for (size_t i = 0; i < settings_count(&typed, id); i++) {
		const char *value = settings_text_at(&typed, id, i);
		char *path = dirs_absolute(value);

		settings_put(flags, id, names_a_profile(value) ? value : path, ORIGIN_FLAG);
		free(path);
	}
	settings_release(&typed);
}

void profile_resolve_flag(struct settings *flags)
{
	resolve_values(flags, SET_PROFILE);
	resolve_values(flags, SET_SUBAGENT);
}

void profile_add_first_comment(const char *reference, struct buf *out)
{
	char *path = path_of(reference);
	struct buf text = { 0 }, ignored = { 0 };
	struct span line;

	if (path)
		text_file_read(path, &text, &ignored);
	for (struct span rest = buf_span(&text); !out->len && span_next_line(&rest, &line);)
		if (span_starts_with(span_trim(line), "#"))
			buf_add(out, span_trim(span_from(span_trim(line), 1)));
	buf_release(&text);
	buf_release(&ignored);
	free(path);
}

static bool read_file(const struct reading *includer, const char *reference, struct buf *error);

static bool find_option(const char *name, enum setting_id *found, struct buf *error)
{
	struct list names = { 0 };

	if (setting_find(name, found) && setting_has(*found, SETTING_FLAG) &&
	    *found != SET_NO_PROFILE)
		return true;
	FOR_EACH_SETTING (id)
		if (setting_has(id, SETTING_FLAG) && strcmp(setting_table[id].name, name) != 0)
			list_add(&names, setting_table[id].name);
	buf_printf(error, "a profile cannot hold '%.80s'", name);
	if (!near_suggest(error, name, &names))
		buf_add_text(error, "; it takes the options from --profile on in 'pi-loop --help'");
	list_release(&names);
	return false;
}

/* Takes a line that names another profile. A bare name is looked for beside this file first. */
static bool take_reference(const struct reading *reading, enum setting_id id, const char *typed,
			   const char *origin, struct buf *error)
{
	char *beside = dirs_absolute_in(reading->folder, typed);
	bool is_beside = access(beside, F_OK) == 0 && !file_is_folder(beside) &&
			 strcmp(beside, reading->path) != 0;
	const char *reference = is_beside || !names_a_profile(typed) ? beside : typed;
	bool is_taken = id == SET_SUBAGENT || read_file(reading, reference, error);

	if (id == SET_SUBAGENT)
		settings_put(reading->settings, id, strcmp(typed, ROLE_SELF) ? reference : typed,
			     origin);
	free(beside);
	return is_taken;
}

static bool take_option(const struct reading *reading, const char *name, const char *value,
			const char *origin, struct buf *error)
{
	enum setting_id id;

	if (!find_option(name, &id, error))
		return false;
	bool takes_value = setting_table[id].kind != OPTION_FLAG;
	if (*value && !takes_value) {
		buf_printf(error, "%s takes no value; remove '%.80s'", name, value);
		return false;
	}
	if (!*value && takes_value) {
		buf_printf(error, "%s needs a value: %s", name, setting_table[id].value);
		return false;
	}
	if (id == SET_PROFILE || id == SET_SUBAGENT)
		return take_reference(reading, id, value, origin, error);
	struct settings line = { .reads_pipes_later = reading->settings->reads_pipes_later };
	if (!settings_parse(&line, id, *value ? value : NULL, origin, reading->folder, error))
		return false;
	settings_overlay(reading->settings, &line);
	settings_release(&line);
	/* pi-tool would tell only once the run has begun. */
	if (id != SET_TOOL_DIR || access(settings_text(reading->settings, id), F_OK) == 0)
		return true;
	buf_printf(error, "%s: %s", value, strerror(errno));
	return false;
}

static bool take_line(const struct reading *reading, struct span line, size_t number,
		      struct buf *error)
{
	char *text = span_copy(span_starts_with(line, "--") ? span_from(line, 2) : line);
	char *origin = xformat("%s, line %zu", reading->path, number);
	char *name_end = text + strcspn(text, " \t=");
	const char *value = name_end + strspn(name_end, " \t");
	struct buf why = { 0 };

	value += *value == '=';
	value += strspn(value, " \t");
	*name_end = '\0';
	bool is_taken = take_option(reading, text, value, origin, &why);
	if (!is_taken)
		buf_printf(error, "%s: %s", origin, why.data);
	buf_release(&why);
	free(origin);
	free(text);
	return is_taken;
}

static bool take_lines(const struct reading *reading, struct span text, struct buf *error)
{
	struct span line;

	for (size_t number = 1; span_next_line(&text, &line); number++) {
		line = span_trim(line);
		if (line.len && line.data[0] != '#' && !take_line(reading, line, number, error))
			return false;
	}
	return true;
}

static bool is_being_read(const struct reading *reading, const char *path)
{
	return reading->path &&
	       (!strcmp(reading->path, path) || is_being_read(reading->includer, path));
}

/* Returns the real path of a file that may be read now, or NULL. */
static char *locate(const struct reading *includer, const char *named, struct buf *error)
{
	char *path = realpath(named, NULL);
	struct stat status;

	if (stat(named, &status) < 0)
		buf_printf(error,
			   "cannot read the profile %s: %s; create it, or name a file by a path "
			   "with a slash",
			   named, strerror(errno));
	else if (!path || !S_ISREG(status.st_mode) || status.st_size > PROFILE_SIZE_MAX)
		buf_printf(error, "the profile %s must be a plain file of at most 1 MiB", named);
	else if ((*includer->includes_left)-- < 0)
		buf_printf(error, "a profile may include at most %d others", INCLUDES_MAX);
	else if (is_being_read(includer, path))
		buf_printf(error, "%s includes itself, in a cycle; remove this line", path);
	else
		return path;
	free(path);
	return NULL;
}

static bool read_file(const struct reading *includer, const char *reference, struct buf *error)
{
	char *named = path_of(reference), *path = named ? locate(includer, named, error) : NULL;
	struct buf text = { 0 };
	bool is_read = path && text_file_read(path, &text, error);

	if (!named)
		buf_printf(error, "cannot read the profile %s: HOME is not set", reference);
	if (is_read) {
		char *folder = span_copy(dirs_parent(span_of(path)));
		const struct reading reading = { path, folder, includer, includer->settings,
						 includer->includes_left };

		is_read = settings_parse(reading.settings, SET_PROFILE_FILE, named, path, NULL,
					 error) &&
			  take_lines(&reading, buf_span(&text), error);
		free(folder);
	}
	buf_release(&text);
	free(path);
	free(named);
	return is_read;
}

bool profile_read(const char *reference, struct settings *settings, struct buf *error)
{
	int includes_left = INCLUDES_MAX;

	return read_file(&(struct reading){ .settings = settings, .includes_left = &includes_left },
			 reference, error);
}

static void write_value(const struct setting *setting, const char *typed, struct buf *out)
{
	if (setting->kind == OPTION_FLAG)
		buf_printf(out, "%s\n", setting->name);
	else if (!*typed && !strcmp(setting->name, "tools"))
		buf_add_text(out, "no-tools\n");
	else if (!*typed || strchr(typed, '\n'))
		buf_printf(out, "# %s is empty or has several lines, which a profile cannot hold\n",
			   setting->name);
	else
		buf_printf(out, "%s %s\n", setting->name, typed);
}

void profile_write(const struct settings *settings, struct buf *out)
{
	FOR_EACH_SETTING (id) {
		const struct setting *setting = &setting_table[id];

		/* A profile's own lines are written, so naming it too would add them twice. */
		if (!setting_has(id, SETTING_FLAG) || id == SET_PROFILE || setting_is_dropper(id))
			continue;
		for (size_t i = 0; i < settings_count(settings, id); i++) {
			const char *origin = settings_origin_at(settings, id, i);

			buf_printf(out, "# from %.*s\n", (int)strcspn(origin, "\n"), origin);
			write_value(setting, settings_typed_at(settings, id, i), out);
		}
	}
}
