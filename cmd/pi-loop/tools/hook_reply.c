#include "tools/hook_reply.h"

#include "message/message.h"

enum { NAMED_FIELDS_MAX = 8 };

enum type { ANY, BOOLEAN, OBJECT, TEXT, CONTENT };

static const char *const type_names[] = {
	[BOOLEAN] = "true or false",
	[OBJECT] = "an object",
	[TEXT] = "a string that is not empty",
	[CONTENT] = "a string or an array of blocks",
};

static const struct field {
	enum hook_kind kind;
	enum type type;
	const char *name;
	bool decides;
} fields[] = {
	{ HOOK_BEFORE_TOOL, BOOLEAN, "block", true },
	{ HOOK_BEFORE_TOOL, BOOLEAN, "defer", true },
	{ HOOK_BEFORE_TOOL, OBJECT, "args", true },
	{ HOOK_BEFORE_TOOL, BOOLEAN, "terminate", false },
	{ HOOK_AFTER_TOOL, CONTENT, "content", true },
	{ HOOK_AFTER_TOOL, ANY, "details", true },
	{ HOOK_AFTER_TOOL, BOOLEAN, "isError", true },
	{ HOOK_AFTER_TOOL, BOOLEAN, "terminate", true },
	{ HOOK_STOP_AFTER_TURN, BOOLEAN, "stop", true },
	{ HOOK_STOP_AFTER_TURN, TEXT, "continue", true },
	{ HOOK_STOP_AFTER_TURN, TEXT, "fail", true },
};

static bool has_type(json_t *reply, const struct field *field)
{
	const json_t *value = json_object_get(reply, field->name);

	switch (field->type) {
	case BOOLEAN:
		return json_is_boolean(value);
	case OBJECT:
		return json_is_object(value);
	case TEXT:
		return span_trim(json_span(value)).len;
	case CONTENT:
		return message_tidy_content(reply);
	default:
		return true;
	}
}

static bool decides(const json_t *reply, const struct field *field)
{
	/* The request has "isError" too, so beside "result" it is only an echo. */
	bool is_echo = !strcmp(field->name, "isError") && json_object_get(reply, "result");

	return field->decides && !is_echo && json_object_get(reply, field->name);
}

static void explain_undecided(json_t *reply, enum hook_kind kind, struct buf *error)
{
	const char *name, *separator = " ";
	size_t count = 0;
	json_t *value;

	buf_add_text(error, "failed: its reply decides nothing. It has");
	json_object_foreach (reply, name, value)
		if (count++ < NAMED_FIELDS_MAX)
			buf_printf(error, "%s\"%.40s\"", count > 1 ? ", " : " ", name);
	buf_add_text(error, "; print nothing, or an object with one of");
	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
		if (field->kind == kind && field->decides) {
			buf_printf(error, "%s\"%s\"", separator, field->name);
			separator = ", ";
		}
	}
	if (kind == HOOK_AFTER_TOOL && json_object_get(reply, "result"))
		buf_add_text(error, ", not inside \"result\"");
}

json_t *hook_ask(struct stage *hook, enum hook_kind kind, json_t *request, struct buf *error)
{
	json_t *reply = stage_ask_new(hook, json_incref(request), error);
	const struct field *mistyped = NULL;
	bool is_decided = !json_object_size(reply);

	for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
		if (field->kind != kind || !json_object_get(reply, field->name))
			continue;
		is_decided |= decides(reply, field);
		if (json_is_null(json_object_get(reply, field->name)))
			json_object_del(reply, field->name);
		else if (!has_type(reply, field))
			mistyped = field;
	}
	if (is_decided && !mistyped)
		return reply;
	stage_add_name(hook, error);
	if (mistyped)
		buf_printf(error, "failed: \"%s\" must be %s", mistyped->name,
			   type_names[mistyped->type]);
	else
		explain_undecided(reply, kind, error);
	json_decref(reply);
	return NULL;
}
