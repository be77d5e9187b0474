#include "rpc.h"

struct rpc_call rpc_defer(struct rpc_call *call)
{
	call->deferred = true;
	return (struct rpc_call){ .command = json_incref(call->command) };
}

static void send_response(const struct rpc_call *call)
{
	struct buf *out = &service.out.pending;
	bool failed = call->error.len;

	json_add_new(out,
		     json_pack("{sO* ss ss sb so* sO*}", "id", json_object_get(call->command, "id"),
			       "type", "response", "command",
			       json_get_string(call->command, "type", "parse"), "success", !failed,
			       "error", failed ? json_text(buf_span(&call->error)) : NULL, "data",
			       failed ? NULL : call->data));
	if (call->data_text.len && !failed) {
		buf_set_len(out, out->len - strlen("}"));
		buf_printf(out, ",\"data\":%s}", call->data_text.data);
	}
	buf_add_char(out, '\n');
}

void rpc_respond(struct rpc_call *call)
{
	if (!call->deferred)
		send_response(call);
	json_decref(call->command);
	json_decref(call->data);
	buf_release(&call->data_text);
	buf_release(&call->error);
	*call = (struct rpc_call){ 0 };
}
