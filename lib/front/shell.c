#include "front/shell.h"

#include "base/utf8.h"
#include "message/message.h"

bool shell_start(struct shell *shell, struct front *front, struct span command, bool is_private,
		 bool deltas, struct buf *error)
{
	shell->job = front_start(front, WORDS("pi-tool"), error);
	if (!shell->job)
		return false;
	shell->message = json_pack("{s:s, s:o, s:O*}", "role", "bashExecution", "command",
				   json_text(command), "excludeFromContext",
				   is_private ? json_true() : NULL);
	sink_add_json_new(&shell->job->input,
			  json_pack("{s:s, s:s, s:s, s:b, s:{s:o}}", "type", "toolCall", "id", "!",
				    "name", "bash", "deltas", deltas, "arguments", "command",
				    json_text(command)));
	sink_end(&shell->job->input);
	return true;
}

json_t *shell_next_update(struct shell *shell)
{
	enum record_status status;
	struct span record;

	while (!shell->has_ended && (status = job_next(shell->job, &record)) != RECORD_WAIT) {
		json_t *reply = status == RECORD_READY ? json_parse(record, NULL) : NULL;

		shell->has_ended = status == RECORD_END;
		if (json_member_is(reply, "type", "result") && !shell->result)
			shell->result = reply;
		else if (reply)
			return reply;
	}
	return NULL;
}

void shell_signal(struct shell *shell, int signal_number)
{
	shell->was_signalled = true;
	if (!shell->job->exited)
		kill(shell->job->pid, signal_number);
}

/* What a bashExecution message says of its command's end, from pi-tool's result. NULL, with the
 * reason appended to *error, if the command never ran. */
static json_t *describe_end(const json_t *result, struct buf *error)
{
	const json_t *details = json_object_get(result, "details");
	json_t *exit_code = json_object_get(details, "exitCode");
	json_t *path = json_object_get(details, "fullOutputPath");
	json_t *unsaved = json_object_get(details, "fullOutputError");
	json_int_t len = json_get_integer(details, "outputBytes", -1);
	struct buf text = { 0 };

	if (len < 0) {
		buf_add_text(error, "the command did not run: ");
		message_add_text(error, result);
		return NULL;
	}
	message_add_text(&text, result);
	json_t *output = json_text(utf8_head(buf_span(&text), (size_t)len));
	buf_release(&text);
	return json_pack("{so sb sb sO* sO* sO*}", "output", output, "cancelled", !exit_code,
			 "truncated", path || unsaved, "exitCode", exit_code, "fullOutputPath",
			 path, "fullOutputError", unsaved);
}

static json_t *outcome_of(const struct shell *shell, struct buf *error)
{
	struct buf reason = { 0 };
	json_t *outcome = shell->result ? describe_end(shell->result, &reason) : NULL;

	if (!outcome && shell->was_signalled) {
		outcome = json_pack("{s:s, s:b, s:b}", "output", "", "cancelled", true, "truncated",
				    false);
	} else if (!shell->result) {
		buf_add_text(error, "pi-tool ");
		job_describe_end(shell->job, error);
	} else if (!outcome) {
		buf_add(error, buf_span(&reason));
	}
	buf_release(&reason);
	return outcome;
}

/* Through pi-ctl, so that during a run the message never lands between a call and its result. */
json_t *shell_store(const struct shell *shell, struct front *front, struct buf *error)
{
	json_t *outcome = outcome_of(shell, error);

	if (!outcome)
		return NULL;
	json_object_update(shell->message, outcome);
	json_object_set_new(shell->message, "timestamp", json_integer(clock_wall_ms()));
	if (front_tell_new(front, WORDS("pi-ctl", "append"), json_incref(shell->message), error))
		return outcome;
	json_decref(outcome);
	return NULL;
}

void shell_release(struct shell *shell)
{
	job_free(shell->job);
	json_decref(shell->message);
	json_decref(shell->result);
	*shell = (struct shell){ 0 };
}
