#include "rpc.h"

#include "message/message.h"

struct rpc_call rpc_defer(struct rpc_call *call)
{
	call->deferred = true;
	return (struct rpc_call){ .command = json_incref(call->command) };
}

void rpc_respond(struct rpc_call *call)
{
	if (!call->deferred) {
		json_t *response = json_pack(
			"{sO* ss ss sb}", "id", json_object_get(call->command, "id"), "type",
			"response", "command", json_get_string(call->command, "type", "parse"),
			"success", !call->error.len);

		if (call->error.len)
			json_object_set_new(response, "error", json_text(buf_span(&call->error)));
		else if (call->data)
			json_object_set(response, "data", call->data);
		service_send_new(response);
	}
	json_decref(call->command);
	json_decref(call->data);
	buf_release(&call->error);
	*call = (struct rpc_call){ 0 };
}

json_t *rpc_text_of(const json_t *message)
{
	struct buf text = { 0 };

	message_add_text(&text, message);
	json_t *string = span_trim(buf_span(&text)).len ? json_text(buf_span(&text)) : NULL;
	buf_release(&text);
	return string;
}
