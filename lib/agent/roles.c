#include "agent/roles.h"

#include <stdlib.h>

#include "proc/process.h"
#include "session/dir.h"
#include "settings/profile.h"

/* {"profile-file": [PATH...], "other-command": [COMMAND...]} */
#define PROTECTED_VARIABLE "PI_PROTECTED"

int roles_levels_left(void)
{
	const char *text = getenv(DEPTH_VARIABLE);
	long depth = text ? strtol(text, NULL, 10) : 0;

	return depth >= 0 && depth < DEPTH_MAX ? DEPTH_MAX - (int)depth : 0;
}

static void add_once(struct settings *settings, enum setting_id id, const char *value)
{
	if (!settings_include(settings, id, value))
		settings_put(settings, id, value, "another agent");
}

static void add_protected(struct settings *settings, const struct settings *source)
{
	struct list files = { 0 };

	settings_add_files(source, SETTING_PROTECTED, "", &files);
	for (size_t i = 0; i < files.count; i++)
		add_once(settings, SET_PROFILE_FILE, files.items[i]);
	list_release_with_items(&files);
	FOR_EACH_SETTING (id) {
		bool runs_outside = setting_is_command(id) && id != SET_TOOL_CMD && id != SET_UNTIL;

		for (size_t i = 0; runs_outside && i < settings_count(source, id); i++)
			add_once(settings, SET_OTHER_COMMAND, settings_text_at(source, id, i));
	}
}

/* A role may have roles of its own, so the list grows while it is read. */
static bool read_roles(struct settings *settings, struct buf *error)
{
	struct settings all = { 0 };
	bool is_read = true;

	settings_copy(&all, settings, SET_SUBAGENT);
	for (size_t i = 0; is_read && i < settings_count(&all, SET_SUBAGENT); i++) {
		const char *reference = settings_text_at(&all, SET_SUBAGENT, i);
		struct settings role = { 0 };

		is_read = !strcmp(reference, ROLE_SELF) || profile_read(reference, &role, error);
		add_protected(settings, &role);
		for (size_t j = 0; j < settings_count(&role, SET_SUBAGENT); j++)
			add_once(&all, SET_SUBAGENT, settings_text_at(&role, SET_SUBAGENT, j));
		settings_release(&role);
	}
	if (!is_read)
		buf_add_text(error, " (--subagent takes a profile, or self)");
	settings_release(&all);
	return is_read;
}

static void hand_down(const struct settings *settings, const char *session, struct list *env)
{
	struct settings handed = { 0 };
	struct buf text = { 0 };
	char *folder = session_dir_path(session, NULL);

	add_protected(&handed, settings);
	add_once(&handed, SET_PROFILE_FILE, session);
	add_once(&handed, SET_PROFILE_FILE, folder);
	json_add_new(&text, settings_to_json(&handed, SETTING_INTERNAL));
	env_set(env, PROTECTED_VARIABLE, text.data);
	buf_release(&text);
	free(folder);
	settings_release(&handed);
}

bool roles_protect(struct settings *settings, const char *session, struct list *env,
		   struct buf *error)
{
	const char *inherited = getenv(PROTECTED_VARIABLE);
	json_t *above = inherited ? json_parse(span_of(inherited), NULL) : NULL;

	settings_read_json(settings, above, SETTING_INTERNAL, "the agent above");
	json_decref(above);
	if (!read_roles(settings, error))
		return false;
	if (session && settings_count(settings, SET_SUBAGENT))
		hand_down(settings, session, env);
	return true;
}
