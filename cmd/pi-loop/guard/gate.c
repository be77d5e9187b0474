#include "guard/gate.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "proc/toolkit_command.h"

/* Appends the files of their rules to *files (optional), one a line. */
static bool all_work(const struct gates *gates, struct group *group, struct buf *files,
		     struct buf *error)
{
	int status = EXIT_OK;

	for (size_t i = 0; i < gates->count && !status; i++) {
		struct list argv = { 0 };

		list_add_all(&argv, &gates->commands[i]);
		list_add(&argv, "--files");
		status = toolkit_command_run(&argv, group, NO_SPAN, files, error);
		list_release(&argv);
	}
	return !status;
}

bool gates_open(struct gates *gates, const struct resolved *resolved, struct group *group,
		struct buf *error)
{
	const char *lines = env_get(resolved->env.items, GATES_VARIABLE);
	struct span rest = span_of(lines ? lines : ""), folder, rules;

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
	bool works = all_work(gates, group, &files, error);
	for (rest = buf_span(&files); span_next_line(&rest, &rules);)
		list_add(&gates->files, span_copy(rules));
	buf_release(&files);
	return works;
}

void gates_review_new(struct gates *gates, json_t *tools, const bool *cancelled)
{
	bool is_due = !gates->is_reviewed && gates->files.count && json_array_size(tools);

	for (size_t i = 0; is_due && i < gates->count; i++) {
		struct list argv = { 0 };

		list_add_all(&argv, &gates->commands[i]);
		list_add(&argv, "--check");
		for (size_t j = 0; j < json_array_size(tools); j++)
			list_add_words(&argv, WORDS("--tool",
						    json_string_value(json_array_get(tools, j))));
		struct job *job = job_start(&(struct spawn){ .argv = argv.items });
		if (job)
			job_collect(job, NO_SPAN, NULL, cancelled);
		job_free(job);
		list_release(&argv);
	}
	gates->is_reviewed = true;
	json_decref(tools);
}

void gates_add_to(const struct gates *gates, struct chain *hooks, struct stage_host *host)
{
	for (size_t i = 0; i < gates->count; i++) {
		struct stage *gate = chain_add(hooks);

		*gate = (struct stage){
			.name = "gate", .command = "pi-gate", .resident = true, .host = host
		};
		list_add_all(&gate->argv, &gates->commands[i]);
	}
}

bool gates_renew(const struct gates *gates, struct chain *hooks, struct group *group,
		 struct buf *error)
{
	if (!all_work(gates, group, NULL, error))
		return false;
	if (gates->count)
		chain_restart(hooks, gates->commands[0].items[0]);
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
