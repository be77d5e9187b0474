/* JSON-RPC 2.0 on standard output. */
#ifndef PI_ACP_WIRE_H
#define PI_ACP_WIRE_H

#include "proc/sink.h"

enum wire_error {
	WIRE_NOT_JSON = -32700,
	WIRE_NOT_A_REQUEST = -32600,
	WIRE_NO_METHOD = -32601,
	WIRE_BAD_PARAMS = -32602,
	WIRE_FAILED = -32603,
	WIRE_NOT_FOUND = -32002,
};

/* A request or notification from the editor. */
struct request {
	json_t *id;     /* NULL for a notification, which is never answered */
	json_t *params; /* NULL if it has none */
};

extern struct sink wire_out;

/* Each steals its last argument. */
void wire_answer_new(const json_t *id, json_t *result);
void wire_notify_new(const char *method, json_t *params);
/* Returns the request's id. */
json_int_t wire_ask_new(const char *method, json_t *params);

void wire_refuse(const json_t *id, enum wire_error code, const char *format, ...) PRINTF_LIKE(3);

#endif
