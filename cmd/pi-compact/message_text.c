#include "message_text.h"

#include "base/utf8.h"
#include "message/message.h"

enum { CLIP_SIZE = 2000 };

static void add_clipped(struct buf *out, struct span text)
{
	struct span head = utf8_head(text, CLIP_SIZE);

	buf_add(out, head);
	if (head.len < text.len)
		buf_printf(out, " [%zu more bytes left out]", text.len - head.len);
}

static void add_other_blocks(struct buf *out, const json_t *content)
{
	struct buf arguments = { 0 };
	size_t index;
	json_t *block;

	json_array_foreach (content, index, block) {
		if (json_member_is(block, "type", "image"))
			buf_add_text(out, "\n(an image)");
		if (!json_member_is(block, "type", "toolCall"))
			continue;
		buf_clear(&arguments);
		json_add(&arguments, json_object_get(block, "arguments"));
		buf_printf(out, "\n(calls %s) ", json_get_string(block, "name", ""));
		add_clipped(out, buf_span(&arguments));
	}
	buf_release(&arguments);
}

void message_text_for_summary(struct buf *out, json_t *message)
{
	json_t *seen = message_failed(message) ? NULL : message_for_model(message);
	struct buf text = { 0 };

	if (!seen)
		return;
	message_add_text(&text, seen);
	if (json_member_is(seen, "role", "toolResult")) {
		buf_printf(out, "[%s of %s]\n", json_get_flag(seen, "isError") ? "error" : "result",
			   json_get_string(seen, "toolName", "a tool"));
		add_clipped(out, buf_span(&text));
	} else {
		buf_printf(out, "[%s]\n", json_get_string(seen, "role", ""));
		buf_add(out, buf_span(&text));
	}
	add_other_blocks(out, json_object_get(seen, "content"));
	buf_add_text(out, "\n\n");
	buf_release(&text);
	json_decref(seen);
}
