#include "agent/pause.h"

#include <stdlib.h>

#include "session/open_calls.h"

bool pause_store(const struct session_dir *dir, const struct settings *flags,
		 const struct settings *in_force, const char *directory, struct buf *error)
{
	const char *exported_model = getenv("PI_MODEL");
	struct settings paused = { 0 };

	settings_merge(&paused, flags);
	if (!settings_count(in_force, SET_MODEL) && exported_model && *exported_model)
		settings_put(&paused, SET_MODEL, exported_model, ORIGIN_FLAG);
	FOR_EACH_SETTING (id) {
		/* Of a guard, only "none" is needed here: it outweighs the profile for this run. */
		bool is_kept =
			setting_has(id, SETTING_KEPT | SETTING_FOR_PROMPT) || id == SET_PROFILE;
		bool was_set_since = !strcmp(settings_origin(in_force, id), ORIGIN_STORED);

		if ((is_kept && !settings_is(&paused, id, "none")) || was_set_since ||
		    id == SET_TRACE)
			settings_put(&paused, id, NULL, NULL);
	}
	json_t *options = settings_to_json(&paused, SETTING_FLAG);

	/* A header's value is often a key. */
	if (settings_count(&paused, SET_HEADER))
		json_object_set_new(options, "header", json_pack("[n]"));
	settings_release(&paused);
	return remember_new(dir, "paused",
			    json_pack("{s:o, s:o}", "options", options, "directory",
				      json_text(span_of(directory))),
			    error);
}

static bool calls_wait(const struct session_dir *dir)
{
	struct buf ignored = { 0 };
	struct session session;
	struct open_calls open;

	session_load(&session, dir->session_path, SESSION_RECENT, &ignored);
	open_calls_read(&open, &session, dir);
	bool wait = open.wait;
	open_calls_release(&open);
	session_close(&session);
	buf_release(&ignored);
	return wait;
}

const char *pause_read(const struct remembered *remembered, const struct session_dir *dir,
		       const struct settings *typed, struct settings *paused,
		       const struct setting **lacking)
{
	const json_t *pause = remembered_get(remembered, "paused");
	const json_t *options = json_object_get(pause, "options");

	if (!pause || !calls_wait(dir))
		return NULL;
	settings_read_json(paused, options, SETTING_FLAG, ORIGIN_PAUSED);
	FOR_EACH_SETTING (id) {
		const json_t *values = json_object_get(options, setting_table[id].name);

		if (settings_count(typed, id))
			settings_put(paused, id, NULL, NULL);
		else if (settings_count(paused, id) < json_array_size(values))
			*lacking = &setting_table[id];
	}
	/* These replace a stored flag of another name, which would outweigh them. */
	if (settings_count(typed, SET_PROFILE))
		settings_put(paused, SET_NO_PROFILE, NULL, NULL);
	if (settings_count(typed, SET_BASE_URL) || settings_count(typed, SET_API))
		settings_put(paused, SET_LLM_CMD, NULL, NULL);
	if (settings_count(typed, SET_MCP))
		settings_put(paused, SET_NO_MCP, NULL, NULL);
	return json_get_string(pause, "directory", "");
}
