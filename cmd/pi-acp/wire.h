/* JSON-RPC 2.0 on standard output. */
#ifndef PI_ACP_WIRE_H
#define PI_ACP_WIRE_H

#include "front/service.h"

enum wire_error {
	WIRE_NOT_JSON = -32700,
	WIRE_NOT_A_REQUEST = -32600,
	WIRE_NO_METHOD = -32601,
	WIRE_BAD_PARAMS = -32602,
	WIRE_FAILED = -32603,
	WIRE_NOT_FOUND = -32002,
};

/* Each steals its last argument. A notification has a NULL id, and is never answered. */
void wire_send_new(json_t *members);
void wire_answer_new(const json_t *id, json_t *result);
void wire_refuse_new(const json_t *id, enum wire_error code, json_t *message);

#endif
