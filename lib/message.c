#include "message.h"

#include "clock.h"

json_t *message_text_block(struct span text)
{
	return json_pack("{s:s, s:o}", "type", "text", "text", json_text(text));
}

json_t *message_text_content(struct span text)
{
	return json_pack("[o]", message_text_block(text));
}

json_t *message_user_new(json_t *content)
{
	return json_pack("{s:s, s:o, s:I}", "role", "user", "content", content, "timestamp",
			 (json_int_t)clock_wall_ms());
}

void message_add_text(struct buf *out, const json_t *message)
{
	const json_t *content = json_object_get(message, "content");
	size_t start = out->len;
	size_t index;
	json_t *block;

	buf_add(out, json_span(content));
	json_array_foreach (content, index, block) {
		if (!json_member_is(block, "type", "text"))
			continue;
		if (out->len > start)
			buf_add_char(out, '\n');
		buf_add(out, json_span(json_object_get(block, "text")));
	}
}

bool message_failed(const json_t *message)
{
	return json_member_is(message, "stopReason", "error") ||
	       json_member_is(message, "stopReason", "aborted");
}

json_t *message_empty_usage(void)
{
	json_t *cost = json_pack("{s:i, s:i, s:i, s:i, s:i}", "input", 0, "output", 0, "cacheRead",
				 0, "cacheWrite", 0, "total", 0);
	return json_pack("{s:i, s:i, s:i, s:i, s:i, s:o}", "input", 0, "output", 0, "cacheRead", 0,
			 "cacheWrite", 0, "totalTokens", 0, "cost", cost);
}
