/* From an editor's message to the method that it calls. */
#include "acp.h"

enum { PROTOCOL_VERSION = 1 };

static void do_initialize(struct request *request)
{
	const json_t *editor = json_object_get(request->params, "clientCapabilities");

	request->acp->shows_notices =
		json_is_object(json_object_get(json_object_get(editor, "session"), "notices"));
	wire_answer_new(request->id,
			json_pack("{si s{ss ss} s[] s{sb s{sb sb sb} s{sb sb} s{s{} s{} s{}}}}",
				  "protocolVersion", PROTOCOL_VERSION, "agentInfo", "name",
				  "pi-acp", "version", PI_VERSION, "authMethods",
				  "agentCapabilities", "loadSession", true, "promptCapabilities",
				  "image", true, "audio", false, "embeddedContext", true,
				  "mcpCapabilities", "http", true, "sse", false,
				  "sessionCapabilities", "list", "resume", "close"));
}

static const struct row {
	const char *name;
	method *run;
	enum { NEEDS_NOTHING, NEEDS_SESSION_ID, NEEDS_OPEN_SESSION } needs;
} methods[] = {
	{ "initialize", do_initialize, NEEDS_NOTHING },
	{ "session/new", do_new, NEEDS_NOTHING },
	{ "session/list", do_list, NEEDS_NOTHING },
	{ "session/load", do_load, NEEDS_SESSION_ID },
	{ "session/resume", do_resume, NEEDS_SESSION_ID },
	{ "session/close", do_close, NEEDS_OPEN_SESSION },
	{ "session/prompt", do_prompt, NEEDS_OPEN_SESSION },
	{ "session/cancel", do_cancel, NEEDS_OPEN_SESSION },
	{ "session/set_config_option", do_set_option, NEEDS_OPEN_SESSION },
	{ 0 },
};

static void call(const char *name, struct request *request)
{
	const char *id = json_get_string(request->params, "sessionId", "");
	const struct row *row = methods;

	while (row->name && strcmp(row->name, name) != 0)
		row++;
	request->session = request->acp->sessions;
	while (request->session && strcmp(request->session->id, id) != 0)
		request->session = request->session->next;

	if (!row->name) {
		request->code = WIRE_NO_METHOD;
		buf_printf(&request->error, "there is no method %.200s", name);
	} else if (request->params && !json_is_object(request->params) &&
		   !json_is_null(request->params)) {
		buf_add_text(&request->error, "\"params\" must be an object");
	} else if (row->needs && !*id) {
		buf_add_text(&request->error, "\"sessionId\" must be a string");
	} else if (row->needs == NEEDS_OPEN_SESSION && !request->session) {
		request->code = WIRE_NOT_FOUND;
		buf_printf(&request->error, "no session %.200s is open", id);
	} else if (request->id || row->run == do_cancel) {
		row->run(request);
	}
	if (request->error.len)
		wire_refuse_new(request->id, request->code, json_text(buf_span(&request->error)));
	buf_release(&request->error);
}

static void take_response(const struct acp *acp, const json_t *response)
{
	for (struct editor_session *each = acp->sessions; each; each = each->next)
		if (each->front.waiting &&
		    each->front.waiting_id == json_get_integer(response, "id", 0))
			turn_take_permission(each, response);
}

void methods_take(void *acp, json_t *message, const char *fault)
{
	json_t *id = json_object_get(message, "id"), *name = json_object_get(message, "method");
	bool has_good_id = json_is_string(id) || json_is_number(id) || json_is_null(id);
	bool is_request = json_is_string(name) && json_member_is(message, "jsonrpc", "2.0") &&
			  (!id || has_good_id);

	if (fault)
		wire_refuse_new(json_null(), WIRE_NOT_JSON, json_textf("not JSON: %s", fault));
	else if (is_request)
		call(json_string_value(name),
		     &(struct request){ acp, id, json_object_get(message, "params"),
					.code = WIRE_BAD_PARAMS });
	else if (!name && (json_object_get(message, "result") || json_object_get(message, "error")))
		take_response(acp, message);
	else
		wire_refuse_new(
			has_good_id ? id : json_null(), WIRE_NOT_A_REQUEST,
			json_string(
				"expected an object with \"jsonrpc\":\"2.0\" and a \"method\""));
}
