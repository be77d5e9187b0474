#include "bridge.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "catalog.h"
#include "content.h"
#include "message/message.h"
#include "resources.h"
#include "schema/schema.h"
#include "session/told.h"

/* A "list" or "toolCall" request that is not yet answered. */
struct pending {
	struct bridge *bridge;
	json_t *record;
	const char *tool_name; /* NULL for a list */
	struct server *server; /* once the call is sent */
	json_t *tool;          /* as that server listed it */
	struct request request;
	bool resent;
	struct pending *next;
};

static bool needs(const struct pending *pending, const struct server *server)
{
	return !pending->tool_name || catalog_may_hold(server, pending->tool_name) ||
	       (resources_method(pending->tool_name) &&
		resources_may_concern(server, json_object_get(pending->record, "arguments")));
}

static void prepare_servers(const struct pending *pending)
{
	for (size_t i = 0; i < pending->bridge->server_count; i++)
		if (needs(pending, &pending->bridge->servers[i]))
			server_prepare(&pending->bridge->servers[i]);
}

static const struct server *find_needed(const struct pending *pending, enum server_state state)
{
	for (size_t i = 0; i < pending->bridge->server_count; i++) {
		const struct server *server = &pending->bridge->servers[i];
		if (server->state == state && needs(pending, server))
			return server;
	}
	return NULL;
}

static bool awaits_a_server(const struct pending *pending)
{
	for (size_t i = 0; i < pending->bridge->server_count; i++) {
		const struct server *server = &pending->bridge->servers[i];

		if (server_is_preparing(server) && needs(pending, server) &&
		    (pending->tool_name || !server->has_hung))
			return true;
	}
	return false;
}

static json_t *new_reply(const struct pending *pending, const char *type)
{
	return json_pack("{ss sO*}", "type", type, "toolCallId",
			 json_object_get(pending->record, "id"));
}

static void send_update(struct request *request, const json_t *params)
{
	struct pending *pending = CONTAINER_OF(request, struct pending, request);

	/* A slow reader can miss an update: the next one replaces it. */
	if (sink_is_full(pending->bridge->out))
		return;
	json_t *update = new_reply(pending, "update");
	json_object_set_new(update, "partialResult", content_from_progress(params));
	sink_add_json_new(pending->bridge->out, update);
}

static bool tools_have_changed(const struct bridge *bridge)
{
	bool changed = bridge->differs;

	for (size_t i = 0; i < bridge->server_count; i++)
		changed |= bridge->servers[i].peer.tools_changed;
	return changed;
}

static void send_result_new(const struct pending *pending, json_t *result)
{
	json_t *reply = new_reply(pending, "result");

	json_object_set_new(reply, "toolName", json_string(pending->tool_name));
	json_object_update_new(reply, result);
	if (tools_have_changed(pending->bridge))
		json_object_set_new(reply, "toolsChanged", json_true());
	sink_add_json_new(pending->bridge->out, reply);
}

static void send_error(const struct pending *pending, const char *subject, const char *predicate)
{
	send_result_new(pending, json_pack("{s[{ss so}] s{} sb}", "content", "type", "text", "text",
					   json_textf("%s %s", subject, predicate), "details",
					   "isError", true));
}

static void send_list(const struct pending *pending)
{
	struct bridge *bridge = pending->bridge;
	bool is_complete = true;

	for (size_t i = 0; i < bridge->server_count; i++) {
		const struct server *server = &bridge->servers[i];

		is_complete &= server->state == SERVER_READY;
		if (server->state == SERVER_DOWN)
			complain_once("%s %s", server->config.label,
				      buf_text(&server->peer.down_reason));
	}
	if (bridge->server_count && !bridge->may_be_empty && !find_needed(pending, SERVER_READY)) {
		bridge->failed = true;
		return;
	}
	bridge->may_be_empty = true; /* a run that is under way does better without these tools */
	json_decref(bridge->listed);
	bridge->listed = catalog_describe(bridge->catalog);
	bridge->differs = false;
	json_t *reply = json_pack("{ss sO}", "type", "tools", "tools", bridge->listed);
	if (json_array_size(bridge->listed)) {
		json_object_set_new(reply, "canCancel", json_true());
		json_object_set_new(reply, "servers",
				    catalog_describe_servers(bridge->catalog, bridge->servers,
							     bridge->server_count));
	}
	if (!is_complete)
		json_object_set_new(reply, "incomplete", json_true());
	sink_add_json_new(bridge->out, reply);
}

static void ask_for_resources(struct pending *pending, const json_t *arguments)
{
	struct bridge *bridge = pending->bridge;
	const char *method = resources_method(pending->tool_name);

	pending->server = resources_find_server(bridge->servers, bridge->server_count,
						pending->tool_name, arguments);
	if (pending->server)
		peer_ask(&pending->server->peer, &pending->request, method,
			 resources_params(method, arguments), NULL);
	else
		send_error(pending, pending->tool_name, "needs a \"server\" that has resources");
}

/* False if it was answered with an error instead. */
static bool send_call(struct pending *pending)
{
	const json_t *entry = json_object_get(pending->bridge->catalog, pending->tool_name);
	const struct server *down = find_needed(pending, SERVER_DOWN);
	json_t *arguments = json_object_get(pending->record, "arguments");
	struct buf why = { 0 };

	if (!entry && down) {
		send_error(pending, down->config.label, buf_text(&down->peer.down_reason));
	} else if (!entry) {
		send_error(pending, "no MCP server has a tool named", pending->tool_name);
	} else if (arguments && !json_is_object(arguments)) {
		send_error(pending, pending->tool_name, "takes its arguments as a JSON object");
	} else if (!schema_numbers_are_exact(arguments, &why)) {
		send_error(pending, "The call was not sent.", why.data);
	} else if (!json_object_get(entry, "server")) {
		ask_for_resources(pending, arguments);
	} else {
		json_t *tool = json_object_get(entry, "tool");

		json_decref(pending->tool);
		pending->tool = json_incref(tool);
		pending->server = &pending->bridge->servers[json_get_integer(entry, "server", 0)];
		pending->request.on_progress = send_update;
		peer_ask(&pending->server->peer, &pending->request, "tools/call",
			 json_pack("{sO so}", "name", json_object_get(tool, "name"), "arguments",
				   arguments ? json_incref(arguments) : json_object()),
			 json_object_get(tool, "inputSchema"));
	}
	buf_release(&why);
	return pending->server;
}

static void send_answer(const struct pending *pending)
{
	const struct request *request = &pending->request;
	json_t *result = strcmp(request->method, "tools/call") ? resources_result(request->result)
							       : json_incref(request->result);

	send_result_new(pending,
			content_from_result(result, json_object_get(pending->tool, "outputSchema"),
					    pending->bridge->text_limit));
	json_decref(result);
}

/* True once the request is answered. */
static bool advance(struct pending *pending)
{
	struct request *request = &pending->request;

	if (pending->server && request->unseen && !pending->resent) {
		pending->server = NULL;
		pending->resent = true;
		prepare_servers(pending);
	}
	if (!pending->server) {
		if (awaits_a_server(pending))
			return false;
		if (!pending->tool_name)
			send_list(pending);
		if (!pending->tool_name || !send_call(pending))
			return true;
	}
	if (request->result)
		send_answer(pending);
	else if (!request->open)
		send_error(pending, pending->server->config.label, buf_text(&request->error));
	return !request->open;
}

static void remove_pending(struct pending **place)
{
	struct pending *pending = *place;

	*place = pending->next;
	request_release(&pending->request);
	json_decref(pending->record);
	json_decref(pending->tool);
	free(pending);
}

/* A call that has not left yet never will. */
static void abort_pending(struct pending **place)
{
	struct pending *pending = *place;

	if (pending->request.open)
		peer_cancel(&pending->server->peer, &pending->request, "aborted by the user");
	if (pending->tool_name)
		send_error(pending, pending->tool_name, "was aborted");
	remove_pending(place);
}

static void cancel(struct bridge *bridge, const json_t *id)
{
	for (struct pending **place = &bridge->pending; *place;) {
		if ((*place)->tool_name && json_equal(json_object_get((*place)->record, "id"), id))
			abort_pending(place);
		else
			place = &(*place)->next;
	}
}

bool bridge_take_new(struct bridge *bridge, json_t *request)
{
	bool is_list = json_member_is(request, "type", "list");
	struct pending **end = &bridge->pending;
	bool is_cancel = json_member_is(request, "type", "cancel");

	if (is_cancel)
		cancel(bridge, json_object_get(request, "toolCallId"));
	if (!is_list && !json_member_is(request, "type", "toolCall")) {
		json_decref(request);
		return is_cancel;
	}
	while (*end)
		end = &(*end)->next;
	*end = xmalloc(sizeof(**end));
	**end = (struct pending){
		.bridge = bridge,
		.record = request,
		.tool_name = is_list ? NULL : json_get_string(request, "name", ""),
	};
	prepare_servers(*end);
	return true;
}

static void rebuild_catalog(struct bridge *bridge)
{
	json_decref(bridge->catalog);
	bridge->catalog = catalog_build(bridge->servers, bridge->server_count);
	if (!bridge->listed)
		return;
	json_t *tools = catalog_describe(bridge->catalog);

	bridge->differs = !json_equal(tools, bridge->listed);
	json_decref(tools);
}

int64_t bridge_step(struct bridge *bridge)
{
	int64_t deadline = NEVER;

	for (size_t i = 0; i < bridge->server_count; i++)
		if (server_step(&bridge->servers[i]))
			rebuild_catalog(bridge);
	for (struct pending **place = &bridge->pending; *place;) {
		if (advance(*place)) {
			remove_pending(place);
			deadline = 0; /* more may have arrived while an image was scaled */
		} else {
			place = &(*place)->next;
		}
	}
	for (size_t i = 0; i < bridge->server_count; i++)
		deadline = clock_earlier(deadline, server_deadline(&bridge->servers[i]));
	return deadline;
}

void bridge_close(struct bridge *bridge)
{
	while (bridge->pending)
		abort_pending(&bridge->pending);
	sink_flush(bridge->out);
	servers_stop(bridge->servers, bridge->server_count);
	json_decref(bridge->catalog);
	json_decref(bridge->listed);
}
