#include <errno.h>
#include <stdlib.h>

#include "background.h"

#define TIMEOUT_MAX_S 2147483.647

/* Linux refuses an argument of 128 KiB; a longer script goes through standard input. */
enum { ARGUMENT_MAX = 100 * 1000 };

static bool run_script(struct call *call, struct span script)
{
	const json_t *timeout = json_object_get(call->arguments, "timeout");
	const char *program = getenv("PI_TOOL_SHELL");
	bool piped = script.len > ARGUMENT_MAX;
	const char *argv[] = { program && *program ? program : "bash", "-c", "--",
			       piped ? "eval \" $(cat)\" </dev/null" : script.data, NULL };
	const char *kind = json_get_string(call->arguments, "background", NULL);
	struct background background = { .command = { .argv = argv,
						      .input = piped ? script : NO_SPAN,
						      .merge_stderr = true,
						      .timeout_s = json_number_value(timeout) } };
	struct command *shell = &background.command;

	if (timeout && (shell->timeout_s <= 0 || shell->timeout_s > TIMEOUT_MAX_S))
		return call_fail(call,
				 "timeout is in seconds, above 0 and at most %.3f; received %g",
				 TIMEOUT_MAX_S, shell->timeout_s);
	if (kind && !background_begin(&background, call, kind))
		return false;
	command_run(call, shell);
	if (shell->end == COMMAND_NOT_STARTED && shell->start_errno == ENOENT &&
	    !strcmp(argv[0], "bash")) {
		argv[0] = "sh";
		shell->end = COMMAND_EXITED;
		command_run(call, shell);
		argv[0] = "bash";
	}
	bool is_whole = !kind || background_end(&background, call);
	size_t shown = capture_finish(&shell->output, call);
	if (shell->end != COMMAND_NOT_STARTED)
		call_set_detail_new(call, "outputBytes", json_integer((json_int_t)shown));
	if (shell->end == COMMAND_EXITED)
		call_set_detail_new(call, "exitCode", json_integer(shell->exit_code));
	if (!call->text.len && shell->end == COMMAND_EXITED)
		call_note(call, "(no output)");
	bool succeeded = command_succeeded(call, shell);
	command_release(shell);
	return succeeded && is_whole;
}

static bool run_bash(struct call *call)
{
	const char *prefix = getenv("PI_TOOL_SHELL_PREFIX");
	struct buf script = { 0 };

	if (*json_get_string(call->arguments, "cwd", "") ||
	    *json_get_string(call->arguments, "workdir", ""))
		return call_fail(call, "There is no cwd or workdir, so nothing was run. Use cd.");
	if (prefix)
		buf_printf(&script, "%s\n", prefix);
	buf_add(&script, json_span(json_object_get(call->arguments, "command")));
	bool succeeded = run_script(call, (struct span){ buf_text(&script), script.len });
	buf_release(&script);
	return succeeded;
}

static const struct parameter parameters[] = {
	{ "command", "string", .required = true },
	{ "timeout", "number", "In seconds", .required = false },
	{ "background", "string",
	  "Returns at once. You are told when a job ends; a service, such as a server, is not "
	  "waited for",
	  .choices = "[\"job\", \"service\"]" },
	{ 0 },
};

const struct tool bash_tool = {
	.name = "bash",
	.description =
		"Run a bash command, with no input or terminal. Gives the last 2000 lines or 50 KB "
		"of stdout and stderr, and saves the rest.",
	.parameters = parameters,
	.run = run_bash,
	.tidy = true,
};
