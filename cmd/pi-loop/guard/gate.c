#include "guard/gate.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "proc/toolkit_command.h"

/* Runs each gate once with these options. Appends what they print to *output, and their warnings to
 * *warnings; both are optional. */
static bool run_all(const struct gates *gates, const char *const options[], struct buf *output,
		    struct buf *warnings, struct buf *error)
{
	const struct spawn how = { .group = gates->host->group, .cwd = gates->host->cwd };
	int status = EXIT_OK;

	for (size_t i = 0; i < gates->count && !status; i++) {
		struct list argv = { 0 };

		list_add_all(&argv, &gates->commands[i]);
		list_add_words(&argv, options);
		status = toolkit_command_finish(toolkit_command_start(&argv, how, error), "pi-gate",
						NO_SPAN, output, warnings, error);
		list_release(&argv);
	}
	return !status;
}

bool gates_open(struct gates *gates, const struct resolved *resolved, struct stage_host *host,
		struct buf *error)
{
	const char *lines = env_get(resolved->env.items, GATES_VARIABLE);
	struct span rest = span_of(lines ? lines : ""), folder, rules;

	gates->host = host;
	while (span_next_line(&rest, &folder) && span_next_line(&rest, &rules)) {
		struct list words = { 0 };

		list_add(&words, program_toolkit_path("pi-gate"));
		list_add(&words, xformat("--relative-to=%.*s", (int)folder.len, folder.data));
		settings_add_files(&resolved->settings, SETTING_PROTECTED, "--protect=", &words);
		list_add(&words, span_copy(rules));
		gates->commands = xgrow(gates->commands, gates->count, sizeof(words));
		gates->commands[gates->count++] = words;
	}
	struct buf files = { 0 };
	bool works = run_all(gates, WORDS("--files"), &files, NULL, error);
	for (rest = buf_span(&files); span_next_line(&rest, &rules);)
		list_add(&gates->files, span_copy(rules));
	buf_release(&files);
	return works;
}

void gates_review_new(struct gates *gates, json_t *tools)
{
	struct list options = { 0 };
	struct buf said = { 0 };

	list_add(&options, "--check");
	for (size_t i = 0; i < json_array_size(tools); i++)
		list_add_words(&options,
			       WORDS("--tool", json_string_value(json_array_get(tools, i))));
	if (!gates->is_reviewed && gates->files.count && json_array_size(tools) &&
	    run_all(gates, options.items, NULL, &said, &said))
		output_write(STDERR_FILENO, buf_span(&said));
	gates->is_reviewed = true;
	list_release(&options);
	buf_release(&said);
	json_decref(tools);
}

void gates_add_to(const struct gates *gates, struct chain *hooks)
{
	for (size_t i = 0; i < gates->count; i++) {
		struct stage *gate = chain_add(hooks);

		*gate = (struct stage){
			.name = "gate", .command = "pi-gate", .resident = true, .host = gates->host
		};
		list_add_all(&gate->argv, &gates->commands[i]);
	}
}

bool gates_renew(const struct gates *gates, struct chain *hooks, struct buf *error)
{
	if (!run_all(gates, WORDS("--files"), NULL, NULL, error))
		return false;
	for (size_t i = hooks->count - gates->count; i < hooks->count; i++)
		if (hooks->stages[i].job)
			stage_finish(&hooks->stages[i], hooks->stages[i].job, false);
	return true;
}

void gates_release(struct gates *gates)
{
	for (size_t i = 0; i < gates->count; i++)
		list_release_with_items(&gates->commands[i]);
	free(gates->commands);
	list_release_with_items(&gates->files);
	*gates = (struct gates){ 0 };
}
