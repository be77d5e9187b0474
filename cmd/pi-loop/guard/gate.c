#include "guard/gate.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "proc/toolkit_command.h"

static bool all_work(const struct gates *gates, struct buf *error)
{
	int status = EXIT_OK;

	for (size_t i = 0; i < gates->count && !status; i++) {
		struct list argv = { 0 };

		list_add_all(&argv, &gates->commands[i]);
		list_add(&argv, "--check");
		status = toolkit_command_run(&argv, NULL, NO_SPAN, NULL, error);
		list_release(&argv);
	}
	return !status;
}

bool gates_open(struct gates *gates, const struct resolved *resolved, struct buf *error)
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
	return all_work(gates, error);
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

bool gates_renew(const struct gates *gates, struct chain *hooks, struct buf *error)
{
	if (!all_work(gates, error))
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
	*gates = (struct gates){ 0 };
}
