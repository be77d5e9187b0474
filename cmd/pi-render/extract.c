#include "extract.h"

#include <stdlib.h>

#include "message/message.h"
#include "messages.h"
#include "json/scan.h"

/* The message in an event or an entry. A record with no type is one itself, and so are the
 * session's other entries, such as a compaction. */
static struct span message_in(struct span record, struct span type)
{
	if (scan_string_is(type, "message_end") || scan_string_is(type, "message") ||
	    scan_string_is(type, "done"))
		return scan_member(record, "message");
	if (scan_string_is(type, "compaction_end"))
		return scan_member(record, "result");
	return !type.data || scan_member(record, "parentId").data ? record : NO_SPAN;
}

static void keep_for_page(json_t *kept, struct span record, struct span type)
{
	if (scan_string_is(type, "done") || scan_string_is(type, "error")) {
		json_t *event = json_parse(record, NULL);

		json_array_append(kept, messages_of_reply(event));
		json_decref(event);
	} else if (!scan_string_is(type, "compaction_end") && message_in(record, type).data) {
		json_array_append_new(kept, json_parse(message_in(record, type), NULL));
	}
}

static bool has_role(struct span message, struct span type, const char *role)
{
	if (scan_string_is(type, "done"))
		return !strcmp(role, "assistant");
	if (scan_string_is(type, "compaction") || scan_string_is(type, "compaction_end"))
		return !strcmp(role, "compactionSummary");
	return scan_string_is(scan_member(message, "role"), role);
}

/* The answer that a run settled on counts as a reply. A typed one is JSON, printed as text. */
static json_t *text_of_answer(struct span answer)
{
	struct buf message = { 0 };

	json_add_new(&message, json_pack("{s:o}", "content",
					 scan_type(answer) == '"' ? json_parse(answer, NULL)
								  : json_text(answer)));
	json_t *text = json_text(buf_span(&message));
	buf_release(&message);
	return text;
}

static void keep(struct extract *extract, struct span record)
{
	struct span type = scan_member(record, "type");

	if (!extract->role) {
		keep_for_page(extract->kept, record, type);
		return;
	}
	struct span message = message_in(record, type);
	struct span answer =
		scan_string_is(type, "agent_settled") ? scan_member(record, "answer") : NO_SPAN;
	if (answer.data && !strcmp(extract->role, "assistant"))
		json_array_append_new(extract->kept, text_of_answer(answer));
	else if (message.data && has_role(message, type, extract->role))
		json_array_append_new(extract->kept, json_text(message));
	if (json_array_size(extract->kept) > extract->back)
		json_array_remove(extract->kept, 0);
}

void extract_end_input(struct extract *extract)
{
	struct session *session = &extract->stored;

	if (!session->entry_count)
		return;
	size_t *branch = session_path_to(session, session->entry_count - 1);
	struct buf line = { 0 };

	for (const size_t *at = branch; *at != NO_ENTRY; at++) {
		session_read_line(session, &session->entries[*at], &line);
		keep(extract, buf_span(&line));
		buf_release(&line);
	}
	free(branch);
	session_close(session);
}

void extract_take(struct extract *extract, struct span record)
{
	if (session_take_record(&extract->stored, record))
		return;
	extract_end_input(extract);
	keep(extract, record);
}

void extract_print(const struct extract *extract, bool for_terminal, struct page *page)
{
	if (json_array_size(extract->kept) < extract->back)
		return;
	json_t *message = json_parse(json_span(json_array_get(extract->kept, 0)), NULL);
	struct buf text = { 0 };

	message_add_text(&text, message);
	buf_add(&text, json_span(json_object_get(message, "summary")));
	if (text.len && text.data[text.len - 1] != '\n')
		buf_add_char(&text, '\n');
	if (for_terminal)
		page_put(page, PLAIN, buf_span(&text));
	else
		buf_add(&page->text, buf_span(&text));
	buf_release(&text);
	json_decref(message);
}
