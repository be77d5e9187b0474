/* pi-gate: a before-tool stage that allows, denies or asks about each call, by a file of rules. */
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/options.h"
#include "base/output.h"
#include "base/path.h"
#include "proc/record.h"
#include "reply.h"
#include "review.h"
#include "session/dir.h"

struct options {
	bool check, files, show, offer, remember;
	const char *folder;
	struct list protected, tools;
};

#define AT(field) offsetof(struct options, field)

static const struct option option_table[] = {
	{ "check", 0, OPTION_FLAG, AT(check), NULL, "only see that every rule can work" },
	{ "tool", 0, OPTION_LIST, AT(tools), "NAME",
	  "with --check: a tool that is on offer (repeatable)" },
	{ "show", 0, OPTION_FLAG, AT(show), NULL, "print the rules, such as builtin:project" },
	{ "files", 0, OPTION_FLAG, AT(files), NULL,
	  "check, and print the files that the rules come from" },
	{ "relative-to", 0, OPTION_TEXT, AT(folder), "DIR",
	  "what ./ means in the rules (default: the working directory)" },
	{ "protect", 0, OPTION_LIST, AT(protected), "FILE",
	  "let no rule allow a change to this (repeatable)" },
	{ "offer", 0, OPTION_FLAG, AT(offer), NULL,
	  "print the wider \"always\" that a question would offer" },
	{ "remember", 0, OPTION_FLAG, AT(remember), NULL,
	  "answer \"always\" to the request on standard input" },
	{ 0 },
};

/* Takes path, which may be NULL. */
static void protect(struct gate *gate, char *path)
{
	if (path)
		list_add(&gate->protected, path);
}

static void protect_own_files(struct gate *gate, const struct list *named)
{
	const char *session = getenv("PI_SESSION_FILE");

	for (size_t i = 0; i < named->count; i++)
		protect(gate, dirs_absolute(named->items[i]));
	for (size_t i = 0; i < gate->rules.files.count; i++)
		protect(gate, dirs_absolute(gate->rules.files.items[i]));
	if (session && *session) {
		protect(gate, xstrdup(session));
		protect(gate, session_dir_path(session, NULL));
	}
	protect(gate, dirs_config(""));
	protect(gate, dirs_state(""));
}

/* A hook that prints nothing allows the call, so even empty input gets a reply. */
static int serve(struct gate *gate, json_t *(*reply)(struct gate *gate, const json_t *request))
{
	struct record_reader requests = { 0 };
	struct span record;
	enum record_status status = record_read(&requests, STDIN_FILENO, &record);
	char *folder = realpath(".", NULL);
	bool failed = false;

	do {
		json_t *request = status == RECORD_READY ? json_parse(record, NULL) : NULL;
		const char *fault = status == RECORD_BAD ? requests.error : "no request came";

		failed |= status != RECORD_READY;
		path_return_to(folder);
		record_print_new(request ? reply(gate, request) : reply_to_fault(fault));
		json_decref(request);
	} while ((status = record_read(&requests, STDIN_FILENO, &record)) != RECORD_END);
	record_reader_release(&requests);
	free(folder);
	return failed ? EXIT_ERROR : EXIT_OK;
}

static int remember(void)
{
	struct record_reader input = { 0 };
	struct buf error = { 0 };
	struct span record;
	json_t *request = record_read(&input, STDIN_FILENO, &record) == RECORD_READY
				  ? json_parse(record, NULL)
				  : NULL;

	if (!getenv("PI_SESSION_FILE"))
		die(EXIT_USAGE, "--remember needs the session in PI_SESSION_FILE");
	if (!reply_remember(request, &error))
		die(EXIT_ERROR, "cannot remember the call: %s", error.data);
	json_decref(request);
	record_reader_release(&input);
	return EXIT_OK;
}

/* Prints the rules or, with `files`, the names of their files. */
static void show(const struct rules *rules, const char *name, bool files)
{
	struct buf text = { 0 }, error = { 0 };

	for (size_t i = 0; files && i < rules->files.count; i++)
		buf_printf(&text, "%s\n", rules->files.items[i]);
	if (!files && !rules_read_text(name, &text, &error))
		die(EXIT_USAGE, "%s", error.data);
	output_check(output_write(STDOUT_FILENO, buf_span(&text)) < 0 ? errno : 0);
	buf_release(&text);
}

static int use_rules(const struct options *options, const char *name)
{
	char *folder = realpath(options->folder, NULL);
	const char *gates = getenv("PI_GATES");
	struct gate gate = { .rules.folder = folder };
	struct buf error = { 0 };
	int status = EXIT_OK;

	if (!folder)
		die(EXIT_USAGE, "%s: %s", options->folder, strerror(errno));
	if (!rules_load(&gate.rules, name, &error) || !review_order(&gate.rules, &error))
		die(EXIT_USAGE, "cannot use the rules: %s", error.data);
	protect_own_files(&gate, &options->protected);
	/* The variable has two lines for each gate. */
	if (gates && !fnmatch("*\n*\n?*", gates, 0))
		gate.name = name;
	if (options->show || options->files)
		show(&gate.rules, name, !options->show);
	else if (options->check)
		review_tools(&gate.rules, options->tools.count ? &options->tools : NULL);
	else if (isatty(STDIN_FILENO))
		die(EXIT_USAGE, "pipe requests in, or give the rules to pi-loop --gate");
	else
		status = serve(&gate, options->offer ? reply_offer : reply_to);
	rules_release(&gate.rules);
	list_release_with_items(&gate.protected);
	free(folder);
	return status;
}

int main(int argc, char **argv)
{
	program_start("pi-gate", argv[0]);

	struct options options = { .folder = "." };
	const struct option_set sets[] = { { .options = option_table, .values = &options }, { 0 } };
	const struct command_line line = {
		.usage = "[options] RULES <REQUESTS\n--remember <REQUEST",
		.summary = "Allow, deny or ask about tool calls, by lines of allow|ask|deny TOOL "
			   "[PATTERN].\n"
			   "RULES is a file, builtin:project or builtin:read-only.",
		.sets = sets,
	};
	struct list operands = options_parse(&line, argc, argv);

	if (operands.count != !options.remember)
		die(EXIT_USAGE, "give one file of rules, or builtin:project; see 'pi-gate --help'");
	int status = options.remember ? remember() : use_rules(&options, operands.items[0]);
	list_release(&options.protected);
	list_release(&options.tools);
	list_release(&operands);
	return status;
}
