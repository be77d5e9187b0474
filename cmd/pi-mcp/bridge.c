#include "bridge.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "catalog.h"
#include "content.h"
#include "message/message.h"

struct errand {
	struct bridge *bridge;
	json_t *record;
	const char *tool_name; /* NULL for a list */
	struct server *server; /* once the call is sent */
	struct request request;
	bool resent;
	struct errand *next;
};

static bool needs(const struct errand *errand, const struct server *server)
{
	return !errand->tool_name || catalog_may_hold(server, errand->tool_name);
}

static void prepare_servers(const struct errand *errand)
{
	for (size_t i = 0; i < errand->bridge->server_count; i++)
		if (needs(errand, &errand->bridge->servers[i]))
			server_prepare(&errand->bridge->servers[i]);
}

static const struct server *find_needed(const struct errand *errand, enum server_state state)
{
	for (size_t i = 0; i < errand->bridge->server_count; i++) {
		const struct server *server = &errand->bridge->servers[i];
		if (server->state == state && needs(errand, server))
			return server;
	}
	return NULL;
}

static json_t *new_reply(const struct errand *errand, const char *type)
{
	return json_pack("{ss sO*}", "type", type, "toolCallId",
			 json_object_get(errand->record, "id"));
}

static void send_update(struct request *request, const json_t *params)
{
	struct errand *errand = CONTAINER_OF(request, struct errand, request);

	/* The next one says it all again. */
	if (sink_is_full(errand->bridge->out))
		return;
	json_t *update = new_reply(errand, "update");
	json_object_set_new(update, "partialResult", content_from_progress(params));
	sink_add_json_new(errand->bridge->out, update);
}

static void send_result_new(const struct errand *errand, json_t *result)
{
	json_t *reply = new_reply(errand, "result");

	json_object_set_new(reply, "toolName", json_string(errand->tool_name));
	json_object_update_new(reply, result);
	sink_add_json_new(errand->bridge->out, reply);
}

static void send_error(const struct errand *errand, const char *subject, const char *predicate)
{
	send_result_new(errand, json_pack("{s[{ss so}] s{} sb}", "content", "type", "text", "text",
					  json_textf("%s %s", subject, predicate), "details",
					  "isError", true));
}

static void send_list(const struct errand *errand)
{
	struct bridge *bridge = errand->bridge;

	for (size_t i = 0; i < bridge->server_count; i++) {
		const struct server *server = &bridge->servers[i];
		if (server->state == SERVER_DOWN)
			complain("%s %s", server->config.label, buf_text(&server->peer.ending));
	}
	if (bridge->server_count && !find_needed(errand, SERVER_READY))
		bridge->failed = true;
	else
		sink_add_json_new(bridge->out, json_pack("{ss so}", "type", "tools", "tools",
							 catalog_describe(bridge->catalog)));
}

/* False if it was answered with an error instead. */
static bool send_call(struct errand *errand)
{
	const json_t *entry = json_object_get(errand->bridge->catalog, errand->tool_name);
	const struct server *down = find_needed(errand, SERVER_DOWN);
	json_t *arguments = json_object_get(errand->record, "arguments");

	if (!entry && down) {
		send_error(errand, down->config.label, buf_text(&down->peer.ending));
	} else if (!entry) {
		send_error(errand, "no MCP server has a tool named", errand->tool_name);
	} else if (arguments && !json_is_object(arguments)) {
		send_error(errand, errand->tool_name, "takes its arguments as a JSON object");
	} else {
		const json_t *tool = json_object_get(entry, "tool");

		errand->server = &errand->bridge->servers[json_get_integer(entry, "server", 0)];
		errand->request.schema = json_object_get(tool, "inputSchema");
		errand->request.on_progress = send_update;
		peer_ask(&errand->server->peer, &errand->request, "tools/call",
			 json_pack("{sO so}", "name", json_object_get(tool, "name"), "arguments",
				   arguments ? json_incref(arguments) : json_object()));
	}
	return errand->server;
}

/* True once the errand is answered. */
static bool advance(struct errand *errand)
{
	struct request *request = &errand->request;

	if (errand->server && request->unseen && !errand->resent) {
		errand->server = NULL;
		errand->resent = true;
		prepare_servers(errand);
	}
	if (!errand->server) {
		if (find_needed(errand, SERVER_GREETING) || find_needed(errand, SERVER_LISTING))
			return false;
		if (!errand->tool_name)
			send_list(errand);
		if (!errand->tool_name || !send_call(errand))
			return true;
	}
	if (request->result)
		send_result_new(errand,
				content_from_result(request->result, errand->bridge->text_limit));
	else if (!request->open)
		send_error(errand, errand->server->config.label, buf_text(&request->error));
	return !request->open;
}

static void remove_errand(struct errand **place)
{
	struct errand *errand = *place;

	*place = errand->next;
	request_release(&errand->request);
	json_decref(errand->record);
	free(errand);
}

bool bridge_take_new(struct bridge *bridge, json_t *request)
{
	bool is_list = json_member_is(request, "type", "list");
	struct errand **end = &bridge->errands;

	if (!is_list && !json_member_is(request, "type", "toolCall")) {
		json_decref(request);
		return false;
	}
	while (*end)
		end = &(*end)->next;
	*end = xmalloc(sizeof(**end));
	**end = (struct errand){
		.bridge = bridge,
		.record = request,
		.tool_name = is_list ? NULL : json_get_string(request, "name", ""),
	};
	prepare_servers(*end);
	return true;
}

int64_t bridge_step(struct bridge *bridge)
{
	int64_t deadline = NEVER;

	for (size_t i = 0; i < bridge->server_count; i++) {
		if (!server_step(&bridge->servers[i]))
			continue;
		json_decref(bridge->catalog);
		bridge->catalog = catalog_build(bridge->servers, bridge->server_count);
	}
	for (struct errand **place = &bridge->errands; *place;) {
		if (advance(*place))
			remove_errand(place);
		else
			place = &(*place)->next;
	}
	for (size_t i = 0; i < bridge->server_count; i++)
		deadline = clock_earlier(deadline, peer_deadline(&bridge->servers[i].peer));
	return deadline;
}

void bridge_close(struct bridge *bridge)
{
	while (bridge->errands) {
		struct errand *errand = bridge->errands;

		if (errand->request.open)
			peer_cancel(&errand->server->peer, &errand->request, "aborted by the user");
		if (errand->tool_name)
			send_error(errand, errand->tool_name, "was aborted");
		remove_errand(&bridge->errands);
	}
	sink_flush(bridge->out);
	servers_stop(bridge->servers, bridge->server_count);
	json_decref(bridge->catalog);
}
