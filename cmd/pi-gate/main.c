/* pi-gate: a before-tool stage that allows, denies or asks about each call, by a file of rules. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "base/path.h"
#include "base/text_file.h"
#include "judge.h"
#include "proc/record.h"
#include "question.h"
#include "session/dir.h"

struct options {
	bool check;
	const char *folder;
	struct list protected;
};

static const struct option option_table[] = {
	{ "check", 0, OPTION_FLAG, offsetof(struct options, check), NULL,
	  "only see that the rules can be read" },
	{ "relative-to", 0, OPTION_TEXT, offsetof(struct options, folder), "DIR",
	  "what ./ means in the rules (default: the working directory)" },
	{ "protect", 0, OPTION_LIST, offsetof(struct options, protected), "FILE",
	  "let no pattern allow a change to this (repeatable)" },
	{ 0 },
};

struct gate {
	struct rules rules;
	struct list protected;
};

static struct gate load(const char *path, const char *folder)
{
	struct gate gate = { 0 };
	struct buf text = { 0 }, error = { 0 };
	char *real_folder = realpath(folder, NULL);

	if (!real_folder)
		die(EXIT_USAGE, "%s: %s", folder, strerror(errno));
	if (!text_file_read(path, &text, &error))
		die(EXIT_USAGE, "cannot read the rules: %s", error.data);
	if (!rules_parse(&gate.rules, buf_span(&text), real_folder, &error))
		die(EXIT_USAGE, "%s, %s", path, error.data);
	free(real_folder);
	buf_release(&text);
	return gate;
}

/* Returns why the request can't be judged, or NULL. */
static const char *read_call(const json_t *request, struct proposed_call *call)
{
	const char *tool = json_get_string(json_object_get(request, "toolCall"), "name", "");
	const json_t *arguments = json_object_get(request, "args");
	const json_t *path = json_object_get(arguments, "path");

	*call = (struct proposed_call){ .tool = tool, .arguments = arguments };
	if (!*tool || !json_is_object(arguments))
		return "the request needs a toolCall with a name, and args";
	if (!strcmp(tool, "bash")) {
		call->command = json_span(json_object_get(arguments, "command"));
		return call->command.data ? NULL : "its command is not a string";
	}
	if (!json_is_string(path) && !is_one_of(tool, "read|write|edit|grep|find|ls"))
		return NULL;
	call->path = path_from_model(json_get_string(arguments, "path", ""));
	call->real = path_resolve(call->path, NULL);
	return call->real ? NULL : strerror(errno);
}

/* A model that may edit these files could give itself any permission. */
static bool is_a_guard(const struct gate *gate, const struct proposed_call *call)
{
	const char *session = getenv("PI_SESSION_FILE");
	char *folder = session_dir_path(session ? session : "", NULL);
	bool is_guard =
		session && (!strcmp(call->real, session) || path_is_within(call->real, folder));

	for (size_t i = 0; i < gate->protected.count; i++) {
		char *real = path_resolve(gate->protected.items[i], NULL);

		is_guard |= real && !strcmp(call->real, real);
		free(real);
	}
	free(folder);
	return is_guard;
}

static struct ruling judge(const struct gate *gate, const struct proposed_call *call)
{
	if (call->command.data)
		return judge_command(&gate->rules, call->command);
	if (!call->real)
		return judge_tool(&gate->rules, call->tool);
	return judge_path(&gate->rules, call->tool, call->path, call->real,
			  is_one_of(call->tool, "write|edit") && is_a_guard(gate, call)
				  ? "No pattern can allow a change to the agent's own rules, "
				    "profile or session."
				  : NULL);
}

/* `how` is "block" or "defer". Steals reason. */
static json_t *stop_call(const char *how, json_t *reason)
{
	return json_pack("{s:b, s:o}", how, true, "reason", reason);
}

static json_t *ask(const struct proposed_call *call, const char *why)
{
	struct buf objection = { 0 };
	enum approval answer = question_ask(call, why, &objection);
	json_t *reply = answer == APPROVAL_NONE ? stop_call("defer", json_text(span_of(why)))
			: answer == APPROVAL_NO
				? stop_call("block", json_textf("The user refused this call%s%s",
								objection.len ? ": " : ".",
								buf_text(&objection)))
				: json_object();

	buf_release(&objection);
	return reply;
}

static json_t *refuse(const char *fault)
{
	return stop_call("block", json_textf("The gate can't judge this call: %s.", fault));
}

static json_t *reply_to(const struct gate *gate, struct span record)
{
	json_t *request = json_parse(record, NULL), *reply;
	struct proposed_call call;
	const char *fault = read_call(request, &call);
	struct ruling ruling = fault ? (struct ruling){ DENY, NULL } : judge(gate, &call);

	if (ruling.verdict == DENY)
		reply = fault ? refuse(fault)
			      : stop_call("block", json_text(span_of(ruling.reason)));
	else if (ruling.verdict == ASK && !json_get_flag(request, "approved"))
		reply = ask(&call, ruling.reason);
	else
		reply = json_object();
	free(ruling.reason);
	free(call.path);
	free(call.real);
	json_decref(request);
	return reply;
}

/* A hook that prints nothing allows the call, so even empty input gets a reply. */
static int serve(const struct gate *gate)
{
	struct record_reader requests = { 0 };
	struct span record;
	enum record_status status = record_read(&requests, STDIN_FILENO, &record);
	bool failed = false;

	do {
		failed |= status != RECORD_READY;
		record_print_new(status == RECORD_READY ? reply_to(gate, record)
				 : status == RECORD_BAD ? refuse(requests.error)
							: refuse("no request came"));
	} while ((status = record_read(&requests, STDIN_FILENO, &record)) != RECORD_END);
	record_reader_release(&requests);
	return failed ? EXIT_ERROR : EXIT_OK;
}

int main(int argc, char **argv)
{
	program_start("pi-gate", argv[0]);

	struct options options = { .folder = "." };
	const struct option_set sets[] = { { .options = option_table, .values = &options }, { 0 } };
	const struct command_line line = {
		.usage = "[options] RULES <REQUESTS",
		.summary = "Allow, deny or ask about tool calls, by lines of allow|ask|deny TOOL "
			   "[PATTERN].",
		.sets = sets,
	};
	struct list operands = options_parse(&line, argc, argv);

	if (operands.count != 1)
		die(EXIT_USAGE, "give one file of rules; see 'pi-gate --help'");
	struct gate gate = load(operands.items[0], options.folder);
	gate.protected = options.protected;
	list_add(&gate.protected, operands.items[0]);
	if (!options.check && isatty(STDIN_FILENO))
		die(EXIT_USAGE, "pipe requests in, or give the rules to pi-loop --gate");
	int status = options.check ? EXIT_OK : serve(&gate);
	rules_release(&gate.rules);
	list_release(&gate.protected);
	list_release(&operands);
	return status;
}
