#include "answer.h"

#include "message/message.h"
#include "json/scan.h"

/* A typed answer is JSON, which is printed as text. */
static void take_settled(struct buf *answer, struct span value)
{
	buf_clear(answer);
	buf_add_text(answer, "{\"content\":");
	if (scan_type(value) == '"')
		buf_add(answer, value);
	else
		json_add_string(answer, value);
	buf_add_char(answer, '}');
}

void answer_take(struct buf *answer, const char *role, struct span record)
{
	struct span type = scan_member(record, "type");
	struct span message = type.data ? NO_SPAN : record;
	bool is_reply = scan_string_is(type, "done"), wants_reply = !strcmp(role, "assistant");

	if (wants_reply && scan_string_is(type, "agent_settled") &&
	    scan_member(record, "answer").data)
		take_settled(answer, scan_member(record, "answer"));
	if (is_reply || scan_string_is(type, "message_end") || scan_string_is(type, "message"))
		message = scan_member(record, "message");
	if (message.data &&
	    (is_reply ? wants_reply : scan_string_is(scan_member(message, "role"), role))) {
		buf_clear(answer);
		buf_add(answer, message);
	}
}

void answer_print(struct span answer, bool for_terminal, struct page *page)
{
	json_t *message = json_parse(answer, NULL);
	struct buf text = { 0 };

	message_add_text(&text, message);
	if (text.len && text.data[text.len - 1] != '\n')
		buf_add_char(&text, '\n');
	if (for_terminal)
		page_put(page, PLAIN, buf_span(&text));
	else
		buf_add(&page->text, buf_span(&text));
	buf_release(&text);
	json_decref(message);
}
