#include "settings/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/near.h"
#include "base/platform.h"
#include "base/text_file.h"

enum { PROFILE_SIZE_MAX = 1024 * 1024, INCLUDES_MAX = 64 };

/* One file that is being read, with its folder as the working directory. */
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

static char *reference_of(const char *typed)
{
	/* A bare word never names a local file, which any checkout could supply. */
	bool is_name = profile_is_name(typed) && (!strchr(typed, '.') || profile_exists(typed));

	return is_name ? xstrdup(typed) : dirs_absolute(typed);
}

void profile_resolve_flag(struct settings *flags)
{
	if (!settings_count(flags, SET_PROFILE))
		return;
	char *reference = reference_of(settings_text(flags, SET_PROFILE));
	settings_put(flags, SET_PROFILE, reference, ORIGIN_FLAG);
	free(reference);
}

static int read_file(const struct reading *includer, const char *reference, struct buf *error);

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
		buf_add_text(
			error,
			"; it takes the options under Model, Agent and Stages in 'pi-loop --help'");
	list_release(&names);
	return false;
}

static int take_option(const struct reading *reading, const char *name, const char *value,
		       const char *origin, struct buf *error)
{
	enum setting_id id;

	if (!find_option(name, &id, error))
		return -1;
	const struct setting *setting = &setting_table[id];
	if (setting->kind == OPTION_FLAG && *value) {
		buf_printf(error, "%s takes no value; remove '%.80s'", name, value);
		return -1;
	}
	if (setting->kind != OPTION_FLAG && !*value) {
		buf_printf(error, "%s needs a value: %s", name, setting->value);
		return -1;
	}
	if (id == SET_PROFILE) {
		bool is_beside = profile_is_name(value) && access(value, F_OK) == 0 &&
				 strcmp(strrchr(reading->path, '/') + 1, value) != 0;
		char *reference = is_beside ? dirs_absolute(value) : reference_of(value);
		int result = read_file(reading, reference, error);

		free(reference);
		return result;
	}
	if (settings_parse(reading->settings, id, *value ? value : NULL, origin, reading->folder,
			   error) < 0)
		return -1;
	/* pi-tool would tell only once the run has begun. */
	if (id != SET_TOOL_DIR || access(settings_text(reading->settings, id), F_OK) == 0)
		return 0;
	buf_printf(error, "%s: %s", value, strerror(errno));
	return -1;
}

static int take_line(const struct reading *reading, struct span line, size_t number,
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
	int result = take_option(reading, text, value, origin, &why);
	if (result < 0)
		buf_printf(error, "%s: %s", origin, why.data);
	buf_release(&why);
	free(origin);
	free(text);
	return result;
}

static int take_lines(const struct reading *reading, struct span text, struct buf *error)
{
	int cwd = platform_open_cwd();
	int result = cwd < 0 ? -1 : chdir(reading->folder);
	struct span line;

	if (result < 0)
		buf_printf(error, "cannot enter %s: %s", reading->folder, strerror(errno));
	for (size_t number = 1; result == 0 && span_next_line(&text, &line); number++)
		if ((line = span_trim(line)).len && line.data[0] != '#')
			result = take_line(reading, line, number, error);
	if (cwd >= 0 && fchdir(cwd) < 0)
		die(EXIT_ERROR, "cannot return to the working directory: %s", strerror(errno));
	file_close(&cwd);
	return result;
}

/* Returns the real path of a file that may be read now, or NULL. */
static char *locate(const struct reading *includer, const char *reference, struct buf *error)
{
	char *given = path_of(reference);
	char *path = given ? realpath(given, NULL) : NULL;
	struct stat status;

	if (!given || stat(given, &status) < 0)
		buf_printf(error,
			   "cannot read the profile %s: %s; create it, or name a file by a path "
			   "with a slash",
			   given ? given : reference, given ? strerror(errno) : "HOME is not set");
	else if (!path || !S_ISREG(status.st_mode) || status.st_size > PROFILE_SIZE_MAX)
		buf_printf(error, "the profile %s must be a plain file of at most 1 MiB", given);
	else if ((*includer->includes_left)-- < 0)
		buf_printf(error, "a profile may include at most %d others", INCLUDES_MAX);
	for (const struct reading *outer = includer; !error->len && outer->path;
	     outer = outer->includer)
		if (!strcmp(outer->path, path))
			buf_printf(error, "%s includes itself, in a cycle; remove this line", path);
	free(given);
	if (!error->len)
		return path;
	free(path);
	return NULL;
}

static int read_file(const struct reading *includer, const char *reference, struct buf *error)
{
	char *path = locate(includer, reference, error);
	struct buf text = { 0 };
	int result = path && text_file_read(path, &text, error) ? 0 : -1;

	if (result == 0) {
		char *folder = span_copy(dirs_parent(span_of(path)));
		const struct reading reading = { path, folder, includer, includer->settings,
						 includer->includes_left };
		char *named = path_of(reference);

		settings_parse(reading.settings, SET_PROFILE_FILE, named, path, NULL, error);
		free(named);
		result = take_lines(&reading, buf_span(&text), error);
		free(folder);
	}
	buf_release(&text);
	free(path);
	return result;
}

int profile_read(const char *reference, struct settings *settings, struct buf *error)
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
		if (!(setting->traits & SETTING_FLAG) || strstr(setting->name, "profile"))
			continue;
		for (size_t i = 0; i < settings_count(settings, id); i++) {
			const char *origin = settings_origin_at(settings, id, i);

			buf_printf(out, "# from %.*s\n", (int)strcspn(origin, "\n"), origin);
			write_value(setting, settings_typed_at(settings, id, i), out);
		}
	}
}
