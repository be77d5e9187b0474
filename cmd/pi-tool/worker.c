#include "worker.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/path.h"
#include "base/platform.h"
#include "command.h"
#include "pi/mask.h"
#include "proc/process.h"
#include "schema/schema.h"

static bool refuse_unknown_tool(struct call *call, const struct toolbox *box)
{
	call_note(call, "There is no tool named \"%.100s\". The tools are:", call->name);
	for (size_t i = 0; i < box->count; i++)
		buf_printf(&call->text, " %s", box->tools[i].name);
	return false;
}

/* The system would cut a path or command short there. */
static bool is_free_of_nul(struct call *call)
{
	for (const struct parameter *each = call->tool->parameters; each && each->name; each++) {
		struct span text = json_span(json_object_get(call->arguments, each->name));
		if (!each->any_bytes && text.data && strlen(text.data) < text.len)
			return call_fail(call, "Invalid arguments:\n- %s: must not hold a NUL byte",
					 each->name);
	}
	return true;
}

/* Labels, and arguments that a tool reads without offering them. */
#define PASSED_OVER "description|explanation|reason|content|hide|oldText|newText"

/* Models send the arguments of other agents' tools. A write that passed over "append", or a command
 * that passed over "dryRun", would do harm, so only a tool that just reads runs all the same. */
static bool run_with_known_arguments(struct call *call)
{
	json_t *known = json_object_get(call->tool->schema, "properties"), *value;
	const char *key, *unknown = NULL;

	json_object_foreach (call->arguments, key, value)
		if (!json_object_get(known, key) && !json_is_null(value) && !json_is_false(value) &&
		    !is_one_of(key, PASSED_OVER) &&
		    !(is_one_of(key, "cwd|workdir") && !strcmp(call->name, "bash")))
			unknown = key;
	if (!unknown || call->tool->program || call->tool->read_only)
		return call->tool->run(call);
	call_note(call,
		  "[The argument \"%.100s\" is not known, so nothing was done. %s takes:", unknown,
		  call->name);
	json_object_foreach (known, key, value)
		buf_printf(&call->text, " %s", key);
	buf_add_char(&call->text, ']');
	return false;
}

static bool run_call(struct call *call, const struct toolbox *box, const json_t *request)
{
	const char *unparsed = json_get_string(request, "argumentsError", NULL);

	call->tool = toolbox_find(box, call->name);
	if (!call->tool)
		return refuse_unknown_tool(call, box);
	if (unparsed)
		return call_fail(call, "The arguments were not valid JSON: %s", unparsed);
	call->arguments = schema_check_arguments(
		call->tool->schema, json_object_get(request, "arguments"), &call->text);
	return call->arguments && is_free_of_nul(call) &&
	       mask_allows_call(call->name, call->arguments, &call->text) &&
	       run_with_known_arguments(call);
}

static void mask_signals(int how)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(how, &all, NULL);
}

/* Returns whether the process is fit for another call. */
static bool answer(const struct toolbox *box, struct span line, struct sink *out)
{
	json_t *request = json_parse(line, NULL);

	if (!request)
		return false;
	struct call call = {
		.timeouts = &box->timeouts,
		.id = json_get_string(request, "id", ""),
		.name = json_get_string(request, "name", ""),
		.variables = json_object_get(request, "env"),
		.wants_deltas = json_get_flag(request, "deltas"),
		.out = out,
	};

	reactor_wait(0); /* which replaces a watcher that was killed while we were idle */
	bool has_folder = path_return_to(box->folder);
	bool succeeded = run_call(&call, box, request);

	if (!has_folder && !path_return_to(box->folder))
		call_note(&call,
			  "[The working directory, %s, is gone. Make it again, or use absolute "
			  "paths.]",
			  box->folder);

	/* From here a signal waits until the result is out, and then acts as in a new process. */
	mask_signals(SIG_BLOCK);
	reactor_release_signals();
	call_finish(&call, succeeded);
	json_decref(request);
	if (sink_drain(out) != 0 || !call.tool || !call.tool->tidy)
		return false;
	mask_signals(SIG_UNBLOCK);
	return true;
}

/* Requests are on standard input, and the records go to standard output. */
static _Noreturn void work(const struct toolbox *box)
{
	struct record_reader requests = { 0 };
	struct span line;
	struct sink out;

	sink_open(&out, STDOUT_FILENO);
	while (record_read(&requests, STDIN_FILENO, &line) == RECORD_READY &&
	       answer(box, line, &out))
		;
	command_dismiss_watcher();
	_exit(EXIT_OK);
}

static pid_t fork_worker(const struct toolbox *box, int input, int output)
{
	sigset_t all, previous;

	/* A signal meant for the child must not reach the handlers that it is born with. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &previous);
	pid_t pid = fork();
	if (pid == 0)
		reactor_reset();
	sigprocmask(SIG_SETMASK, &previous, NULL);
	if (pid != 0)
		return pid;
	dup2(input, STDIN_FILENO);
	dup2(output, STDOUT_FILENO);
	platform_close_from(STDERR_FILENO + 1);
	work(box);
}

struct worker *worker_start(const struct toolbox *box)
{
	int input[2] = { -1, -1 }, output[2] = { -1, -1 };
	pid_t pid = -1;

	if (platform_pipe(input) == 0 && platform_pipe(output) == 0)
		pid = fork_worker(box, input[0], output[1]);
	file_close(&input[0]);
	file_close(&output[1]);
	if (pid < 0) {
		file_close(&input[1]);
		file_close(&output[0]);
		return NULL;
	}
	struct worker *worker = xcalloc(1, sizeof(*worker));
	worker->pid = pid;
	sink_open(&worker->request, input[1]);
	source_open(&worker->replies, output[0]);
	return worker;
}

int worker_end(struct worker *worker, bool by_force)
{
	int status = 0;

	sink_close(&worker->request);
	kill(worker->pid, by_force ? SIGKILL : SIGCONT);
	waitpid(worker->pid, &status, 0);
	source_close(&worker->replies);
	free(worker);
	return spawn_exit_code(status);
}
