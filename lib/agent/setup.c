#include "agent/setup.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "pi/setup.h"
#include "settings/profile.h"

#define DEFAULT_PROFILE "default"

static int change_directory(const char *directory, struct buf *error)
{
	if (chdir(directory) == 0)
		return EXIT_OK;
	buf_printf(error, "cannot work in %s: %s; choose a directory with -C", directory,
		   strerror(errno));
	return EXIT_USAGE;
}

char *setup_choose_session(const struct session_options *options, const struct settings *flags,
			   struct buf *error)
{
	const char *directory = settings_text(flags, SET_DIRECTORY);

	if (directory && options->continue_latest && change_directory(directory, error))
		return NULL;
	return session_path_choose(options, error);
}

static int choose_profile(struct setup *setup, const struct settings *flags, const json_t *stored,
			  const struct session_dir *dir, struct buf *error)
{
	const char *typed = settings_text(flags, SET_PROFILE);
	const char *remembered = json_get_string(stored, "profile", NULL);

	setup->profile_name = NULL;
	if (settings_count(flags, SET_NO_PROFILE)) {
		buf_add_text(error, typed ? "give only one of --profile and --no-profile" : "");
	} else if (typed) {
		setup->profile_name = xstrdup(typed);
	} else if (remembered && (profile_is_name(remembered) || session_dir_sealed(dir, stored))) {
		setup->profile_name = xstrdup(remembered);
	} else if (remembered) {
		buf_printf(error,
			   "this session was copied or came from elsewhere, so its profile, %s, is "
			   "not run; read that and name it with --profile, or give --no-profile",
			   remembered);
	} else if (!pi_setup_is_skipped() && profile_exists(DEFAULT_PROFILE)) {
		setup->profile_name = xstrdup(DEFAULT_PROFILE);
		setup->is_default_profile = true;
	}
	if (error->len || !setup->profile_name ||
	    profile_read(setup->profile_name, &setup->profile, error) == 0)
		return error->len ? EXIT_USAGE : EXIT_OK;
	if (remembered && !typed)
		buf_add_text(error, " (the session remembers this profile; --profile replaces it, "
				    "and --no-profile drops it)");
	return EXIT_USAGE;
}

static bool is_here(const char *directory)
{
	char *cwd = realpath(".", NULL);
	bool is_same = cwd && !strcmp(cwd, directory);

	free(cwd);
	return is_same;
}

static int enter_directory(struct setup *setup, const char *path, const char *origin,
			   struct buf *error)
{
	const char *directory = settings_text(&setup->settings, SET_DIRECTORY);
	json_t *header = NULL;

	if (!directory && path && setup->profile_name && !setup->is_default_profile &&
	    !session_peek(path, &header, error))
		return EXIT_USAGE;
	if (!directory)
		directory = json_get_string(header, "cwd", "");
	/* A server may have left its own directory for an earlier run. */
	bool is_elsewhere = *directory, has_left = *origin && !is_here(origin);
	int status = is_elsewhere || has_left
			     ? change_directory(is_elsewhere ? directory : origin, error)
			     : EXIT_OK;
	char *cwd = realpath(".", NULL);
	struct stat here;

	if (status)
		settings_blame(&setup->settings, SET_DIRECTORY, error);
	setup->directory = cwd ? cwd : xstrdup("");
	setup->directory_inode = stat(".", &here) == 0 ? here.st_ino : 0;
	if (is_elsewhere || has_left)
		setenv("PWD", setup->directory, 1);
	if (strcmp(setup->directory, origin) != 0)
		settings_anchor_commands(&setup->settings, origin);
	json_decref(header);
	return status;
}

int setup_read(struct setup *setup, const struct settings *flags, const char *path,
	       const struct session_dir *dir, const char *origin, struct buf *error)
{
	json_t *stored = path ? session_dir_settings(path, error) : json_object();

	*setup = (struct setup){ 0 };
	if (!stored)
		return EXIT_ERROR;
	int status = choose_profile(setup, flags, stored, dir, error);
	settings_merge(&setup->settings, &setup->profile);
	settings_put_stored(&setup->settings, stored);
	settings_merge(&setup->settings, flags);
	json_decref(stored);
	if (status || (status = enter_directory(setup, path, origin, error)))
		return status;
	pi_setup_forget();
	settings_fill_from_setup(&setup->settings);
	return EXIT_OK;
}

int setup_preview(struct setup *setup, const struct settings *flags, const char *path,
		  const char *origin, struct buf *error)
{
	struct session_dir dir = SESSION_DIR_NONE;

	if (path && !session_dir_open(&dir, path, false, error))
		return EXIT_ERROR;
	int status = setup_read(setup, flags, path, &dir, origin, error);
	session_dir_close(&dir);
	return status;
}

int setup_remember_profile(const struct setup *setup, const char *path,
			   const struct session_dir *dir, struct buf *error)
{
	const char *name = setup->profile_name;

	if (!settings_count(&setup->settings, SET_PROFILE) &&
	    !settings_count(&setup->settings, SET_NO_PROFILE))
		return EXIT_OK;
	json_t *stored = session_dir_settings(path, error);
	json_t *before = json_copy(stored);

	json_object_del(stored, "profile");
	json_object_del(stored, "seal");
	if (name)
		json_object_set_new(stored, "profile", json_text(span_of(name)));
	if (name && !profile_is_name(name))
		json_object_set_new(stored, "seal", session_dir_seal(dir, true));
	if (stored && !json_equal(stored, before))
		session_dir_save_settings(dir, stored, error);
	json_decref(before);
	json_decref(stored);
	return error->len ? EXIT_ERROR : EXIT_OK;
}

json_t *setup_describe(const struct setup *setup)
{
	json_t *guards = json_array();
	const char *name = setup->profile_name;

	FOR_EACH_SETTING (id)
		if (setting_has(id, SETTING_GUARD) && settings_count(&setup->settings, id))
			json_array_append_new(guards, json_string(setting_table[id].name));
	return json_pack("{s:o?, s:o, s:o}", "profile", name ? json_text(span_of(name)) : NULL,
			 "directory", json_text(span_of(setup->directory)), "guards", guards);
}

void setup_warn_of_losses(const json_t *last_run, const json_t *now, const json_t *header)
{
	const char *before =
		json_get_string(last_run, "directory", json_get_string(header, "cwd", ""));
	struct buf lost = { 0 };
	size_t index;
	json_t *guard;

	if (!json_object_size(last_run))
		return;
	json_array_foreach (json_object_get(last_run, "guards"), index, guard)
		if (json_is_string(guard) &&
		    !json_lists(json_object_get(now, "guards"), json_string_value(guard)))
			buf_printf(&lost, "%s--%s", lost.len ? ", " : "", json_string_value(guard));
	if (lost.len)
		complain("this run lacks %s, which the session's last run had; flags last for one "
			 "run, and --profile keeps them",
			 lost.data);
	if (*before && !json_member_is(now, "directory", before))
		complain("this run is in %s, but the session was in %s; -C chooses the directory",
			 json_get_string(now, "directory", ""), before);
	buf_release(&lost);
}

void setup_release(struct setup *setup)
{
	settings_release(&setup->settings);
	settings_release(&setup->profile);
	free(setup->profile_name);
	free(setup->directory);
	*setup = (struct setup){ 0 };
}
