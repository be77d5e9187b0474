#include "bash.h"

#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "commands.h"
#include "message/message.h"
#include "pi/setup.h"

struct bash {
	struct job *job;
	struct rpc_call call;
	json_t *result;
	bool aborted, ended;
	struct bash *next;
};

static void take_reply(struct rpc *rpc, struct bash *bash, struct span record)
{
	json_t *reply = json_parse(record, NULL);
	json_t *delta = json_object_get(reply, "delta");

	if (json_member_is(reply, "type", "result") && !bash->result)
		bash->result = json_incref(reply);
	else if (json_string_length(delta))
		sink_add_json_new(&rpc->out,
				  json_pack("{ss sO* sO}", "type", "bash_execution_update", "id",
					    json_object_get(bash->call.command, "id"), "delta",
					    delta));
	json_decref(reply);
}

bool bash_pump(struct rpc *rpc)
{
	bool moved = false;

	for (struct bash *bash = rpc->bashes; bash; bash = bash->next) {
		enum record_status status;
		struct span record;

		while (!bash->ended && rpc_may_pass_on(rpc, bash->aborted) &&
		       (status = job_next(bash->job, &record)) != RECORD_WAIT) {
			if (status == RECORD_READY)
				take_reply(rpc, bash, record);
			bash->ended = status == RECORD_END;
			moved = true;
		}
	}
	return moved;
}

/* Through pi-ctl, so that during a run it never lands between a call and its result. */
static void remember(struct rpc *rpc, struct rpc_call *call)
{
	json_t *message =
		json_pack("{ss sO sO* sI}", "role", "bashExecution", "command",
			  json_object_get(call->command, "command"), "excludeFromContext",
			  json_get_flag(call->command, "excludeFromContext") ? json_true() : NULL,
			  "timestamp", (json_int_t)clock_wall_ms());

	json_object_update(message, call->data);
	rpc_tell_session(rpc, WORDS("pi-ctl", "append"), message, &call->error);
}

static void respond(struct rpc *rpc, struct bash *bash)
{
	struct rpc_call *call = &bash->call;

	if (bash->result) {
		call->data = message_bash_outcome(bash->result, &call->error);
	} else {
		buf_add_text(&call->error, "pi-tool ");
		job_describe_end(bash->job, &call->error);
	}
	if (!call->data && bash->aborted) {
		buf_clear(&call->error);
		call->data = json_pack("{ss sb sb}", "output", "", "cancelled", true, "truncated",
				       false);
	}
	if (call->data)
		remember(rpc, call);
	rpc_respond(rpc, call);
}

bool bash_finish(struct rpc *rpc)
{
	struct bash **place = &rpc->bashes;

	while (*place && !(*place)->ended)
		place = &(*place)->next;
	struct bash *bash = *place;
	if (!bash)
		return false;
	*place = bash->next;
	respond(rpc, bash);
	job_free(bash->job);
	json_decref(bash->result);
	free(bash);
	return true;
}

void bash_abort(struct rpc *rpc)
{
	int64_t deadline = 0;

	for (int signal_number = SIGTERM; rpc->bashes;) {
		if (clock_monotonic_ms() >= deadline) {
			for (struct bash *bash = rpc->bashes; bash; bash = bash->next) {
				bash->aborted = true;
				if (!bash->job->exited)
					kill(bash->job->pid, signal_number);
			}
			signal_number = SIGKILL;
			deadline = clock_monotonic_ms() + ABORT_PATIENCE_MS;
		}
		if (!bash_finish(rpc))
			reactor_wait(deadline);
	}
}

void do_bash(struct rpc *rpc, struct rpc_call *call)
{
	pi_setup_export_shell();
	struct job *job =
		toolkit_command_start(&(struct list){ (const char *[]){ "pi-tool" }, 1 },
				      (struct spawn){ .group = &rpc->group }, &call->error);

	if (!job)
		return;
	job->quiet = false;
	sink_add_json_new(&job->input,
			  json_pack("{ss ss ss sb s{sO}}", "type", "toolCall", "id", "rpc", "name",
				    "bash", "deltas", true, "arguments", "command",
				    json_object_get(call->command, "command")));
	sink_end(&job->input);

	struct bash *bash = xmalloc(sizeof(*bash));
	*bash = (struct bash){ .job = job, .call = rpc_defer(call), .next = rpc->bashes };
	rpc->bashes = bash;
}

void do_abort_bash(struct rpc *rpc, struct rpc_call *call)
{
	(void)call;
	bash_abort(rpc);
}
