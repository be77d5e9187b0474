/* pi-mcp: a tool stage that offers the tools of MCP servers. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/options.h"
#include "base/output.h"
#include "bridge.h"
#include "proc/source.h"

struct options {
	const char *file, *url, *name;
	struct list headers;
	struct timeouts timeouts;
	long max_output;
	bool list, verbose;
};

#define AT(field) offsetof(struct options, field)

static const struct option option_table[] = {
	{ "config", 0, OPTION_TEXT, AT(file), "FILE", "the servers of an mcpServers file" },
	{ "url", 0, OPTION_TEXT, AT(url), "URL", "a server that speaks streamable HTTP" },
	{ "header", 0, OPTION_LIST, AT(headers), "NAME:VALUE",
	  "add an HTTP header; ${VAR} is expanded (repeatable)" },
	{ "name", 0, OPTION_TEXT, AT(name), "NAME", "call the server's tools mcp__NAME__TOOL" },
	{ "list", 'l', OPTION_FLAG, AT(list), NULL, "print the tools and exit" },
	{ "timeout", 0, OPTION_REAL, AT(timeouts.silence_s), "SECONDS",
	  "give up on a silent server (60; 0: never)" },
	{ "max-time", 0, OPTION_REAL, AT(timeouts.total_s), "SECONDS",
	  "give up despite progress (3600; 0: never)" },
	{ "max-output", 0, OPTION_COUNT, AT(max_output), "BYTES",
	  "cut the text of a result (51200; 0: never)" },
	{ "verbose", 'v', OPTION_FLAG, AT(verbose), NULL, "show all that the servers say" },
	{ 0 },
};

/* Takes the entry of an mcpServers file or, without one, a command. */
static void add_server(struct bridge *bridge, const struct options *options, const char *name,
		       json_t *entry, const struct list *command)
{
	struct config config = { .timeouts = options->timeouts, .verbose = options->verbose };
	struct buf error = { 0 };

	config_set_name(&config, name);
	for (size_t i = 0; !entry && i < command->count; i++)
		list_add(&config.argv, xstrdup(command->items[i]));
	if (entry && config_read(&config, entry, &error) < 0)
		die(EXIT_USAGE, "%s: %s: %s", options->url ? "--url" : options->file, config.label,
		    buf_text(&error));
	server_init(&bridge->servers[bridge->server_count++], &config,
		    config.url ? &http_transport : &stdio_transport);
}

static void add_servers_of_file(struct bridge *bridge, const struct options *options)
{
	struct buf error = { 0 };
	json_t *file = json_parse_file(options->file, &error);
	json_t *entries = json_object_get(file, "mcpServers");
	const char *name;
	json_t *entry;

	if (!file)
		die(EXIT_USAGE, "%s", buf_text(&error));
	if (!entries)
		entries = json_object_get(file, "servers"); /* as VS Code has it */
	if (!json_is_object(entries))
		die(EXIT_USAGE, "%s: expected {\"mcpServers\": {\"NAME\": {...}}}; see pi-mcp(1)",
		    options->file);
	bridge->servers = xcalloc(json_object_size(entries) + 1, sizeof(*bridge->servers));
	json_object_foreach (entries, name, entry)
		if (config_is_enabled(entry))
			add_server(bridge, options, name, entry, NULL);
	json_decref(file);
}

static json_t *entry_of_url(const struct options *options)
{
	json_t *headers = json_object();

	for (size_t i = 0; i < options->headers.count; i++) {
		const char *header = options->headers.items[i];
		size_t len = strcspn(header, ":");

		if (!len || !header[len] ||
		    json_object_setn_new(headers, header, len,
					 json_text(span_trim(span_of(header + len + 1)))) < 0)
			die(EXIT_USAGE, "--header takes NAME:VALUE");
	}
	return json_pack("{so so}", "url", json_text(span_of(options->url)), "headers", headers);
}

static void add_servers(struct bridge *bridge, struct options *options, const struct list *command)
{
	if (!!options->file + !!options->url + !!command->count > 1)
		die(EXIT_USAGE, "give only one of -- COMMAND, --url and --config");
	if (options->headers.count && !options->url)
		die(EXIT_USAGE, "--header goes with --url; in a file, use \"headers\"");
	if (options->url || command->count) {
		json_t *entry = options->url ? entry_of_url(options) : NULL;

		bridge->servers = xmalloc(sizeof(*bridge->servers));
		add_server(bridge, options, options->name, entry, command);
		json_decref(entry);
	} else if (options->name) {
		die(EXIT_USAGE, "--name goes with -- COMMAND or --url; a file names its servers");
	} else {
		char *path = dirs_config("mcp.json");

		if (!options->file && (!path || access(path, F_OK) < 0))
			die(EXIT_USAGE,
			    "no server: give -- COMMAND, --url or --config, or write %s",
			    path ? path : "~/.config/pi-toolkit/mcp.json");
		options->file = options->file ? options->file : path;
		add_servers_of_file(bridge, options);
		free(path);
	}
}

static void note_signal(int signal_number, void *status)
{
	*(int *)status = EXIT_SIGNAL_BASE + signal_number;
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
			complain("standard input, line %zu: \"type\" must be \"list\" or "
				 "\"toolCall\"",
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

int main(int argc, char **argv)
{
	struct options options = { .timeouts = { .silence_s = 60, .total_s = 3600 },
				   .max_output = 51200 };
	const struct command_line line = {
		.usage = "[options] -- SERVER [ARGUMENT...]\n"
			 "[options] --url URL\n"
			 "[options] [--config FILE]",
		.summary = "Offer the tools of MCP servers to an agent:\n"
			   "  pi-loop --tool-cmd pi-tool --tool-cmd 'resident:pi-mcp -- SERVER'",
		.sets = (struct option_set[]){ { NULL, option_table, &options, NULL }, { 0 } },
	};
	struct sink out;

	program_start("pi-mcp", argv[0]);
	struct list command = options_parse(&line, argc, argv);
	struct bridge bridge = { .text_limit = (size_t)options.max_output, .out = &out };

	add_servers(&bridge, &options, &command);
	sink_open_stdout(&out);
	int status = serve(&bridge, options.list);
	bridge_close(&bridge);
	output_check(out.error);

	sink_close(&out);
	free(bridge.servers);
	list_release(&command);
	list_release(&options.headers);
	return status;
}
