#include "bash_output.h"

#include <stdlib.h>

#include "message.h"

/* Takes the last line off *text, with the empty one before it, if it starts with `prefix`.
 * Returns the rest of that line. */
static struct span take_note(struct span *text, const char *prefix)
{
	size_t start = text->len;

	while (start && text->data[start - 1] != '\n')
		start--;
	struct span line = span_from(*text, start);
	if (!span_starts_with(line, prefix))
		return NO_SPAN;
	text->len = start ? start - 1 : 0;
	return span_from(line, strlen(prefix));
}

/* False if the text does not say how the command ended. */
static bool take_failure(struct span *text, json_t *outcome)
{
	struct span code = take_note(text, "Command exited with code ");

	if (code.data)
		json_object_set_new(outcome, "exitCode", json_integer(strtol(code.data, NULL, 10)));
	else if (take_note(text, "Command aborted").data ||
		 take_note(text, "Command timed out").data)
		json_object_set_new(outcome, "cancelled", json_true());
	else
		return false;
	text->len -= text->len && span_is(*text, "(no output)\n");
	return true;
}

static void take_truncation(struct span *text, const json_t *result, json_t *outcome)
{
	json_t *path = json_object_get(json_object_get(result, "details"), "fullOutputPath");
	struct span rest = *text;

	rest.len -= rest.len && rest.data[rest.len - 1] == '\n'; /* if another note came after it */
	const char *note = take_note(&rest, "[Showing ").data;
	const char *unsaved = note ? strstr(note, "could not be saved: ") : NULL;
	if (!note || (!path && !unsaved))
		return;
	*text = rest;
	json_object_set_new(outcome, "truncated", json_true());
	if (path)
		json_object_set(outcome, "fullOutputPath", path);
	else
		json_object_set_new(outcome, "fullOutputError",
				    json_text((struct span){ unsaved, strcspn(unsaved, "]") }));
}

json_t *bash_output_of_result(const json_t *result, struct buf *error)
{
	json_t *outcome =
		json_pack("{ss sb sb}", "output", "", "cancelled", false, "truncated", false);
	struct buf whole = { 0 };

	message_add_text(&whole, result);
	struct span text = buf_span(&whole);
	if (!json_get_flag(result, "isError")) {
		json_object_set_new(outcome, "exitCode", json_integer(0));
	} else if (!take_failure(&text, outcome)) {
		buf_add(error, text.len ? text : span_of("the command did not run"));
		json_decref(outcome);
		outcome = NULL;
	}
	take_truncation(&text, result, outcome);
	if (!span_is(text, "(no output)"))
		json_object_set_new(outcome, "output", json_text(text));
	buf_release(&whole);
	return outcome;
}

static bool starts_with(struct span text, struct span start)
{
	return start.len <= text.len && span_equal((struct span){ text.data, start.len }, start);
}

struct span bash_output_news(struct span before, struct span now)
{
	struct span line;

	/* Either `now` reaches back as far or further, or lines have dropped off its front. */
	for (struct span rest = now; rest.len; span_next_line(&rest, &line))
		if (starts_with(rest, before))
			return span_from(rest, before.len);
	while (span_next_line(&before, &line))
		if (starts_with(now, before))
			return span_from(now, before.len);
	return now;
}
