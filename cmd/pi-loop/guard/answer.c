#include "guard/answer.h"

#include <sys/stat.h>

#include "base/file.h"
#include "message/message.h"
#include "schema/schema.h"

#define MAPS_OF_SCHEMAS                                                                            \
	"properties|patternProperties|dependentSchemas|dependencies|$defs|definitions"

/* In the wrapper, the schema's own root has another address. With `is_map`, the keys are names and
 * not keywords. */
static void move_references(json_t *schema, bool is_map)
{
	const char *reference = json_get_string(schema, "$ref", "");
	const char *key;
	json_t *member;

	if (*reference == '#')
		json_object_set_new(schema, "$ref",
				    json_textf("#/properties/value%s", reference + 1));
	json_object_foreach (schema, key, member)
		if (is_map || !is_one_of(key, "const|enum"))
			move_references(member, !is_map && is_one_of(key, MAPS_OF_SCHEMAS));
	for (size_t i = 0; i < json_array_size(schema); i++)
		move_references(json_array_get(schema, i), false);
}

/* A pipe can be read only once, so it never counts as changed. */
static uint64_t stamp_of(const char *path)
{
	struct stat status = { 0 };

	stat(path, &status);
	return S_ISFIFO(status.st_mode) ? 0 : file_stamp(&status);
}

bool answer_is_current(const struct answer *answer, const char *schema_path)
{
	return schema_path ? answer->parameters && answer->stamp == stamp_of(schema_path)
			   : !answer->parameters;
}

bool answer_open(struct answer *answer, const char *schema_path, struct buf *error)
{
	answer_release(answer);
	if (!schema_path)
		return true;
	answer->stamp = stamp_of(schema_path);
	json_t *schema = schema_read_file(schema_path, error);

	if (!schema)
		return false;
	answer->is_wrapped =
		!json_member_is(schema, "type", "object") &&
		(json_object_get(schema, "type") || !json_object_get(schema, "properties"));
	if (!answer->is_wrapped) {
		json_set_default_new(schema, "type", json_string("object"));
		answer->parameters = schema;
		return true;
	}
	move_references(schema, false);
	json_object_del(schema, "$id"); /* it would make the inner schema their root again */
	answer->parameters = json_pack("{s:s, s:O*, s:{s:o}, s:[s]}", "type", "object", "$schema",
				       json_object_get(schema, "$schema"), "properties", "value",
				       schema, "required", "value");
	return true;
}

json_t *answer_definition(const struct answer *answer)
{
	return json_pack(
		"{s:s, s:s, s:O}", "name", ANSWER_TOOL, "description",
		"Give your final answer. Call this once, when the work is done; it ends the run.",
		"parameters", answer->parameters);
}

static void take_value(struct answer *answer, json_t *arguments)
{
	json_decref(answer->value);
	answer->value =
		json_incref(answer->is_wrapped ? json_object_get(arguments, "value") : arguments);
}

json_t *answer_take_call(struct answer *answer, json_t *arguments)
{
	take_value(answer, arguments);
	return json_pack("{s:o, s:{s:O}, s:b}", "content",
			 message_text_content(span_of("The answer was accepted.")), "details",
			 "answer", answer->value, "terminate", true);
}

/* Models put JSON in a code block, even when told not to. */
static struct span without_fence(struct span text)
{
	struct span rest = span_trim(text), opening;

	if (!span_starts_with(rest, "```") || !span_next_line(&rest, &opening) || rest.len < 3 ||
	    !span_is(span_from(rest, rest.len - 3), "```"))
		return text;
	return (struct span){ rest.data, rest.len - 3 };
}

static void take_if_fitting(struct answer *answer, json_t *given)
{
	if (!given)
		return;
	json_t *arguments =
		answer->is_wrapped ? json_pack("{s:O}", "value", given) : json_incref(given);
	json_t *fitting = schema_check_answer(answer->parameters, arguments, &answer->why);

	if (fitting)
		take_value(answer, fitting);
	json_decref(fitting);
	json_decref(arguments);
}

static void take_text(struct answer *answer, const json_t *reply)
{
	struct buf text = { 0 };

	message_add_text(&text, reply);
	json_t *given = json_parse(without_fence(buf_span(&text)), NULL);

	/* A reply that was cut off may still parse: 125 cut to 12. */
	if (json_member_is(reply, "stopReason", "length"))
		buf_add_text(&answer->why, "The reply was cut off at the output limit.");
	else if (!given)
		buf_add_text(&answer->why, "The reply is not a JSON value.");
	else
		take_if_fitting(answer, given);
	json_decref(given);
	buf_release(&text);
}

static bool is_failed_call(const json_t *result)
{
	return json_get_flag(result, "isError") && !json_member_is(result, "toolName", ANSWER_TOOL);
}

/* The model wrote its answer before it knew that the call would fail. */
static void drop_premature_value(struct answer *answer)
{
	if (!answer->value)
		return;
	json_decref(answer->value);
	answer->value = NULL;
	buf_add_text(&answer->why, "That answer is not final, as a call beside it failed. Take the "
				   "results into account.");
}

bool answer_ends_loop(struct answer *answer, const json_t *reply, const json_t *results)
{
	if (!answer->parameters)
		return false;
	bool is_text = !message_has_call(reply, NULL);

	buf_clear(&answer->why);
	if (is_text)
		take_text(answer, reply);
	for (size_t i = 0; i < json_array_size(results); i++)
		if (is_failed_call(json_array_get(results, i)))
			drop_premature_value(answer);
	answer->misfits = !answer->value && (is_text || message_has_call(reply, ANSWER_TOOL))
				  ? answer->misfits + 1
				  : 0;
	return answer->value || answer->why.len || answer->misfits >= ANSWER_TRIES;
}

json_t *answer_recall(struct answer *answer, const struct session *session)
{
	bool has_failed_call = false;

	answer_forget(answer);
	for (size_t at = session->length; answer->parameters && at--;) {
		const struct entry *entry = session_at(session, at);
		json_t *message = session_message(session, at);

		if (entry->role == ROLE_ASSISTANT && !entry->failed && at + 1 == session->length &&
		    !message_has_call(message, NULL))
			take_text(answer, message);
		else if (!answer->value && json_member_is(message, "toolName", ANSWER_TOOL))
			take_if_fitting(answer, json_object_get(json_object_get(message, "details"),
								"answer"));
		has_failed_call |= is_failed_call(message);
		json_decref(message);
		if (entry->role != ROLE_TOOL_RESULT)
			break;
	}
	if (has_failed_call)
		drop_premature_value(answer);
	json_t *value = answer->value;

	answer->value = NULL;
	return value;
}

json_t *answer_correction(struct answer *answer)
{
	buf_add_text(&answer->why,
		     "\nGive your final answer by calling the tool \"" ANSWER_TOOL "\".");
	json_t *message =
		message_notice_new("schema", message_text_content(buf_span(&answer->why)));

	buf_clear(&answer->why);
	return message;
}

void answer_forget(struct answer *answer)
{
	json_decref(answer->value);
	buf_release(&answer->why);
	answer->value = NULL;
	answer->misfits = 0;
}

void answer_release(struct answer *answer)
{
	answer_forget(answer);
	json_decref(answer->parameters);
	answer->parameters = NULL;
}
