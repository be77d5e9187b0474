#include "front/front.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "pi/settings_file.h"
#include "session/lifetime.h"
#include "session/path.h"
#include "settings/profile.h"

void front_init(struct front *front, struct group *helpers)
{
	profile_resolve_flag(&front->flags);
	front->helpers = helpers;
	front->options.or_latest_of_pi = true;
	if (!(front->origin = realpath(".", NULL)))
		front->origin = xstrdup("");
}

void front_release(struct front *front)
{
	settings_release(&front->flags);
	resolved_release(&front->setup);
	list_release_with_items(&front->env);
	front_forget_waiting(front);
	free(front->origin);
	free(front->session);
}

static char *new_path(const struct front *front, struct buf *error)
{
	bool is_temporary = front->options.no_session;
	char *path = session_path_choose(&(struct session_options){ .no_session = is_temporary },
					 ".", error);

	if (!path || is_temporary || !front->folder)
		return path;
	char *in_folder = xformat("%s%s", front->folder, strrchr(path, '/'));
	free(path);
	path = session_path_of(in_folder, error);
	free(in_folder);
	return path;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* The session in front->folder that was written last, or else a new one. */
static char *newest_in_folder(const struct front *front, struct buf *error)
{
	DIR *dir = opendir(front->folder);
	struct timespec newest = { 0 };
	struct stat status;
	char *found = NULL;

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		const char *suffix = strrchr(entry->d_name, '.');

		if (!suffix || strcmp(suffix, ".jsonl") != 0 ||
		    fstatat(dirfd(dir), entry->d_name, &status, 0) < 0 ||
		    !S_ISREG(status.st_mode) || (found && !is_later(status.st_mtim, newest)))
			continue;
		free(found);
		found = dirs_join(span_of(front->folder), entry->d_name);
		newest = status.st_mtim;
	}
	char *path = found ? session_path_of(found, error) : new_path(front, error);
	if (dir)
		closedir(dir);
	free(found);
	return path;
}

char *front_first_path(const struct front *front, struct buf *error)
{
	const struct session_options *options = &front->options;

	if (front->folder && options->continue_latest && !options->session && !options->no_session)
		return newest_in_folder(front, error);
	if (options->session || options->continue_latest)
		return resolve_session_path(options, &front->flags, error);
	return new_path(front, error);
}

static void remove_if_unused(const char *path, struct buf *kept_because)
{
	struct session_dir dir;

	if (session_dir_open(&dir, path, false, kept_because) && dir.fd >= 0)
		session_remove_if_unused(&dir, NULL, REMOVE_IF_DISPOSABLE, kept_because);
	session_dir_close(&dir);
}

char *front_fork(struct front *front, const char *option, const char *entry, struct buf *error)
{
	char *path = new_path(front, error);

	if (!path ||
	    front_tell_new(front, WORDS("pi-ctl", "fork", path, option, entry), NULL, error))
		return path;
	struct buf ignored = { 0 };
	remove_if_unused(path, &ignored);
	buf_release(&ignored);
	free(path);
	return NULL;
}

char *front_name_of(const char *path)
{
	const char *file = strrchr(path, '/') + 1, *suffix = strrchr(file, '.');
	char *name =
		span_copy((struct span){ file, suffix ? (size_t)(suffix - file) : strlen(file) });
	struct buf ignored = { 0 };
	char *named = session_path_of(name, &ignored);

	if (!named || strcmp(named, path) != 0) {
		free(name);
		name = xstrdup(path);
	}
	buf_release(&ignored);
	free(named);
	return name;
}

bool front_check_path(const char *path, struct buf *error)
{
	struct session_dir dir;

	if (!session_dir_open(&dir, path, true, error))
		return false;
	session_dir_close(&dir);
	return true;
}

void front_enter(struct front *front, char *path, bool chose_name)
{
	/* A guard that the user dropped for one session is not dropped for another stored one. */
	FOR_EACH_SETTING (id) {
		bool drops = setting_is_dropper(id) ||
			     (setting_has(id, SETTING_NONE) && settings_drop(&front->flags, id));

		if (drops && front->has_served && !chose_name)
			settings_put(&front->flags, id, NULL, NULL);
	}
	front_forget_waiting(front);
	free(front->session);
	front->session = path;
	front->chose_name = chose_name;
	front->has_file = false;
}

bool front_leave(struct front *front, struct buf *notice)
{
	struct buf why = { 0 };

	front->has_file = true; /* it is too late to create one */
	json_t *queued =
		front->chose_name ? NULL : front_ask(front, WORDS("pi-queue", "list"), NULL);

	if (front->chose_name)
		remove_if_unused(front->session, &why);
	else if (json_array_size(queued))
		buf_add_text(&why, "messages are still queued");
	bool work_waits = why.len;
	buf_printf(&why, "; go on with '%s -s %s'", program_name(),
		   session_path_as_typed(front->session));
	if (work_waits && notice)
		buf_add(notice, buf_span(&why));
	else if (work_waits)
		complain("%s", why.data);
	buf_release(&why);
	json_decref(queued);
	return work_waits;
}

bool front_refresh(struct front *front, struct buf *error)
{
	const struct resolve_input input = { &front->flags, front->origin, front->session,
					     .with_model = true };
	struct resolved *setup = &front->setup;
	struct buf ignored = { 0 };

	resolved_release(setup);
	bool usable = resolve(setup, &input, error ? error : &ignored) == EXIT_OK;
	/* The user must still be able to look at a session that can't run, and to leave it. */
	if (!setup->directory)
		setup->directory = xstrdup(front->origin);
	if (!setup->pi)
		setup->pi =
			pi_setup_load(setup->directory, settings_count(&front->flags, SET_BARE));
	list_release_with_items(&front->env);
	pi_setup_add_variables(setup->pi, &front->env);
	env_set(&front->env, "PI_CTL_COMMAND_PREFIX", front->command_prefix);
	buf_release(&ignored);
	return usable;
}

json_t *front_pi_setting(const struct front *front, const char *name)
{
	return pi_settings_get(front->setup.pi->settings, name);
}
