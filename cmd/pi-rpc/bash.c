/* Shell commands from the client. */
#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "commands.h"
#include "front/shell.h"

struct bash {
	struct shell shell;
	struct rpc_call call;
	struct bash *next;
};

static bool pass_updates_on(struct bash *bash)
{
	bool moved = false, had_ended = bash->shell.has_ended;

	for (json_t *update; service_may_pass_on(bash->shell.was_signalled) &&
			     (update = shell_next_update(&bash->shell));
	     moved = true) {
		json_t *delta = json_object_get(update, "delta");

		if (json_string_length(delta))
			service_send_new(json_pack("{ss sO* sO}", "type", "bash_execution_update",
						   "id", json_object_get(bash->call.command, "id"),
						   "delta", delta));
		json_decref(update);
	}
	return moved || had_ended != bash->shell.has_ended;
}

bool bash_pump(struct rpc *rpc)
{
	bool moved = false;

	for (struct bash *bash = rpc->bashes; bash; bash = bash->next)
		moved |= pass_updates_on(bash);
	return moved;
}

bool bash_finish(struct rpc *rpc)
{
	struct bash **link = &rpc->bashes;

	while (*link && !(*link)->shell.has_ended)
		link = &(*link)->next;
	struct bash *bash = *link;
	if (!bash)
		return false;
	*link = bash->next;
	bash->call.data = shell_store(&bash->shell, &rpc->front, &bash->call.error);
	rpc_respond(&bash->call);
	shell_release(&bash->shell);
	free(bash);
	return true;
}

void bash_abort(struct rpc *rpc)
{
	int64_t deadline = 0;

	for (int signal_number = SIGTERM; rpc->bashes;) {
		if (clock_monotonic_ms() >= deadline) {
			for (struct bash *bash = rpc->bashes; bash; bash = bash->next)
				shell_signal(&bash->shell, signal_number);
			signal_number = SIGKILL;
			deadline = clock_monotonic_ms() + ABORT_PATIENCE_MS;
		}
		if (!bash_finish(rpc))
			reactor_wait(deadline);
	}
}

void do_bash(struct rpc *rpc, struct rpc_call *call)
{
	struct shell shell = { 0 };

	if (!shell_start(&shell, &rpc->front, json_span(json_object_get(call->command, "command")),
			 json_get_flag(call->command, "excludeFromContext"), true, &call->error))
		return;
	shell.job->quiet = false;

	struct bash *bash = xmalloc(sizeof(*bash));
	*bash = (struct bash){ shell, rpc_defer(call), rpc->bashes };
	rpc->bashes = bash;
}

void do_abort_bash(struct rpc *rpc, struct rpc_call *call)
{
	(void)call;
	bash_abort(rpc);
}
