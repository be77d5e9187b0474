/* pi-tool: runs tool calls. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "server.h"

struct options {
	bool list;
	struct list dirs;
	struct toolbox box;
};

static const struct option option_table[] = {
	{ "list", 'l', OPTION_FLAG, offsetof(struct options, list), NULL,
	  "describe the tools and exit" },
	{ "tool-dir", 0, OPTION_LIST, offsetof(struct options, dirs), "DIR",
	  "also offer the executables in DIR that have a manifest" },
	{ "timeout", 0, OPTION_REAL, offsetof(struct options, box.timeouts.usual), "SECONDS",
	  "end a command after this long, unless its call says otherwise" },
	{ "max-timeout", 0, OPTION_REAL, offsetof(struct options, box.timeouts.longest), "SECONDS",
	  "end a command after this long, whatever its call says" },
	{ 0 },
};

static double seconds_from_env(const char *name)
{
	const char *text = getenv(name);
	char *end = NULL;
	double seconds = text ? strtod(text, &end) : 0;

	if ((end && *end) || !isfinite(seconds) || seconds < 0)
		die(EXIT_USAGE, "%s must be a number of seconds, not '%s'", name, text);
	return seconds;
}

/* The arguments go on as they were typed, since parsing would turn 1.0 into 1. */
static void add_call(struct buf *out, const struct list *operands)
{
	struct span typed = span_of(operands->count > 1 ? operands->items[1] : "{}");
	json_error_t error;
	json_t *arguments = json_parse(typed, &error);

	if (!arguments)
		die(EXIT_USAGE, "the arguments must be JSON, such as '{\"path\":\"a.txt\"}': %s",
		    error.text);
	json_decref(arguments);
	buf_add_text(out, "{\"type\":\"toolCall\",\"name\":");
	json_add_string(out, span_of(operands->items[0]));
	buf_add_text(out, ",\"arguments\":");
	json_add_mended(out, typed);
	buf_add_char(out, '}');
}

/* The command line is one request, as if it had been read. */
static void open_requests(struct source *requests, bool list, const struct list *operands)
{
	bool on_stdin = !list && !operands->count;

	if (operands->count > (list ? 0 : 2))
		die(EXIT_USAGE,
		    "too many arguments; give --list, or NAME and one quoted JSON object");
	if (on_stdin && isatty(STDIN_FILENO))
		die(EXIT_USAGE, "give --list or NAME JSON, or pipe requests in; see --help");
	source_open(requests, on_stdin ? STDIN_FILENO : -1);
	if (on_stdin)
		return;
	if (list)
		buf_add_text(&requests->reader.input, "{\"type\":\"list\"}");
	else
		add_call(&requests->reader.input, operands);
	requests->reader.ended = true;
}

int main(int argc, char **argv)
{
	program_start("pi-tool", argv[0]);

	struct options options = {
		.box.timeouts = { .usual = seconds_from_env("PI_TOOL_TIMEOUT"),
				  .longest = seconds_from_env("PI_TOOL_MAX_TIMEOUT") },
	};
	const struct option_set sets[] = { { .options = option_table, .values = &options }, { 0 } };
	const struct command_line line = {
		.usage = "[options] NAME [JSON]\n[options] <REQUESTS\n[options] --list",
		.summary = "Run tool calls: read, write, edit, bash, grep, find, ls and your own.",
		.sets = sets,
	};
	struct list operands = options_parse(&line, argc, argv);
	struct source requests;

	open_requests(&requests, options.list, &operands);
	options.box.folder = realpath(".", NULL);
	toolbox_fill(&options.box, &options.dirs);
	int status = serve(&options.box, &requests);
	json_decref(options.box.kept);
	free(options.box.tools);
	free(options.box.folder);
	source_close(&requests);
	list_release(&operands);
	list_release(&options.dirs);
	return status;
}
