#include "answer.h"

#include "message/message.h"
#include "json/scan.h"

void answer_take(struct buf *answer, const char *role, struct span record)
{
	struct span type = scan_member(record, "type");
	struct span message = type.data ? NO_SPAN : record;
	bool is_reply = scan_string_is(type, "done");

	if (is_reply || scan_string_is(type, "message_end") || scan_string_is(type, "message"))
		message = scan_member(record, "message");
	if (scan_string_is(type, "agent_settled"))
		message = scan_member(record, "answer");
	if (!message.data)
		return;
	bool is_answer = is_reply || scan_string_is(type, "agent_settled");
	if (is_answer ? strcmp(role, "assistant") != 0
		      : !scan_string_is(scan_member(message, "role"), role))
		return;
	buf_clear(answer);
	if (!is_answer || is_reply) {
		buf_add(answer, message);
		return;
	}
	buf_add_text(answer, "{\"content\":");
	if (scan_type(message) == '"')
		buf_add(answer, message);
	else
		json_add_string(answer, message);
	buf_add_char(answer, '}');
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
