#include "tool.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/path.h"
#include "message/message.h"
#include "pi/mask.h"

const char *call_path(struct call *call)
{
	if (!call->path)
		call->path = path_from_model(json_get_string(call->arguments, "path", ""));
	return call->path;
}

size_t call_count(const struct call *call, const char *name, size_t least, size_t fallback)
{
	const size_t most = SIZE_MAX / 4;
	const json_t *given = json_object_get(call->arguments, name);
	double count = json_number_value(given);

	if (!given)
		return fallback;
	return count < (double)least ? least : count < (double)most ? (size_t)count : most;
}

void call_note(struct call *call, const char *format, ...)
{
	struct buf *text = &call->text;
	va_list args;

	if (text->len)
		buf_add_text(text, text->data[text->len - 1] == '\n' ? "\n" : "\n\n");
	va_start(args, format);
	buf_vprintf(text, format, args);
	va_end(args);
}

bool call_fail_on(struct call *call, const char *verb, const char *path)
{
	return call_fail(call, "Cannot %s %.4096s: %s", verb, path, strerror(errno));
}

void call_set_detail_new(struct call *call, const char *key, json_t *value)
{
	if (!call->details)
		call->details = json_object();
	json_object_set_new(call->details, key, value);
}

void call_update_new(struct call *call, json_t *partial_result, json_t *delta)
{
	mask_json(partial_result);
	json_t *update = json_pack("{s:s, s:s, s:o, s:o*}", "type", "update", "toolCallId",
				   call->id, "partialResult", partial_result, "delta", delta);

	if (delta || !sink_is_full(call->out))
		sink_add_json(call->out, update);
	json_decref(update);
}

void call_finish(struct call *call, bool succeeded)
{
	json_t *content = call->text.len || !call->blocks
				  ? message_text_content(buf_span(&call->text))
				  : json_array();

	json_array_extend(content, call->blocks);
	mask_json(content);
	mask_json(call->details);
	sink_add_json_new(call->out,
			  json_pack("{s:s, s:s, s:s, s:o, s:O*, s:O*, s:o*, s:b}", "type",
				    call->continues ? "ended" : "result", "toolCallId", call->id,
				    "toolName", call->name, "content", content, "details",
				    call->details, "usage",
				    json_is_object(call->usage) ? call->usage : NULL, "terminate",
				    call->terminate ? json_true() : NULL, "isError", !succeeded));
	sink_flush(call->out);
	buf_release(&call->text);
	json_decref(call->arguments);
	json_decref(call->blocks);
	json_decref(call->details);
	free(call->path);
}
