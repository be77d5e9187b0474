#include "server.h"

#include <stdlib.h>

#include "oauth/account.h"
#include "proc/reactor.h"

enum { PAGE_COUNT_MAX = 1000, POLITE_MS = 500, FORCED_MS = 1000 };

/* The first is the one that we propose. For tools they differ only by additions. */
static const char *const versions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05" };

void server_init(struct server *server, const struct config *config,
		 const struct transport *transport)
{
	*server = (struct server){
		.config = *config,
		.peer = { .config = &server->config, .transport = transport },
		.listed = json_array(),
	};
}

static void greet(struct server *server)
{
	server->state = SERVER_STARTING;
	peer_withdraw(&server->peer, &server->own_request);
	peer_ask(&server->peer, &server->own_request, "initialize",
		 json_pack("{ss so so}", "protocolVersion", versions[0], "capabilities",
			   peer_capabilities(&server->peer), "clientInfo", peer_client_info()),
		 NULL);
}

/* Tries the stateless revision. Unless the entry asks for it, it comes second, because old servers
 * hang on an unknown method. */
static void discover(struct server *server)
{
	server->state = SERVER_STARTING;
	if (!server->refusal.len)
		buf_add(&server->refusal, buf_span(&server->own_request.error));
	if (!server->peer.link)
		peer_connect(&server->peer);
	if (!server->peer.link)
		return;
	server->peer.link->version = STATELESS_VERSION;
	server->peer.link->stateless = true;
	peer_ask(&server->peer, &server->own_request, "server/discover", json_object(), NULL);
}

static void start_once_configured(struct server *server)
{
	struct buf error = { 0 };
	enum progress commands = commands_step(&server->commands, &server->config, &error);

	if (commands == COMMANDS_RUNNING)
		return;
	config_share_secrets(&server->config);
	request_release(&server->own_request);
	buf_clear(&server->refusal);
	server->regreeted = false;
	server->restarted = json_member_is(server->config.entry, "protocol", STATELESS_VERSION);
	if (commands == COMMANDS_FAILED)
		peer_drop(&server->peer, buf_span(&error));
	else
		peer_connect(&server->peer);
	if (!server->peer.link)
		server->state = SERVER_DOWN;
	else if (server->restarted)
		discover(server);
	else
		greet(server);
	buf_release(&error);
}

static void ask_for_page(struct server *server, json_t *cursor)
{
	server->state = SERVER_LISTING;
	server->page_count++;
	peer_ask(&server->peer, &server->own_request, "tools/list",
		 json_pack("{sO*}", "cursor", cursor), NULL);
}

static void begin_listing(struct server *server)
{
	server->peer.tools_changed = false;
	server->page_count = 0;
	json_array_clear(server->listed);
	ask_for_page(server, NULL);
}

void server_prepare(struct server *server)
{
	bool is_idle = !server_is_preparing(server) && !server->peer.requests;
	char *sign_in = is_idle && server->config.url ? account_sign_in(&server->config) : NULL;

	/* A session belongs to the account that opened it. */
	if (sign_in && server->sign_in && strcmp(sign_in, server->sign_in) != 0) {
		peer_drop(&server->peer, span_of("has another sign-in now"));
		server->state = SERVER_DOWN;
	}
	if (sign_in) {
		free(server->sign_in);
		server->sign_in = sign_in;
	}
	if (server->state == SERVER_DOWN)
		server->state = SERVER_CONFIGURING;
	else if (server->state == SERVER_READY && server->peer.tools_changed)
		begin_listing(server);
}

static void end_listing(struct server *server)
{
	json_decref(server->tools);
	server->tools = server->listed;
	server->listed = json_array();
	server->state = SERVER_READY;
	server->regreeted = false;
}

static void take_capabilities(struct server *server, const json_t *result)
{
	const json_t *capabilities = json_object_get(result, "capabilities");
	const json_t *tools = json_object_get(capabilities, "tools");

	json_decref(server->greeting);
	server->greeting = json_incref((json_t *)result);
	server->has_resources = json_is_object(json_object_get(capabilities, "resources")) &&
				config_offers_resources(server->config.entry);
	server->peer.link->listens =
		json_get_flag(tools, "listChanged") ||
		json_member_is(server->config.entry, "elicitation", "defaults");
	json_array_clear(server->listed);
	if (json_is_object(tools))
		begin_listing(server);
	else
		end_listing(server);
}

static bool take_handshake(struct server *server, const json_t *result, struct buf *error)
{
	struct link *link = server->peer.link;

	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (json_member_is(result, "protocolVersion", versions[i]))
			link->version = versions[i];
	if (!link->version) {
		buf_printf(error, "speaks protocol version '%.40s', but we know only %s to %s",
			   json_get_string(result, "protocolVersion", ""),
			   versions[COUNT_OF(versions) - 1], STATELESS_VERSION);
		return false;
	}
	peer_tell(&server->peer, "notifications/initialized", NULL);
	take_capabilities(server, result);
	return true;
}

static bool take_page(struct server *server, const json_t *result, struct buf *error)
{
	json_t *cursor = json_object_get(result, "nextCursor");
	bool is_last = server->peer.link->stateless ? !json_is_string(cursor)
						    : !json_string_length(cursor);

	if (json_array_extend(server->listed, json_object_get(result, "tools")) < 0) {
		buf_add_text(error, "answered tools/list without a list of tools");
		return false;
	}
	if (is_last)
		end_listing(server);
	else if (server->page_count < PAGE_COUNT_MAX)
		ask_for_page(server, cursor);
	else
		buf_printf(error, "lists its tools on more than %d pages", PAGE_COUNT_MAX);
	return is_last || server->own_request.open;
}

static void take_answer(struct server *server)
{
	const struct request *request = &server->own_request;
	bool starting = server->state == SERVER_STARTING;
	bool discovering = starting && server->peer.link->stateless;
	json_t *result = json_incref(request->result);
	bool wants_stateless =
		request->refused || json_member_is(result, "protocolVersion", STATELESS_VERSION);
	struct buf error = { 0 };

	server->has_hung = request->overdue;
	if (discovering && result)
		take_capabilities(server, result);
	else if (discovering && server->refusal.len)
		peer_drop(&server->peer, buf_span(&server->refusal));
	else if (starting && !discovering && wants_stateless)
		discover(server);
	else if (!result)
		peer_drop(&server->peer, buf_span(&request->error));
	else if (!(starting ? take_handshake : take_page)(server, result, &error))
		peer_drop(&server->peer, buf_span(&error));
	buf_release(&error);
	json_decref(result);
}

/* Some stateless servers exit on a handshake, so a new process is tried without one. If that exits
 * too, the first failure is the one to report. */
static void take_exit(struct server *server)
{
	if (server->state == SERVER_STARTING && !server->restarted) {
		server->restarted = true;
		discover(server);
	} else if (server->state == SERVER_STARTING && server->refusal.len) {
		peer_drop(&server->peer, buf_span(&server->refusal));
	}
}

bool server_step(struct server *server)
{
	bool was_preparing = server_is_preparing(server);

	if (server->state == SERVER_CONFIGURING)
		start_once_configured(server);
	if (server->state == SERVER_CONFIGURING)
		return false;
	peer_step(&server->peer);
	if (!server->peer.link) {
		take_exit(server);
	} else if (server->state != SERVER_STARTING && !server->peer.link->version &&
		   !server->regreeted) {
		server->regreeted = true;
		greet(server);
	} else if (was_preparing && !server->own_request.open) {
		take_answer(server);
	}
	if (!server->peer.link)
		server->state = SERVER_DOWN;
	return was_preparing && server->state == SERVER_READY;
}

int64_t server_deadline(const struct server *server)
{
	return server->state == SERVER_CONFIGURING ? server->commands.deadline
						   : peer_deadline(&server->peer);
}

static void shut_down_all(struct server *servers, size_t count, bool force, int wait_ms)
{
	int64_t deadline = clock_monotonic_ms() + wait_ms;

	for (;;) {
		bool all_gone = true;
		int64_t wake = deadline;

		for (size_t i = 0; i < count; i++) {
			struct peer *peer = &servers[i].peer;
			if (!peer->link || peer->transport->shut_down(peer->link, force))
				continue;
			all_gone = false;
			wake = clock_earlier(wake, peer->link->wake);
		}
		if (all_gone || clock_monotonic_ms() >= deadline)
			return;
		reactor_wait(wake);
	}
}

void servers_stop(struct server *servers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		peer_withdraw(&servers[i].peer, &servers[i].own_request);
	shut_down_all(servers, count, false, POLITE_MS);
	shut_down_all(servers, count, true, FORCED_MS);
	for (struct server *server = servers; server < servers + count; server++) {
		peer_drop(&server->peer, span_of("was stopped"));
		buf_release(&server->peer.down_reason);
		buf_release(&server->refusal);
		commands_release(&server->commands);
		request_release(&server->own_request);
		json_decref(server->tools);
		json_decref(server->listed);
		json_decref(server->greeting);
		free(server->sign_in);
		config_release(&server->config);
	}
}
