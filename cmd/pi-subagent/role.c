#include "role.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "settings/profile.h"

enum { DESCRIPTION_MAX = 300 };

/* What belongs to the parent's own task, and not even `self` gets. The gates and the budget reach
 * a sub-agent through its environment. */
static const enum setting_id parents_own[] = {
	SET_PROFILE,        SET_DIRECTORY,   SET_SCHEMA, SET_TOOLS,    SET_QUEUE_CMD,
	SET_LISTEN,         SET_LISTEN_SYNC, SET_GATE,   SET_MAX_COST, SET_CHECKPOINT,
	SET_TRY_CHECKPOINT, SET_POOL,        SET_TRACE,
};

/* Where the tools come from. A role that says nothing of one has its parent's. */
static const enum setting_id tool_sources[] = { SET_TOOL_DIR, SET_TOOL_CMD, SET_MCP, SET_MCP_CONFIG,
						SET_BARE };

static const char *file_name(const char *reference)
{
	return profile_is_name(reference) ? reference : strrchr(reference, '/') + 1;
}

/* The file's name, less a ".profile" at its end. */
static struct span name_of(const char *reference)
{
	const char *name = file_name(reference), *ending = strrchr(name, '.');

	return ending && !strcmp(ending, ".profile")
		       ? (struct span){ name, (size_t)(ending - name) }
		       : span_of(name);
}

static const char *default_role(const struct settings *parent)
{
	return settings_include(parent, SET_SUBAGENT, ROLE_SELF)
		       ? ROLE_SELF
		       : settings_text_at(parent, SET_SUBAGENT, 0);
}

static void list_roles(struct buf *out, const struct settings *parent)
{
	for (size_t i = 0; i < settings_count(parent, SET_SUBAGENT); i++) {
		const char *reference = settings_text_at(parent, SET_SUBAGENT, i);
		struct buf comment = { 0 };

		if (strcmp(reference, ROLE_SELF) != 0)
			profile_add_first_comment(reference, &comment);
		else
			buf_add_text(&comment, "An agent like you");
		buf_add_char(out, '\n');
		buf_add(out, name_of(reference));
		buf_add_text(out, strcmp(reference, default_role(parent)) ? "" : " (default)");
		buf_add_text(out, comment.len ? ": " : "");
		buf_add(out, utf8_head(buf_span(&comment), DESCRIPTION_MAX));
		buf_release(&comment);
	}
}

json_t *role_describe_tool(const struct settings *parent)
{
	struct buf text = { 0 };

	buf_add_text(&text, "Give a task to another agent, which knows nothing of this "
			    "conversation, and get its answer. Roles:");
	list_roles(&text, parent);
	json_t *tool =
		json_pack("{s:s, s:o, s:{s:s, s:{s:{s:s, s:s}, s:{s:s}, s:{s:s, s:s}}, s:[s]}}",
			  "name", "subagent", "description", json_text(buf_span(&text)),
			  "parameters", "type", "object", "properties", "task", "type", "string",
			  "description", "All that it needs to know", "role", "type", "string",
			  "background", "type", "boolean", "description",
			  "Return at once; its answer comes as a message", "required", "task");
	buf_release(&text);
	return tool;
}

static const char *find_role(const struct settings *parent, const char *name, struct buf *error)
{
	if (!name || !*name)
		return default_role(parent);
	for (size_t i = 0; i < settings_count(parent, SET_SUBAGENT); i++) {
		const char *reference = settings_text_at(parent, SET_SUBAGENT, i);

		if (span_is(name_of(reference), name) || !strcmp(file_name(reference), name))
			return reference;
	}
	buf_printf(error, "There is no role \"%s\". The roles are:", name);
	list_roles(error, parent);
	return NULL;
}

static void take_from_self(struct settings *flags, const struct settings *parent)
{
	FOR_EACH_SETTING (id)
		if (!setting_is_dropper(id) && !setting_has(id, SETTING_FOR_PROMPT))
			settings_copy(flags, parent, id);
	for (size_t i = 0; i < COUNT_OF(parents_own); i++)
		settings_put(flags, parents_own[i], NULL, NULL);
	settings_put(flags, SET_NO_PROFILE, "", ORIGIN_FLAG);
}

/* A role that names a server or a provider gets none of the parent's addresses or keys. */
static void take_for_role(struct settings *flags, const struct settings *parent,
			  const struct settings *role)
{
	const char *model = settings_text(role, SET_MODEL);
	bool names_server = settings_count(role, SET_LLM_CMD) || settings_count(role, SET_BASE_URL);
	bool names_provider = names_server || (model && strchr(model, '/'));

	FOR_EACH_SETTING (id) {
		bool is_shared = id == SET_LLM_CMD ? !names_server
				 : setting_has(id, SETTING_MODEL) || id == SET_FALLBACK_MODEL
					 ? !names_server && !model
					 : setting_has(id, SETTING_PROVIDER) && !names_provider;

		if (is_shared && !settings_count(role, id))
			settings_copy(flags, parent, id);
	}
	for (size_t i = 0; i < COUNT_OF(tool_sources); i++)
		if (!settings_count(role, tool_sources[i]))
			settings_copy(flags, parent, tool_sources[i]);
	settings_copy(flags, parent, SET_NO_MCP);
}

/* --no-sandbox drops the role's allowances. A role with a sandbox of its own keeps those that the
 * parent has too. */
static void confine(struct settings *flags, const struct settings *parent,
		    const struct settings *role)
{
	settings_put(flags, SET_NO_SANDBOX, "", ORIGIN_FLAG);
	settings_put(flags, SET_SANDBOX, "", ORIGIN_FLAG);
	settings_put(flags, SET_SANDBOX_ALLOW, NULL, NULL);
	settings_put(flags, SET_DIRECTORY, ".", ORIGIN_FLAG);
	for (size_t i = 0; i < settings_count(parent, SET_SANDBOX_ALLOW); i++) {
		const char *allowance = settings_text_at(parent, SET_SANDBOX_ALLOW, i);

		if (!settings_count(role, SET_SANDBOX) || !strcmp(allowance, "landlock") ||
		    settings_include(role, SET_SANDBOX_ALLOW, allowance))
			settings_put(flags, SET_SANDBOX_ALLOW, allowance, ORIGIN_FLAG);
	}
}

/* The parent's model and tools may have changed since it gave us its options. */
static void take_state(struct settings *parent, const json_t *state)
{
	const char *model = json_get_string(state, "model", NULL);
	const char *thinking = json_get_string(state, "thinkingLevel", "off");
	const json_t *tools = json_object_get(state, "tools");
	struct buf names = { 0 };

	if (model)
		settings_put(parent, SET_MODEL, model, ORIGIN_FLAG);
	if (state && (strcmp(thinking, "off") != 0 || settings_count(parent, SET_THINKING)))
		settings_put(parent, SET_THINKING, thinking, ORIGIN_FLAG);
	for (size_t i = 0; i < json_array_size(tools); i++)
		buf_printf(&names, "%s%s", i ? "," : "",
			   json_string_value(json_array_get(tools, i)));
	if (tools || settings_count(parent, SET_TOOLS))
		settings_put(parent, SET_MAX_TOOLS,
			     tools ? buf_text(&names) : settings_text(parent, SET_TOOLS),
			     ORIGIN_FLAG);
	buf_release(&names);
}

bool role_make_flags(struct settings *flags, const char *name, const struct settings *parent,
		     const json_t *state, struct buf *error)
{
	const char *reference = find_role(parent, name, error);
	bool is_self = reference && !strcmp(reference, ROLE_SELF);
	struct settings role = { 0 }, now = { 0 };
	bool is_read = is_self || (reference && profile_read(reference, &role, error));

	settings_merge(&now, parent);
	take_state(&now, state);
	if (is_self) {
		take_from_self(flags, &now);
	} else if (is_read) {
		settings_put(flags, SET_PROFILE, reference, ORIGIN_FLAG);
		take_for_role(flags, &now, &role);
	}
	settings_copy(flags, &now, SET_MAX_TOOLS);
	if (settings_count(parent, SET_SANDBOX))
		confine(flags, parent, &role);
	settings_release(&role);
	settings_release(&now);
	return is_read;
}
