#include "run/repeat.h"

#include <stdlib.h>

#include "message/message.h"
static bool same_member(const json_t *one, const json_t *other, const char *key)
{
	return json_equal(json_object_get(one, key), json_object_get(other, key));
}

/* A string is the same as one block of text. */
static bool same_content(const json_t *one, const json_t *other)
{
	const json_t *contents[] = { json_object_get(one, "content"),
				     json_object_get(other, "content") };

	for (size_t i = 0; i < COUNT_OF(contents); i++)
		if (json_array_size(contents[i]) == 1 && json_is_string(contents[1 - i]))
			return json_equal(json_object_get(json_array_get(contents[i], 0), "text"),
					  contents[1 - i]);
	return json_equal(contents[0], contents[1]) ||
	       (one && other && !contents[0] && !contents[1]);
}

/* Sorts the start of the current branch into the messages of --context and the entries of the
 * user's first messages. */
static void read_start(const struct session *session, const struct given *given, json_t *context,
		       json_t *prompts)
{
	size_t *path = session_path_to(session, session->entry_count - 1);

	for (size_t *at = path;
	     *at != NO_ENTRY && json_array_size(prompts) <= json_array_size(given->prompt); at++) {
		const struct entry *entry = &session->entries[*at];
		json_t *line = entry->role ? session_parse_line(session, entry) : NULL;
		json_t *message = json_object_get(line, "message");
		const json_t *expected = json_array_get(given->context, json_array_size(context));

		if (json_get_flag(line, FIELD_IMPORTED) || json_equal(message, expected))
			json_array_append(context, message);
		else if (entry->is_prompt)
			json_array_append(prompts, line);
		json_decref(line);
	}
	free(path);
}

static bool has_same_text(const json_t *prompt, const json_t *stored)
{
	for (size_t i = 0, users = 0; i < json_array_size(prompt); i++) {
		const json_t *message = json_array_get(prompt, i);

		if (message_is_prompt(message) &&
		    !same_content(message,
				  json_object_get(json_array_get(stored, users++), "message")))
			return false;
	}
	return true;
}

static enum input compare_prompt(const struct given *given, const json_t *stored)
{
	const json_t *source = json_object_get(json_array_get(stored, 0), FIELD_SOURCE);

	if (!source || !given->source)
		return has_same_text(given->prompt, stored) ? INPUT_SAME : INPUT_OTHER;
	if (!same_member(source, given->source, "typed"))
		return INPUT_OTHER;
	return same_member(source, given->source, "files") ? INPUT_SAME : INPUT_OTHER_FILES;
}

/* A run may have been killed before it had stored all of its context. */
static enum input compare_context(const struct given *given, const json_t *stored, bool is_whole)
{
	size_t count = json_array_size(given->context);
	bool differs = is_whole && count != json_array_size(stored);

	for (size_t i = 0; i < json_array_size(stored); i++)
		differs |=
			!same_content(json_array_get(stored, i), json_array_get(given->context, i));
	if (!count || !differs)
		return INPUT_SAME;
	return given->context_is_piped ? INPUT_OTHER : INPUT_OTHER_FILES;
}

bool repeat_compare(const struct session *session, const struct given *given, struct facts *facts)
{
	json_t *context = json_array(), *prompts = json_array();
	struct session whole = { 0 };
	struct buf ignored = { 0 };

	/* After a compaction, a run does not load the start of the session. */
	if (session->compaction != NO_ENTRY &&
	    session_load(&whole, session->path, SESSION_WHOLE, &ignored))
		session = &whole;
	read_start(session, given, context, prompts);
	bool has_had_prompt =
		json_array_size(prompts) || session->length > json_array_size(context);
	enum input of_prompt =
		json_array_size(prompts) ? compare_prompt(given, prompts) : INPUT_SAME;
	enum input of_context = compare_context(given, context, has_had_prompt);

	facts->input = of_prompt > of_context ? of_prompt : of_context;
	session_close(&whole);
	buf_release(&ignored);
	json_decref(context);
	json_decref(prompts);
	return has_had_prompt;
}
