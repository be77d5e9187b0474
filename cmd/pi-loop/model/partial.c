#include "model/partial.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "message/message.h"
#include "json/scan.h"

enum { BLOCK_COUNT_MAX = 65536 };

static struct partial_block *block_at(struct partial *partial, struct span index, const char *type)
{
	int64_t at = scan_integer(index, 0);

	if (at < 0 || at >= BLOCK_COUNT_MAX)
		return NULL;
	while (partial->count <= (size_t)at) {
		partial->blocks = xgrow(partial->blocks, partial->count, sizeof(*partial->blocks));
		partial->blocks[partial->count++] = (struct partial_block){ 0 };
	}
	struct partial_block *block = &partial->blocks[at];
	if (block->type != type && (!block->type || strcmp(block->type, type) != 0))
		buf_clear(&block->json);
	block->type = type;
	return block;
}

void partial_add_delta(struct partial *partial, struct span index, const char *type,
		       struct span delta)
{
	struct partial_block *block =
		scan_type(delta) == '"' ? block_at(partial, index, type) : NULL;

	if (block)
		buf_add(&block->json, (struct span){ delta.data + 1, delta.len - 2 });
}

void partial_add_call(struct partial *partial, struct span index, struct span call)
{
	struct partial_block *block =
		scan_type(call) == '{' ? block_at(partial, index, "toolCall") : NULL;

	if (block) {
		buf_clear(&block->json);
		buf_add(&block->json, call);
	}
}

static json_t *parse_block(const struct partial_block *block)
{
	struct buf text = { 0 };

	if (!strcmp(block->type, "toolCall"))
		return json_parse(buf_span(&block->json), NULL);
	buf_printf(&text, "{\"type\":\"%s\",\"%s\":\"%s\"}", block->type, block->type,
		   buf_text(&block->json));
	json_t *parsed = json_parse(buf_span(&text), NULL);
	buf_release(&text);
	return parsed;
}

json_t *partial_message(const struct partial *partial)
{
	json_t *message = json_pack("{s:s}", "role", "assistant");
	json_t *content = json_array();

	for (size_t i = 0; i < partial->count; i++)
		if (partial->blocks[i].type)
			json_array_append_new(content, parse_block(&partial->blocks[i]));
	json_object_set_new(message, "content", content);
	json_object_set_new(message, "stopReason", json_string("pending"));
	json_object_update_missing(message, partial->start);
	json_set_default_new(message, "usage", message_empty_usage());
	json_set_default_new(message, "timestamp", json_integer(clock_wall_ms()));
	return message;
}

void partial_release(struct partial *partial)
{
	for (size_t i = 0; i < partial->count; i++)
		buf_release(&partial->blocks[i].json);
	free(partial->blocks);
	json_decref(partial->start);
	*partial = (struct partial){ 0 };
}
