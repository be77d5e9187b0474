/* pi-mcp: a tool stage that offers the tools of MCP servers. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "base/output.h"
#include "bridge.h"
#include "oauth/account.h"
#include "oauth/oauth.h"
#include "oauth/renewal.h"
#include "oauth/token_file.h"
#include "proc/source.h"
#include "selection.h"

enum { SIGN_INS_MAX = 3 };

struct options {
	struct selection servers;
	long max_output;
	bool list, login, logout, renew;
};

#define AT(field) offsetof(struct options, field)

static const struct option option_table[] = {
	{ "config", 0, OPTION_TEXT, AT(servers.file), "FILE",
	  "use the servers of an mcpServers file" },
	{ "setup", 0, OPTION_FLAG, AT(servers.from_pi), NULL,
	  "use the servers of ~/.pi/agent/mcp.json" },
	{ "server", 0, OPTION_TEXT, AT(servers.only), "NAME", "use only this server of the file" },
	{ "url", 0, OPTION_TEXT, AT(servers.url), "URL", "a server that speaks streamable HTTP" },
	{ "header", 0, OPTION_LIST, AT(servers.headers), "NAME:VALUE",
	  "add an HTTP header; ${VAR} is expanded (repeatable)" },
	{ "name", 0, OPTION_TEXT, AT(servers.name), "NAME",
	  "call the server's tools mcp__NAME__TOOL" },
	{ "login", 0, OPTION_FLAG, AT(login), NULL, "sign in to the server and exit" },
	{ "logout", 0, OPTION_FLAG, AT(logout), NULL, "delete its stored sign-in and exit" },
	{ "renew", 0, OPTION_FLAG, AT(renew), NULL, "renew a token for another pi-mcp" },
	{ "list", 'l', OPTION_FLAG, AT(list), NULL, "print the tools and exit" },
	{ "timeout", 0, OPTION_REAL, AT(servers.defaults.timeouts.silence_s), "SECONDS",
	  "give up on a silent server (default 60; 0 is never)" },
	{ "max-time", 0, OPTION_REAL, AT(servers.defaults.timeouts.total_s), "SECONDS",
	  "give up on any request (default 3600; 0 is never)" },
	{ "max-output", 0, OPTION_COUNT, AT(max_output), "BYTES",
	  "cut a result's text (default 51200; 0 is never)" },
	{ "verbose", 'v', OPTION_FLAG, AT(servers.defaults.verbose), NULL,
	  "show all that the servers say" },
	{ 0 },
};

static void note_signal(int signal_number, void *status)
{
	*(int *)status = EXIT_SIGNAL_BASE + signal_number;
	renewal_stop_waiting();
}

/* False at the end of input. A bad request makes *status an error, and the rest go on. */
static bool take_requests(struct bridge *bridge, struct source *in, int *status)
{
	enum record_status read;
	struct span record;

	while ((read = source_next(in, &record)) != RECORD_WAIT && read != RECORD_END) {
		if (read == RECORD_BAD)
			complain("standard input, %s", in->reader.error);
		else if (!bridge_take_new(bridge, json_parse(record, NULL)))
			complain("standard input, line %zu: \"type\" must be \"list\", "
				 "\"toolCall\" or \"cancel\"",
				 in->reader.line);
		else
			continue;
		*status = EXIT_ERROR;
	}
	return read == RECORD_WAIT;
}

static int serve(struct bridge *bridge, bool list_only)
{
	static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
	static int signal_status;
	int status = EXIT_OK;
	struct source in;

	for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
		reactor_catch(stop_signals[i], note_signal, &signal_status);
	source_open(&in, STDIN_FILENO);
	in.watch.paused = list_only;
	if (list_only)
		bridge_take_new(bridge, json_pack("{ss}", "type", "list"));
	while (!signal_status && !bridge->out->error) {
		bool more = !list_only && take_requests(bridge, &in, &status);
		int64_t deadline = bridge_step(bridge);

		if (bridge->failed || (!more && !bridge->pending && !sink_backlog(bridge->out)))
			break;
		reactor_wait(deadline);
	}
	source_close(&in);
	return signal_status                          ? signal_status
	       : bridge->failed || bridge->out->error ? EXIT_ERROR
						      : status;
}

/* A refusal leaves what the server wants in the stored record. */
static bool reach(struct server *server)
{
	peer_drop(&server->peer, NO_SPAN);
	server->state = SERVER_DOWN;
	server_prepare(server);
	for (server_step(server); server_is_preparing(server); server_step(server))
		reactor_wait(server_deadline(server));
	return server->state == SERVER_READY;
}

/* The stored record is not locked while a person is waited for. Meanwhile it is without the scopes
 * that the server has named: one that is refused, or whose refusal never comes back to us, must not
 * spoil every later sign-in. The server names them again if it needs them. */
static bool sign_in(struct config *config, const char *key, struct buf *error)
{
	json_t *before = token_file_read(key), *record = json_deep_copy(before);
	bool signed_in = token_file_edit(key, account_forget_scopes, NULL, error) &&
			 (account_is_unattended(config) ? account_renew(record, config, error)
							: browser_sign_in(config, record, error));
	char *id = oauth_random();

	json_object_set_new(record, "signIn", json_string(id));
	if (signed_in)
		signed_in = token_file_write(key, record, error);
	else if (strstr(buf_text(error), "scope"))
		buf_add_text(error,
			     "; the scopes that the server had named are forgotten, so try again");
	else
		token_file_edit(key, account_restore_scopes, before, error);
	free(id);
	json_decref(record);
	json_decref(before);
	return signed_in;
}

static bool wants_more_scope(const char *key)
{
	json_t *record = token_file_read(key);
	struct buf scope = { 0 };

	account_widen_scope(&scope, json_get_string(record, "scope", NULL));
	bool wants = account_widen_scope(&scope, json_get_string(record, "wanted", NULL));
	buf_release(&scope);
	json_decref(record);
	return wants;
}

static int login(struct server *server)
{
	struct config *config = &server->config;
	struct buf error = { 0 };

	if (account_obstacle(config))
		die(EXIT_USAGE, "cannot sign in to %s: %s", config->label,
		    account_obstacle(config));
	char *key = account_key(config);
	bool works = false, signed_in = true;

	reach(server);
	/* last_id stays 0 if a "!COMMAND" of the entry failed, and then no sign-in can help. */
	for (int count = 0; server->peer.last_id && !works && count < SIGN_INS_MAX; count++) {
		if ((count && !wants_more_scope(key)) ||
		    !(signed_in = sign_in(config, key, &error)))
			break;
		works = reach(server);
	}
	if (works)
		complain("signed in to %s", config->label);
	else if (!signed_in)
		complain("cannot sign in to %s: %s", config->label, error.data);
	else
		complain("%s %s", config->label, buf_text(&server->peer.down_reason));
	buf_release(&error);
	free(key);
	return works ? EXIT_OK : EXIT_ERROR;
}

static int logout(const struct server *server)
{
	if (!server->config.url)
		die(EXIT_USAGE, "%s has no sign-in: it is not reached over HTTP",
		    server->config.label);
	char *key = account_key(&server->config);
	json_t *record = token_file_read(key);
	struct buf error = { 0 };

	if (!token_file_write(key, NULL, &error))
		die(EXIT_ERROR, "%s", error.data);
	complain(json_object_get(record, "access") ? "signed out of %s"
						   : "there was no sign-in to %s",
		 server->config.label);
	json_decref(record);
	free(key);
	return EXIT_OK;
}

static int manage_sign_in(const struct options *options, struct server *servers, size_t count)
{
	if (options->login + options->logout + options->list > 1)
		die(EXIT_USAGE, "give only one of --login, --logout and --list");
	if (count != 1)
		die(EXIT_USAGE,
		    "a sign-in is for one server, and there are %zu; choose with --server", count);
	return options->login ? login(servers) : logout(servers);
}

int main(int argc, char **argv)
{
	struct options options = { .servers.defaults.timeouts = { .silence_s = 60,
								  .total_s = 3600 },
				   .max_output = 51200 };
	const struct command_line line = {
		.usage = "[options] -- SERVER [ARGUMENT...]\n"
			 "[options] --url URL\n"
			 "[options] [--config FILE | --setup] [--server NAME]",
		.summary = "Offer the tools of MCP servers to an agent.\n"
			   "pi-chat and pi-loop --mcp start this. To check your servers: pi-mcp "
			   "--setup --list",
		.sets = (struct option_set[]){ { NULL, option_table, &options, NULL }, { 0 } },
	};
	struct sink out;

	program_start("pi-mcp", argv[0]);
	options.servers.command = options_parse(&line, argc, argv);
	if (options.renew)
		return renewal_serve();
	struct bridge bridge = { .text_limit = (size_t)options.max_output,
				 .out = &out,
				 .may_be_empty = options.servers.from_pi && !options.servers.only };

	bridge.servers = selection_make_servers(&options.servers, &bridge.server_count);
	sink_open_stdout(&out);
	int status = options.login || options.logout
			     ? manage_sign_in(&options, bridge.servers, bridge.server_count)
			     : serve(&bridge, options.list);
	bridge_close(&bridge);
	output_check(out.error);

	sink_close(&out);
	free(bridge.servers);
	list_release(&options.servers.command);
	list_release(&options.servers.headers);
	return status;
}
