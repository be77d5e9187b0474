#include "wire.h"

struct sink wire_out;

static void send_new(json_t *members)
{
	json_t *message = json_pack("{ss}", "jsonrpc", "2.0");

	json_object_update_new(message, members);
	sink_add_json_new(&wire_out, message);
}

void wire_answer_new(const json_t *id, json_t *result)
{
	if (id)
		send_new(json_pack("{sO sO}", "id", id, "result", result));
	json_decref(result);
}

void wire_notify_new(const char *method, json_t *params)
{
	send_new(json_pack("{ss so}", "method", method, "params", params));
}

json_int_t wire_ask_new(const char *method, json_t *params)
{
	static json_int_t last_id;

	send_new(json_pack("{sI ss so}", "id", ++last_id, "method", method, "params", params));
	return last_id;
}

void wire_refuse(const json_t *id, enum wire_error code, const char *format, ...)
{
	struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	if (id)
		send_new(json_pack("{sO s{si so}}", "id", id, "error", "code", code, "message",
				   json_text(buf_span(&text))));
	buf_release(&text);
}
