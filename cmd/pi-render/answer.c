#include "answer.h"

#include "page.h"
#include "json/scan.h"

static struct span assistant_message(struct span record)
{
	struct span type = scan_member(record, "type");
	struct span message = type.data ? NO_SPAN : record;

	if (scan_string_is(type, "done"))
		return scan_member(record, "message");
	if (scan_string_is(type, "message_end") || scan_string_is(type, "message"))
		message = scan_member(record, "message");
	return scan_string_is(scan_member(message, "role"), "assistant") ? message : NO_SPAN;
}

void answer_take(struct buf *answer, struct span record)
{
	struct span message = assistant_message(record);

	if (!message.data)
		return;
	struct span content = scan_member(message, "content");
	buf_clear(answer);
	scan_add_string(answer, content);
	for (struct span block = NO_SPAN; scan_next_element(content, &block);) {
		if (!scan_string_is(scan_member(block, "type"), "text"))
			continue;
		if (answer->len)
			buf_add_char(answer, '\n');
		scan_add_string(answer, scan_member(block, "text"));
	}
}

void answer_print(struct span answer, bool for_terminal, struct buf *out)
{
	struct page page = { 0 };

	if (for_terminal) {
		page_put(&page, PLAIN, answer);
		page_flush(&page);
		answer = buf_span(&page.text);
	}
	buf_add(out, answer);
	if (answer.len && answer.data[answer.len - 1] != '\n')
		buf_add_char(out, '\n');
	buf_release(&page.text);
}
