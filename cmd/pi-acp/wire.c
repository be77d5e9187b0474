#include "wire.h"

void wire_send_new(json_t *members)
{
	json_t *message = json_pack("{ss}", "jsonrpc", "2.0");

	json_object_update_new(message, members);
	service_send_new(message);
}

void wire_answer_new(const json_t *id, json_t *result)
{
	if (id)
		wire_send_new(json_pack("{sO sO}", "id", id, "result", result));
	json_decref(result);
}

void wire_refuse_new(const json_t *id, enum wire_error code, json_t *message)
{
	if (id)
		wire_send_new(json_pack("{sO s{si sO}}", "id", id, "error", "code", code, "message",
					message));
	json_decref(message);
}
