#include "agent/resolve.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "agent/pause.h"
#include "agent/roles.h"
#include "base/alloc.h"
#include "proc/process.h"
#include "session/state.h"
#include "settings/profile.h"

char *resolve_session_path(const struct session_options *options, const struct settings *flags,
			   struct buf *error)
{
	const char *directory = settings_text(flags, SET_DIRECTORY);

	return session_path_choose(options, directory ? directory : ".", error);
}

static bool takes_default_profile(const struct settings *flags)
{
	return !settings_count(flags, SET_NO_PROFILE) && !settings_count(flags, SET_BARE) &&
	       !pi_setup_is_skipped() && profile_exists(DEFAULT_PROFILE);
}

static bool read_profile(struct resolved *resolved, struct buf *error)
{
	const char *chosen = settings_text(&resolved->remembered.kept, SET_PROFILE);
	const struct settings *flags = &resolved->flags;

	if (settings_count(flags, SET_PROFILE) && settings_count(flags, SET_NO_PROFILE)) {
		buf_add_text(error, "give only one of --profile and --no-profile");
		return false;
	}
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

/* Whether a profile or a stored guard is in force, which was meant for the session's directory. */
static bool stays_home(const struct resolved *resolved)
{
	const struct settings *kept = &resolved->remembered.kept;

	FOR_EACH_SETTING (id)
		for (size_t i = 0; i < settings_count(kept, id); i++)
			if (id == SET_PROFILE ||
			    !strcmp(settings_origin_at(kept, id, i), ORIGIN_KEPT))
				return !resolved->remembered.is_adopted;
	return false;
}

/* `paused_in` is where the calls that wait were made, or NULL. */
static bool choose_directory(struct resolved *resolved, const struct resolve_input *input,
			     const char *paused_in, struct buf *error)
{
	const char *named = settings_text(&resolved->settings, SET_DIRECTORY);
	const char *adopted_in =
		json_string_value(remembered_get(&resolved->remembered, "directory"));
	json_t *header = NULL;

	if (!named && stays_home(resolved))
		named = paused_in ? paused_in : adopted_in;
	if (!named && stays_home(resolved) && input->session &&
	    !session_peek(input->session, &header, error))
		return false;
	const char *home = json_get_string(header, "cwd", "");
	const char *directory = named ? named : *home ? home : input->origin;
	bool found = !*directory || set_directory(resolved, directory, error);

	if (!*directory) /* the working directory has been removed */
		resolved->directory = xstrdup("");
	json_decref(header);
	return found;
}

/* Whether an agent above has this gate. With `folder`, its rules must also be relative to that. */
static bool is_inherited(const char *rules, const char *folder)
{
	const char *inherited = getenv(GATES_VARIABLE);
	struct span rest = span_of(inherited ? inherited : ""), their_folder, their_rules;

	while (span_next_line(&rest, &their_folder) && span_next_line(&rest, &their_rules))
		if (span_is(their_rules, rules) && (!folder || span_is(their_folder, folder)))
			return true;
	return false;
}

/* So that the session is still gated when it is resumed from a shell. */
static void keep_inherited_gates(struct settings *kept)
{
	const char *inherited = getenv(GATES_VARIABLE);
	struct span rest = span_of(inherited ? inherited : ""), folder, rules;

	while (span_next_line(&rest, &folder) && span_next_line(&rest, &rules)) {
		char *path = span_copy(rules);

		if (!settings_include(kept, SET_GATE, path))
			settings_put(kept, SET_GATE, path, "the agent above");
		free(path);
	}
}

static bool hand_down_gates(struct resolved *resolved, struct buf *error)
{
	const char *inherited = getenv(GATES_VARIABLE), *here = resolved->directory;
	const struct settings *settings = &resolved->settings;
	struct buf lines = { 0 };
	bool fits = true;

	buf_add_text(&lines, inherited ? inherited : "");
	for (size_t i = 0; i < settings_count(settings, SET_GATE); i++) {
		const char *rules = settings_text_at(settings, SET_GATE, i);
		bool is_stored = !strcmp(settings_origin_at(settings, SET_GATE, i), ORIGIN_KEPT);

		fits &= *here && !strchr(here, '\n') && !strchr(rules, '\n');
		if (!is_inherited(rules, is_stored ? NULL : here))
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
	hand_down_tool_path(resolved);
	return hand_down_gates(resolved, error) &&
	       roles_protect(&resolved->settings, session, &resolved->env, error);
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

	bool pi_chose_later = session_outdates(session, "model") &&
			      !strcmp(settings_origin(settings, SET_MODEL), ORIGIN_STORED);
	/* Another server or stage may not know the model that the session last used. */
	choice.is_from_session = (!choice.name || pi_chose_later) && session->model.len &&
				 !settings_count(settings, SET_BASE_URL) &&
				 !settings_count(settings, SET_LLM_CMD);
	if (choice.is_from_session)
		choice.name = session->model.data;
	return choice;
}

static bool read_session(struct resolved *resolved, const char *path, struct buf *error)
{
	struct settings *settings = &resolved->settings;
	struct buf ignored = { 0 };
	struct session session = { 0 };

	if (path)
		session_load(&session, path, SESSION_RECENT, &ignored);
	struct model_choice choice = resolve_model(settings, &session);
	if (!settings_count(settings, SET_MODEL) || choice.is_from_session)
		settings_put(settings, SET_MODEL, choice.name,
			     choice.is_from_session ? ORIGIN_SESSION : "$PI_MODEL");
	if (!settings_count(settings, SET_THINKING))
		settings_put(settings, SET_THINKING, choice.thinking, ORIGIN_SESSION);
	bool is_whole =
		remembered_covers_file(&resolved->remembered, &resolved->flags, &session, error);
	if (path)
		session_close(&session);
	buf_release(&ignored);
	return is_whole;
}

/* Puts the layers over the profile's settings, the weakest first. */
static void add_layers(struct resolved *resolved, const struct settings *paused,
		       const struct settings *typed)
{
	struct settings *settings = &resolved->settings;

	settings_put_stored(settings, resolved->remembered.stored);
	settings_overlay(settings, paused);
	settings_overlay(settings, &resolved->remembered.kept);
	settings_overlay(settings, typed);
	if (settings_count(settings, SET_NO_CHECKPOINT))
		settings_put(settings, SET_TRY_CHECKPOINT, NULL, NULL);
}

static void anchor_flags(struct resolved *resolved, const char *origin, const char *typed_in)
{
	if (!typed_in || !strcmp(typed_in, resolved->directory))
		return;
	settings_anchor_commands(&resolved->settings, origin, typed_in);
	settings_anchor_commands(&resolved->flags, origin, typed_in);
}

static bool resolve_with(struct resolved *resolved, const struct resolve_input *input,
			 struct buf *error)
{
	struct settings *settings = &resolved->settings, paused = { 0 };
	struct remembered *remembered = &resolved->remembered;
	const char *paused_in = NULL;

	if (input->goes_on)
		paused_in = pause_read(remembered, input->dir, input->flags, &paused,
				       &resolved->lacking);
	resolved->is_paused = paused_in;
	settings_merge(&resolved->flags, &paused);
	settings_merge(&resolved->flags, input->flags);
	bool is_read = remembered_apply_flags(remembered, input->flags, input->session, error) &&
		       read_profile(resolved, error) &&
		       (!input->goes_on ||
			remembered_read_for_prompt(remembered, input->flags, settings, error));

	add_layers(resolved, &paused, input->flags);
	settings_release(&paused);
	keep_inherited_gates(&remembered->kept);
	if (!is_read || !choose_directory(resolved, input, paused_in, error))
		return false;
	anchor_flags(resolved, ORIGIN_FLAG, input->origin);
	anchor_flags(resolved, ORIGIN_PAUSED, paused_in);
	resolved->pi = pi_setup_load(resolved->directory, settings_count(settings, SET_BARE));
	settings_fill_from_pi(settings, resolved->pi->settings);
	return (!input->with_model || read_session(resolved, input->session, error)) &&
	       make_environment(resolved, input->session, error);
}

int resolve(struct resolved *resolved, const struct resolve_input *input, struct buf *error)
{
	struct resolve_input complete = *input;
	struct session_dir opened = SESSION_DIR_NONE;
	int status = EXIT_ERROR;

	*resolved =
		(struct resolved){ .settings.reads_pipes_later = input->flags->reads_pipes_later };
	complete.dir = input->dir ? input->dir : &opened;
	if (input->session && !input->dir &&
	    !session_dir_open(&opened, input->session, false, error))
		return EXIT_ERROR;
	if (remembered_read(&resolved->remembered, input->session, complete.dir, error))
		status = resolve_with(resolved, &complete, error) ? EXIT_OK : EXIT_USAGE;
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
	settings_release(&resolved->flags);
	remembered_release(&resolved->remembered);
	free(resolved->profile);
	free(resolved->directory);
	list_release_with_items(&resolved->env);
	pi_setup_free(resolved->pi);
	*resolved = (struct resolved){ 0 };
}
