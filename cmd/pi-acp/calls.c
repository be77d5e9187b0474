/* Tool calls as the editor shows them: a title, a status, and the output or the diffs. */
#include <stdlib.h>
#include <sys/stat.h>

#include "acp.h"
#include "base/dirs.h"
#include "base/path.h"
#include "base/utf8.h"
#include "front/look.h"
#include "message/message.h"

/* A larger file that a call would overwrite is shown without its old text. */
enum { OLD_TEXT_MAX = 1024 * 1024, SUBJECT_MAX = 200 };

/* There is no diff without a new text. */
static void add_diff(json_t *shown, const char *path, json_t *old_text, json_t *new_text)
{
	if (!json_is_string(new_text))
		return;
	json_set_default_new(shown, "content", json_array());
	json_array_append_new(json_object_get(shown, "content"),
			      json_pack("{ss so sO* sO}", "type", "diff", "path",
					json_text(span_of(path)), "oldText",
					json_is_string(old_text) ? old_text : NULL, "newText",
					new_text));
}

static void add_edit(json_t *shown, const char *path, const json_t *edit)
{
	add_diff(shown, path, json_object_get(edit, "oldText"), json_object_get(edit, "newText"));
}

/* A call that needs no permission may have run by now. The file's old text is then not known, and
 * the whole of the new text is shown as added. */
static void add_write(json_t *shown, const char *path, json_t *content, bool is_live)
{
	struct buf bytes = { 0 };
	struct stat status;
	bool is_read = is_live && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		       file_read(path, &bytes, OLD_TEXT_MAX) == 0;
	json_t *old_text = is_read ? json_text(buf_span(&bytes)) : NULL;

	add_diff(shown, path, json_equal(old_text, content) ? NULL : old_text, content);
	json_decref(old_text);
	buf_release(&bytes);
}

/* Gives a call its location and diffs. */
static void add_file(json_t *shown, const char *directory, const json_t *arguments, bool is_live)
{
	char *given = path_from_model(json_get_string(arguments, "path", ""));
	char *absolute = dirs_absolute_in(directory, given), *path = path_tidy(absolute);
	const json_t *edits = json_object_get(arguments, "edits");
	json_int_t line = json_get_integer(arguments, "offset", 0);

	json_object_set_new(shown, "locations",
			    json_pack("[{so so*}]", "path", json_text(span_of(path)), "line",
				      line > 0 && line < INT32_MAX ? json_integer(line) : NULL));
	if (json_member_is(shown, "name", "write"))
		add_write(shown, path, json_object_get(arguments, "content"), is_live);
	if (json_member_is(shown, "name", "edit")) {
		for (size_t i = 0; i < json_array_size(edits); i++)
			add_edit(shown, path, json_array_get(edits, i));
		add_edit(shown, path, arguments);
	}
	free(given);
	free(absolute);
	free(path);
}

/* Sets the fields that say what a call will do. A command is its own title, and is never cut. */
static void describe(const struct editor_session *session, json_t *shown, json_t *arguments,
		     bool is_live)
{
	const char *name = json_get_string(shown, "name", "");
	const struct look *look = look_of(name);
	struct buf subject = { 0 };

	look_add_subject(&subject, name, arguments);
	struct span start = utf8_head(buf_span(&subject), SUBJECT_MAX);
	json_object_set_new(shown, "title",
			    !strcmp(look->kind, "execute") && subject.len
				    ? json_text(buf_span(&subject))
				    : json_textf("%s%s%.*s", name, start.len ? " " : "",
						 (int)start.len, start.data));
	json_object_set_new(shown, "kind", json_string(look->kind));
	json_object_set(shown, "rawInput", arguments);
	json_object_del(shown, "content");
	if (look->name && json_get_string(arguments, "path", NULL))
		add_file(shown, settings_text(&session->front.flags, SET_DIRECTORY), arguments,
			 is_live);
	buf_release(&subject);
}

/* A model may use an id again, but the editor needs one that the session has never had, even in an
 * earlier process. So the time and a count are added. */
json_t *calls_announce(struct editor_session *session, const char *id, const char *name,
		       json_t *arguments, bool is_live)
{
	static unsigned count;
	json_t *new_id = json_textf("%s#%llx.%u", id, (unsigned long long)clock_wall_ms(), ++count);
	json_t *shown =
		json_pack("{so ss ss}", "toolCallId", new_id, "name", name, "status", "pending");

	json_array_append_new(session->open_calls, json_pack("{ss so}", "id", id, "shown", shown));
	describe(session, shown, arguments, is_live);
	updates_send_new(session, "tool_call", json_incref(shown));
	return shown;
}

static const char *id_at(const struct editor_session *session, size_t at)
{
	return json_get_string(json_array_get(session->open_calls, at), "id", NULL);
}

/* The oldest open call with this id as the editor has it, or NULL. *at gets its position. */
static json_t *find(const struct editor_session *session, struct span id, size_t *at)
{
	for (*at = 0; id_at(session, *at) && !span_is(id, id_at(session, *at)); ++*at)
		continue;
	return json_object_get(json_array_get(session->open_calls, *at), "shown");
}

/* Steals the block. */
static json_t *content_new(json_t *block)
{
	return json_pack("{ss so}", "type", "content", "content", block);
}

/* A result replaces the call's content, unless that is a diff which still holds. */
void calls_update(struct editor_session *session, const char *id, const char *status,
		  const json_t *result)
{
	size_t at;
	const json_t *shown = find(session, span_of(id), &at);

	if (!shown)
		return;
	json_t *diffs = strcmp(status, "failed") ? json_object_get(shown, "content") : NULL;
	json_t *blocks = updates_blocks_of(result);
	for (size_t i = 0; i < json_array_size(blocks); i++)
		json_array_set_new(blocks, i, content_new(json_incref(json_array_get(blocks, i))));
	updates_send_new(session, "tool_call_update",
			 json_pack("{sO ss sO*}", "toolCallId",
				   json_object_get(shown, "toolCallId"), "status", status,
				   "content",
				   !result ? NULL
				   : diffs ? diffs
					   : blocks));
	if (strcmp(status, "in_progress") != 0)
		json_array_remove(session->open_calls, at);
	json_decref(blocks);
}

/* The calls of a sub-agent that the editor was asked about, as "ID/...", end with the sub-agent. */
void calls_end(struct editor_session *session, const json_t *record, const json_t *result)
{
	const char *id = json_get_string(record, "toolCallId", "");
	const char *status = json_get_flag(record, "isError") ? "failed" : "completed";
	char *inner = xformat("%s/", id);

	for (size_t i = json_array_size(session->open_calls); i--;)
		if (span_starts_with(span_of(id_at(session, i)), inner))
			calls_update(session, id_at(session, i), status, NULL);
	calls_update(session, id, status, result);
	free(inner);
}

void calls_fail_open(struct editor_session *session)
{
	while (id_at(session, 0))
		calls_update(session, id_at(session, 0), "failed", NULL);
}

json_t *calls_show_waiting(struct editor_session *session)
{
	const json_t *waiting = session->front.waiting;
	const char *id = json_get_string(waiting, "toolCallId", ""), *suffix = strrchr(id, '@');
	struct span reason = json_span(json_object_get(waiting, "reason"));
	json_t *arguments = json_object_get(waiting, "args");
	size_t at;
	json_t *shown = find(session, span_of(id), &at);

	/* pi-ctl adds a suffix to an id that the session has had before. */
	if (!shown && suffix)
		shown = find(session, (struct span){ id, (size_t)(suffix - id) }, &at);
	/* A sub-agent's call has not been announced. */
	if (!shown)
		shown = calls_announce(session, id, json_get_string(waiting, "toolName", ""),
				       arguments, true);
	describe(session, shown, arguments, true);
	updates_send_new(session, "tool_call_update", json_incref(shown));

	/* The editor shows the content with the question: any diff, and then why the call waits. */
	json_t *asked = json_deep_copy(shown);
	json_set_default_new(asked, "content", json_array());
	if (reason.len)
		json_array_append_new(json_object_get(asked, "content"),
				      content_new(message_text_block(reason)));
	return asked;
}
