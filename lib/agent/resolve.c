#include "agent/resolve.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "proc/process.h"
#include "settings/profile.h"

#define DEFAULT_PROFILE "default"

char *resolve_session_path(const struct session_options *options, const struct settings *flags,
			   struct buf *error)
{
	const char *directory = settings_text(flags, SET_DIRECTORY);

	return session_path_choose(options, directory ? directory : ".", error);
}

/* The profile that the flags or the session name. *chosen is left NULL if they name none. */
static bool choose_profile(const struct resolve_input *input, const json_t *stored,
			   const char **chosen, struct buf *error)
{
	const char *typed = settings_text(input->flags, SET_PROFILE);
	const char *remembered = json_get_string(stored, "profile", NULL);
	bool is_dropped = settings_count(input->flags, SET_NO_PROFILE);

	*chosen = typed || is_dropped ? typed : remembered;
	if (typed && is_dropped) {
		buf_add_text(error, "give only one of --profile and --no-profile");
		return false;
	}
	if (typed || !*chosen || profile_is_name(*chosen) || session_dir_sealed(input->dir, stored))
		return true;
	buf_printf(
		error,
		"this session was copied or came from elsewhere, so its profile, %s, is not run; "
		"read that and name it with --profile, or give --no-profile",
		remembered);
	return false;
}

static bool takes_default_profile(const struct settings *flags)
{
	return !settings_count(flags, SET_NO_PROFILE) && !settings_count(flags, SET_BARE) &&
	       !pi_setup_is_skipped() && profile_exists(DEFAULT_PROFILE);
}

static bool read_profile(struct resolved *resolved, const struct settings *flags,
			 const char *chosen, struct buf *error)
{
	if (!chosen && !takes_default_profile(flags))
		return true;
	resolved->profile = xstrdup(chosen ? chosen : DEFAULT_PROFILE);
	if (profile_read(resolved->profile, &resolved->settings, error))
		return true;
	if (chosen && !settings_count(flags, SET_PROFILE))
		buf_add_text(error, " (the session remembers this profile; --profile replaces it, "
				    "and --no-profile drops it)");
	return false;
}

static bool set_directory(struct resolved *resolved, const char *directory, struct buf *error)
{
	char *inside = xformat("%s/.", directory);
	struct stat status;

	if (stat(inside, &status) == 0 && (resolved->directory = realpath(directory, NULL))) {
		resolved->directory_inode = status.st_ino;
	} else {
		buf_printf(error, "cannot work in %s: %s; choose a directory with -C", directory,
			   strerror(errno));
		settings_blame(&resolved->settings, SET_DIRECTORY, error);
	}
	free(inside);
	return resolved->directory;
}

/* With `stays_home`, a session that has begun goes on in its own directory, unless -C is given. */
static bool choose_directory(struct resolved *resolved, const struct resolve_input *input,
			     bool stays_home, struct buf *error)
{
	const char *named = settings_text(&resolved->settings, SET_DIRECTORY);
	json_t *header = NULL;

	if (!named && stays_home && input->session && !session_peek(input->session, &header, error))
		return false;
	const char *home = json_get_string(header, "cwd", "");
	const char *directory = named ? named : *home ? home : input->origin;
	bool found = !*directory || set_directory(resolved, directory, error);

	if (!*directory) /* the working directory has been removed */
		resolved->directory = xstrdup("");
	json_decref(header);
	return found;
}

static bool hand_down_gates(struct resolved *resolved, struct buf *error)
{
	const char *inherited = getenv(GATES_VARIABLE), *here = resolved->directory;
	struct buf lines = { 0 };
	bool fits = true;

	buf_add_text(&lines, inherited ? inherited : "");
	for (size_t i = 0; i < settings_count(&resolved->settings, SET_GATE); i++) {
		const char *rules = settings_text_at(&resolved->settings, SET_GATE, i);

		fits &= *here && !strchr(here, '\n') && !strchr(rules, '\n');
		buf_printf(&lines, "%s\n%s\n", here, rules);
	}
	if (lines.len)
		env_set(&resolved->env, GATES_VARIABLE, lines.data);
	if (!fits)
		buf_add_text(error, "--gate needs a working directory, and a file of rules, with "
				    "no newline in their paths");
	buf_release(&lines);
	return fits;
}

/* For a pi-tool that is started by a --tool-cmd, or by a sub-agent in the sandbox. */
static void hand_down_tool_path(struct resolved *resolved)
{
	const struct settings *settings = &resolved->settings;
	const char *inherited = getenv("PI_TOOL_PATH");
	struct buf path = { 0 };

	if (!settings_count(settings, SET_TOOL_CMD) && !settings_count(settings, SET_SANDBOX))
		return;
	for (size_t i = 0; i < settings_count(settings, SET_TOOL_DIR); i++)
		buf_printf(&path, "%s:", settings_text_at(settings, SET_TOOL_DIR, i));
	if (path.len) {
		buf_add_text(&path, inherited ? inherited : "");
		env_set(&resolved->env, "PI_TOOL_PATH", path.data);
	}
	buf_release(&path);
}

static bool make_environment(struct resolved *resolved, const char *session, struct buf *error)
{
	pi_setup_add_variables(resolved->pi, &resolved->env);
	env_set(&resolved->env, "PI_SESSION_FILE", session);
	env_set(&resolved->env, MAX_COST_VARIABLE,
		settings_text(&resolved->settings, SET_MAX_COST));
	hand_down_tool_path(resolved);
	return hand_down_gates(resolved, error);
}

struct model_choice resolve_model(const struct settings *settings, const struct session *session)
{
	const char *named = settings_text(settings, SET_MODEL), *exported = getenv("PI_MODEL");
	const char *level = settings_text(settings, SET_THINKING);
	struct model_choice choice = {
		.name = named                   ? named
			: exported && *exported ? exported
						: NULL,
		.thinking = level ? level : session_thinking_level(session),
	};

	/* Another server or stage may not know the model that the session last used. */
	choice.is_from_session = !choice.name && session->model.len &&
				 !settings_count(settings, SET_BASE_URL) &&
				 !settings_count(settings, SET_LLM_CMD);
	if (choice.is_from_session)
		choice.name = session->model.data;
	return choice;
}

static void fill_model(struct settings *settings, const char *path)
{
	struct buf ignored = { 0 };
	struct session session = { 0 };

	if (path)
		session_load(&session, path, SESSION_RECENT, &ignored);
	struct model_choice choice = resolve_model(settings, &session);
	if (!settings_count(settings, SET_MODEL))
		settings_put(settings, SET_MODEL, choice.name,
			     choice.is_from_session ? ORIGIN_SESSION : "$PI_MODEL");
	if (!settings_count(settings, SET_THINKING))
		settings_put(settings, SET_THINKING, choice.thinking, ORIGIN_SESSION);
	if (path)
		session_close(&session);
	buf_release(&ignored);
}

static bool resolve_with(struct resolved *resolved, const struct resolve_input *input,
			 const json_t *stored, struct buf *error)
{
	struct settings *settings = &resolved->settings;
	const char *profile;

	bool is_read = choose_profile(input, stored, &profile, error) &&
		       read_profile(resolved, input->flags, profile, error);

	settings_put_stored(settings, stored);
	settings_merge(settings, input->flags);
	if (!is_read || !choose_directory(resolved, input, profile != NULL, error))
		return false;
	if (strcmp(resolved->directory, input->origin) != 0)
		settings_anchor_commands(settings, input->origin);
	resolved->pi = pi_setup_load(resolved->directory, settings_count(settings, SET_BARE));
	settings_fill_from_pi(settings, resolved->pi->settings);
	if (input->with_model)
		fill_model(settings, input->session);
	return make_environment(resolved, input->session, error);
}

int resolve(struct resolved *resolved, const struct resolve_input *input, struct buf *error)
{
	struct resolve_input complete = *input;
	struct session_dir opened = SESSION_DIR_NONE;

	*resolved = (struct resolved){ 0 };
	complete.dir = input->dir ? input->dir : &opened;
	if (input->session && !input->dir &&
	    !session_dir_open(&opened, input->session, false, error))
		return EXIT_ERROR;
	json_t *stored =
		input->session ? session_dir_settings(input->session, error) : json_object();
	int status = !stored                                            ? EXIT_ERROR
		     : resolve_with(resolved, &complete, stored, error) ? EXIT_OK
									: EXIT_USAGE;

	json_decref(stored);
	session_dir_close(&opened);
	return status;
}

json_t *resolved_describe(const struct resolved *resolved)
{
	json_t *guards = json_array();
	const char *profile = resolved->profile;

	FOR_EACH_SETTING (id)
		if (setting_has(id, SETTING_GUARD) && settings_count(&resolved->settings, id))
			json_array_append_new(guards, json_string(setting_table[id].name));
	return json_pack("{s:o?, s:o, s:o}", "profile",
			 profile ? json_text(span_of(profile)) : NULL, "directory",
			 json_text(span_of(resolved->directory)), "guards", guards);
}

void resolved_release(struct resolved *resolved)
{
	settings_release(&resolved->settings);
	free(resolved->profile);
	free(resolved->directory);
	list_release_with_items(&resolved->env);
	pi_setup_free(resolved->pi);
	*resolved = (struct resolved){ 0 };
}
