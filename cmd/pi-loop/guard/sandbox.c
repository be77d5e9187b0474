#include "guard/sandbox.h"

#include "base/alloc.h"
#include "proc/toolkit_command.h"

static void add_allowances(struct sandbox *sandbox, const struct settings *settings)
{
	list_add(&sandbox->writable, xstrdup("--confine=."));
	for (size_t i = 0; i < settings_count(settings, SET_SANDBOX_ALLOW); i++) {
		const char *what = settings_text_at(settings, SET_SANDBOX_ALLOW, i);

		list_add(&sandbox->command, xformat("--allow=%s", what));
		if (span_starts_with(span_of(what), "write:"))
			list_add(&sandbox->writable,
				 xformat("--confine=%s", what + strlen("write:")));
	}
	/* A tool could have made a prompt's file a link to a key. pi-sandbox refuses to allow such
	 * a link, and so the run is refused before the file is read. */
	settings_add_files(settings, SETTING_TEXT_OR_FILE, "--allow=read:", &sandbox->command);
}

/* A pi-loop in the sandbox must find the gates and the budget, and be able to read the rules. */
static void hand_down_guards(struct sandbox *sandbox, const struct resolved *resolved)
{
	const char *gates = env_get(resolved->env.items, GATES_VARIABLE);
	struct span rest = span_of(gates ? gates : ""), folder, rules;

	list_add(&sandbox->command, xstrdup("--allow=env:" GATES_VARIABLE));
	list_add(&sandbox->command, xstrdup("--allow=env:" MAX_COST_VARIABLE));
	list_add(&sandbox->command, xstrdup("--allow=env:" PROFILE_DIR_VARIABLE));
	while (span_next_line(&rest, &folder) && span_next_line(&rest, &rules))
		list_add(&sandbox->command,
			 xformat("--allow=read:%.*s", (int)rules.len, rules.data));
}

bool sandbox_open(struct sandbox *sandbox, const struct resolved *resolved, struct buf *error)
{
	const struct settings *settings = &resolved->settings;
	struct list check = { 0 };

	if (!settings_count(settings, SET_SANDBOX)) {
		if (!settings_count(settings, SET_SANDBOX_ALLOW))
			return true;
		buf_add_text(error, "--sandbox-allow confines nothing by itself; add --sandbox");
		return false;
	}
	list_add(&sandbox->command, program_toolkit_path("pi-sandbox"));
	add_allowances(sandbox, settings);
	settings_add_files(settings, SETTING_PROTECTED, "--protect=", &sandbox->command);
	hand_down_guards(sandbox, resolved);

	list_add_all(&check, &sandbox->command);
	list_add(&check, "--check");
	int status = toolkit_command_run(&check, NULL, NO_SPAN, NULL, error);
	list_release(&check);
	return !status;
}

void sandbox_confine(const struct sandbox *sandbox, struct chain *stages)
{
	for (size_t i = 0; i < stages->count; i++) {
		struct stage *stage = &stages->stages[i];
		struct list argv = { 0 };

		list_add_all(&argv, &sandbox->command);
		list_add_all(&argv, &stage->argv);
		list_release(&stage->argv);
		stage->argv = argv;
		stage->is_confined = sandbox->command.count;
	}
}

void sandbox_renew(const struct sandbox *sandbox, struct chain *stages)
{
	if (sandbox->command.count)
		chain_restart(stages, sandbox->command.items[0]);
}

void sandbox_release(struct sandbox *sandbox)
{
	list_release_with_items(&sandbox->command);
	list_release_with_items(&sandbox->writable);
}
