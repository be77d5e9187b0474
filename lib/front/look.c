#include "front/look.h"

static const struct look looks[] = {
	{ "bash", "execute", "command", NULL, false },
	{ USER_COMMAND, "execute", "command", NULL, false },
	{ "read", "read", "path", NULL, true },
	{ "write", "edit", "path", NULL, true },
	{ "edit", "edit", "path", NULL, true },
	{ "grep", "search", "pattern", "path", false },
	{ "find", "search", "pattern", "path", false },
	{ "ls", "search", "path", NULL, false },
	{ "subagent", "think", "task", NULL, false },
	{ "tool_search", "search", "query", NULL, false },
	{ NULL, "other", "", NULL, false },
};

const struct look *look_of(const char *tool)
{
	const struct look *look = looks;

	while (look->name && strcmp(look->name, tool) != 0)
		look++;
	return look;
}

void look_add_subject(struct buf *out, const char *tool, json_t *arguments)
{
	const struct look *look = look_of(tool);
	const json_t *subject = look->name ? json_object_get(arguments, look->subject) : NULL;
	const char *scope = look->scope ? json_get_string(arguments, look->scope, NULL) : NULL;
	json_int_t offset = json_get_integer(arguments, "offset", 0);
	const char *key;
	json_t *value;

	if (!json_is_string(subject)) {
		json_object_foreach (arguments, key, value) {
			buf_printf(out, "%s%s=", out->len ? " " : "", key);
			json_add(out, value);
		}
		return;
	}
	buf_add(out, span_trim(json_span(subject)));
	if (scope)
		buf_printf(out, " in %s", scope);
	if (offset > 1)
		buf_printf(out, ":%lld", (long long)offset);
}
