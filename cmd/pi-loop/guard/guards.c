#include "guard/guards.h"

#include <stdlib.h>

#include "guard/budget.h"
#include "proc/toolkit_command.h"

/* Two lines for each gate: the folder that ./ means, and the file of rules. */
#define GATES_VARIABLE "PI_GATES"

static void add_word(json_t *words, const char *lead, struct span rest)
{
	char *word = xformat("%s%.*s", lead, (int)rest.len, rest.data);

	json_array_append_new(words, json_string_nocheck(word));
	free(word);
}

static void add_to_argv(struct list *argv, const json_t *words)
{
	for (size_t i = 0; i < json_array_size(words); i++)
		list_add(argv, json_string_value(json_array_get(words, i)));
}

static json_t *command_of(const char *program)
{
	char *path = program_toolkit_path(program);
	json_t *words = json_array();

	add_word(words, "", span_of(path));
	free(path);
	return words;
}

static bool works(const json_t *command, struct buf *error)
{
	struct list argv = { 0 };

	add_to_argv(&argv, command);
	list_add(&argv, "--check");
	int status = toolkit_command_run(&argv, NULL, NO_SPAN, NULL, error);
	list_release(&argv);
	return !status;
}

static void add_files(json_t *words, const char *lead, const struct settings *settings,
		      enum setting_id id)
{
	for (size_t i = 0; i < settings_count(settings, id); i++)
		if (settings_file_at(settings, id, i))
			add_word(words, lead, span_of(settings_file_at(settings, id, i)));
}

/* The files that say what the next run is, and are read outside the sandbox. */
static void add_protected(json_t *words, const struct settings *settings)
{
	static const enum setting_id ids[] = { SET_PROFILE_FILE, SET_GATE, SET_SCHEMA,
					       SET_SYSTEM_PROMPT, SET_APPEND_SYSTEM_PROMPT };

	for (size_t i = 0; i < COUNT_OF(ids); i++)
		add_files(words, "--protect=", settings, ids[i]);
}

static void plan_sandbox(struct guards *guards, const struct settings *settings)
{
	guards->sandbox = command_of("pi-sandbox");
	guards->writable = json_pack("[s]", "--confine=.");
	for (size_t i = 0; i < settings_count(settings, SET_SANDBOX_ALLOW); i++) {
		struct span what = span_of(settings_text_at(settings, SET_SANDBOX_ALLOW, i));

		add_word(guards->sandbox, "--allow=", what);
		if (span_starts_with(what, "write:"))
			add_word(guards->writable, "--confine=", span_from(what, strlen("write:")));
	}
	add_word(guards->sandbox, "--allow=env:", span_of(GATES_VARIABLE));
	add_word(guards->sandbox, "--allow=env:", span_of(MAX_COST_VARIABLE));
	/* A tool could have made a prompt's file a link to a key. pi-sandbox refuses to allow such
	 * a link, and so the run is refused before the file is read. */
	add_files(guards->sandbox, "--allow=read:", settings, SET_SYSTEM_PROMPT);
	add_files(guards->sandbox, "--allow=read:", settings, SET_APPEND_SYSTEM_PROMPT);
	add_protected(guards->sandbox, settings);
}

/* Sets the variable to the inherited gates and then ours. A later call finds our own value there,
 * so what was inherited is kept from the first. */
static int hand_down_gates(const struct settings *settings, struct buf *lines, struct buf *error)
{
	static struct buf inherited;
	static bool is_read;
	const char *found = getenv(GATES_VARIABLE);
	char *here = realpath(".", NULL);

	if (!is_read && found)
		buf_add_text(&inherited, found);
	is_read = true;
	buf_add(lines, buf_span(&inherited));
	for (size_t i = 0; i < settings_count(settings, SET_GATE) && !error->len; i++) {
		const char *rules = settings_text_at(settings, SET_GATE, i);

		if (!here || strchr(here, '\n') || strchr(rules, '\n'))
			buf_add_text(error,
				     "--gate needs a working directory, and a file of rules, "
				     "with no newline in their paths");
		else
			buf_printf(lines, "%s\n%s\n", here, rules);
	}
	free(here);
	if (lines->len || found)
		setenv(GATES_VARIABLE, buf_text(lines), 1);
	return error->len ? -1 : 0;
}

int guards_open(struct guards *guards, const struct settings *settings, struct buf *error)
{
	struct buf lines = { 0 };
	bool good = hand_down_gates(settings, &lines, error) == 0;
	struct span rest = buf_span(&lines), folder, rules;

	guards_release(guards);
	guards->gates = json_array();
	if (settings_count(settings, SET_SANDBOX)) {
		plan_sandbox(guards, settings);
	} else if (settings_count(settings, SET_SANDBOX_ALLOW)) {
		buf_add_text(error, "--sandbox-allow confines nothing by itself; add --sandbox");
		good = false;
	}
	while (good && span_next_line(&rest, &folder) && span_next_line(&rest, &rules)) {
		json_t *gate = command_of("pi-gate");

		add_word(gate, "--relative-to=", folder);
		add_protected(gate, settings);
		add_word(gate, "", rules);
		json_array_append_new(guards->gates, gate);
		good = works(gate, error);
		/* A sub-agent in the sandbox must read the rules, and no tool may change them. */
		add_word(guards->sandbox, "--allow=read:", rules);
	}
	buf_release(&lines);
	return good && (!guards->sandbox || works(guards->sandbox, error)) ? 0 : -1;
}

void guards_add_gates(const struct guards *guards, struct chain *hooks, struct stage_host *host)
{
	for (size_t i = 0; i < json_array_size(guards->gates); i++) {
		struct stage *gate = chain_add(hooks);

		*gate = (struct stage){
			.name = "gate", .command = "pi-gate", .resident = true, .host = host
		};
		add_to_argv(&gate->argv, json_array_get(guards->gates, i));
	}
}

void guards_confine(const struct guards *guards, struct chain *stages)
{
	for (size_t i = 0; i < stages->count; i++) {
		struct stage *stage = &stages->stages[i];
		struct list argv = { 0 };

		add_to_argv(&argv, guards->sandbox);
		list_add_all(&argv, &stage->argv);
		list_release(&stage->argv);
		stage->argv = argv;
	}
}

static void restart_those_of(const json_t *command, struct chain *stages)
{
	const char *program = json_string_value(json_array_get(command, 0));

	for (size_t i = 0; i < stages->count; i++) {
		struct stage *stage = &stages->stages[i];

		if (!stage->job || stage->argv.items[0] != program)
			continue;
		stage_finish(stage, stage->job, false);
		stage_warm_up(stage);
	}
}

int guards_renew(const struct guards *guards, struct chain *hooks, struct chain *tools,
		 struct buf *error)
{
	for (size_t i = 0; i < json_array_size(guards->gates); i++)
		if (!works(json_array_get(guards->gates, i), error))
			return -1;
	restart_those_of(json_array_get(guards->gates, 0), hooks); /* all run one program */
	restart_those_of(guards->sandbox, tools);
	return 0;
}

void guards_tell_prompter(const struct guards *guards, struct stage *prompter)
{
	add_to_argv(&prompter->argv, guards->writable);
}

void guards_release(struct guards *guards)
{
	json_decref(guards->gates);
	json_decref(guards->sandbox);
	json_decref(guards->writable);
	*guards = (struct guards){ 0 };
}
