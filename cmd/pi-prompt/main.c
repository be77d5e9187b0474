/* pi-prompt: what the model is told, from the files with which pi was set up. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/options.h"
#include "base/output.h"
#include "base/text_file.h"
#include "commands.h"
#include "files.h"
#include "proc/record.h"
#include "session/told.h"
#include "settings/settings.h"
#include "system_prompt.h"

struct invocation {
	bool list, status, trust, distrust, json;
	bool bare, no_context_files, no_skills, no_templates;
	const char *system_prompt, *tools;
	struct list appended, confined, operands;
};

#define AT(field) offsetof(struct invocation, field)

static const struct option option_table[] = {
	{ "list", 0, OPTION_FLAG, AT(list), NULL, "print a record for each template and skill" },
	{ "status", 0, OPTION_FLAG, AT(status), NULL,
	  "print whether this folder is trusted, and its files that need that" },
	{ "trust", 0, OPTION_FLAG, AT(trust), NULL, "trust this folder, or DIR, and those below" },
	{ "distrust", 0, OPTION_FLAG, AT(distrust), NULL, "store the opposite decision" },
	{ "json", 0, OPTION_FLAG, AT(json), NULL, "answer requests on standard input, as a stage" },
	{ "system-prompt", 0, OPTION_TEXT, AT(system_prompt), "TEXT|FILE",
	  "replace the base text" },
	{ "append-system-prompt", 0, OPTION_LIST, AT(appended), "TEXT|FILE",
	  "add a paragraph (repeatable)" },
	{ "tools", 't', OPTION_TEXT, AT(tools), "LIST",
	  "the tools on offer; skills need read or bash" },
	{ "no-context-files", 0, OPTION_FLAG, AT(no_context_files), NULL,
	  "do not read AGENTS.md or CLAUDE.md" },
	{ "no-skills", 0, OPTION_FLAG, AT(no_skills), NULL, "load no skills" },
	{ "no-prompt-templates", 0, OPTION_FLAG, AT(no_templates), NULL, "load no templates" },
	{ "bare", 0, OPTION_FLAG, AT(bare), NULL,
	  "ignore AGENTS.md, skills, templates and pi's settings" },
	{ "confine", 0, OPTION_LIST, AT(confined), "DIR",
	  "follow no link that leads out of DIR (repeatable)" },
	{ 0 },
};

static void store_trust(const struct invocation *args)
{
	const char *named = args->operands.count ? args->operands.items[0] : ".";
	char *as_folder = xformat("%s/.", named), *folder = realpath(as_folder, NULL);
	struct buf error = { 0 };

	if (!folder)
		die(EXIT_USAGE, "%s: %s", named, strerror(errno));
	if (!pi_trust_store(folder, args->trust, &error))
		die(EXIT_ERROR, "%s", error.data);
	free(as_folder);
	free(folder);
}

static void print_status(const struct pi_setup *setup)
{
	record_print_new(json_pack(
		"{s:o, s:o, s:o}", "folder", json_text(span_of(setup->cwd ? setup->cwd : "")),
		"trusted", setup->trust ? json_boolean(setup->trust == TRUST_YES) : json_null(),
		"files", setup->project_files ? json_incref(setup->project_files) : json_array()));
}

static void print_commands(json_t *commands)
{
	const char *name;
	json_t *command;

	json_object_foreach (commands, name, command) {
		json_object_del(command, "body");
		record_print_new(json_incref(command));
	}
}

static json_t *new_text_of(const char *argument)
{
	struct buf text = { 0 }, error = { 0 };

	if (!text_file_or_literal(argument, &text, &error))
		die(EXIT_USAGE, "%s", error.data);
	json_t *string = json_text(buf_span(&text));
	buf_release(&text);
	return string;
}

/* The command line, in the form in which pi-loop asks. */
static json_t *request_of_options(const struct invocation *args)
{
	char *prompt = list_join(&args->operands, " ");
	json_t *appended = json_array();

	for (size_t i = 0; i < args->appended.count; i++)
		json_array_append_new(appended, new_text_of(args->appended.items[i]));
	json_t *request = json_pack(
		"{s:o*, s:o*, s:o, s:o*}", "prompt",
		args->operands.count ? json_text(span_of(prompt)) : NULL, "systemPrompt",
		args->system_prompt ? new_text_of(args->system_prompt) : NULL, "append", appended,
		"tools", args->tools ? settings_split_names(args->tools) : NULL);
	free(prompt);
	return request;
}

/* Without an array of `tools`, the settings decide. */
static bool can_read_skills(const json_t *tools)
{
	if (tools)
		return json_lists(tools, "read") || json_lists(tools, "bash");
	return pi_setup_offers_tool("read", true) || pi_setup_offers_tool("bash", true);
}

static void add_answer(struct buf *text, const struct invocation *args, json_t *commands,
		       const json_t *request)
{
	struct span prompt = json_span(json_object_get(request, "prompt"));
	bool bare = args->bare || json_get_flag(request, "bare");
	bool lists_skills = !bare && can_read_skills(json_object_get(request, "tools"));
	const struct prompt_parts parts = {
		.reads_files = !bare,
		.base = json_get_string(request, "systemPrompt", NULL),
		.appended = json_object_get(request, "append"),
		.context_files = !args->no_context_files,
		.commands = lists_skills ? commands : NULL,
	};

	if (prompt.data)
		commands_expand(text, commands, prompt);
	else
		system_prompt_build(text, &parts);
	if (text->len > RECORD_SIZE_MAX)
		die(EXIT_ERROR, "the prompt would be over %d MiB", RECORD_SIZE_MAX >> 20);
}

static void print_answer(const struct invocation *args, json_t *commands)
{
	json_t *request = request_of_options(args);
	struct buf text = { 0 };

	add_answer(&text, args, commands, request);
	output_line(&text);
	json_decref(request);
}

static void serve(const struct invocation *args, json_t *commands)
{
	struct record_reader reader = { 0 };
	enum record_status status;
	struct span record;

	while ((status = record_read(&reader, STDIN_FILENO, &record)) == RECORD_READY) {
		json_t *request = json_parse(record, NULL);
		struct buf text = { 0 };

		add_answer(&text, args, commands, request);
		record_print_new(json_pack("{s:o}", "text", json_text(buf_span(&text))));
		buf_release(&text);
		json_decref(request);
	}
	if (status != RECORD_END)
		die(EXIT_USAGE, "standard input, %s", reader.error);
	record_reader_release(&reader);
}

/* The command line, after the options that pi-loop gives a --prompt-cmd. */
static struct list all_words(int argc, char **argv)
{
	static json_t *given; /* the options point into it */
	const char *variable = getenv("PI_PROMPT_OPTIONS");
	struct list words = { 0 };

	given = json_parse(span_of(variable ? variable : "[]"), NULL);
	list_add(&words, argv[0]);
	for (size_t i = 0; json_is_string(json_array_get(given, i)); i++)
		list_add(&words, json_string_value(json_array_get(given, i)));
	for (int i = 1; i < argc; i++)
		list_add(&words, argv[i]);
	return words;
}

static void parse_options(struct invocation *args, int argc, char **argv)
{
	const struct command_line line = {
		.usage = "[options] [/NAME [ARGUMENT...]]\n--list | --status\n--trust | --distrust "
			 "[DIR]",
		.summary =
			"Print the system prompt that a run here would get, or expand a template "
			"or skill.",
		.sets = (const struct option_set[]){ { .options = option_table, .values = args },
						     { 0 } },
	};

	struct list words = all_words(argc, argv);

	args->operands = options_parse(&line, (int)words.count, (char **)words.items);
	list_release(&words);
	if (args->list + args->status + args->trust + args->distrust + args->json > 1)
		die(EXIT_USAGE,
		    "give only one of --list, --status, --trust, --distrust and --json");
	size_t allowed = args->trust || args->distrust              ? 1
			 : args->list || args->status || args->json ? 0
								    : SIZE_MAX;
	if (args->operands.count > allowed)
		die(EXIT_USAGE, "unexpected '%s'; see 'pi-prompt --help'",
		    args->operands.items[allowed]);
	for (size_t i = 0; i < args->confined.count; i++)
		if (!files_confine(args->confined.items[i]))
			die(EXIT_USAGE, "--confine %s: %s", args->confined.items[i],
			    strerror(errno));
}

int main(int argc, char **argv)
{
	static struct invocation args;

	program_start("pi-prompt", argv[0]);
	parse_options(&args, argc, argv);
	if (args.trust || args.distrust) {
		store_trust(&args);
		return EXIT_OK;
	}
	if (args.bare)
		pi_setup_use(pi_setup_load(".", true));
	args.bare = pi_setup_here()->is_bare;
	if (!args.json) /* a stage leaves that to its agent */
		complain_each_once(getenv("PI_SESSION_FILE"), pi_setup_here()->notices);
	if (args.status) {
		print_status(pi_setup_here());
		return EXIT_OK;
	}

	json_t *commands = json_object();
	if (!args.bare && !args.no_templates)
		commands_load(commands, TEMPLATE);
	if (!args.bare && !args.no_skills)
		commands_load(commands, SKILL);
	if (args.list)
		print_commands(commands);
	else if (args.json)
		serve(&args, commands);
	else
		print_answer(&args, commands);
	json_decref(commands);
	return EXIT_OK;
}
