#include "shell.h"

#include "message/message.h"
#include "pi/setup.h"
#include "proc/toolkit_command.h"

/* Steals members. The renderer takes the command for a call. */
static void show_new(const struct shell *shell, struct screen *screen, const char *type,
		     json_t *members)
{
	json_object_update_new(members, json_pack("{s:s, s:s, s:s, s:O, s:b}", "type", type,
						  "toolCallId", "!", "toolName", "bash", "args",
						  shell->message, "showWhole", true));
	screen_event_new(screen, members);
}

void shell_start(struct shell *shell, struct place *place, struct screen *screen, struct span line)
{
	bool is_private = span_starts_with(line, "!");
	struct span command = span_trim(span_from(line, is_private));
	struct buf error = { 0 };

	pi_setup_export_shell();
	if (shell->job)
		buf_add_text(&error, "a command is running; wait, or stop it with Esc");
	else if (!command.len)
		buf_add_text(&error, "say what to run: !COMMAND");
	else
		shell->job =
			toolkit_command_start(&(struct list){ (const char *[]){ "pi-tool" }, 1 },
					      (struct spawn){ .group = &place->helpers }, &error);
	if (error.len) {
		screen_note(screen, NOTE_ERROR, buf_span(&error));
		buf_release(&error);
		return;
	}
	shell->message = json_pack("{s:s, s:o, s:O*}", "role", "bashExecution", "command",
				   json_text(command), "excludeFromContext",
				   is_private ? json_true() : NULL);
	sink_add_json_new(&shell->job->input,
			  json_pack("{s:s, s:s, s:s, s:{s:o}}", "type", "toolCall", "id", "!",
				    "name", "bash", "arguments", "command", json_text(command)));
	sink_end(&shell->job->input);
	show_new(shell, screen, "tool_execution_start", json_object());
}

static void finish(struct shell *shell, struct place *place, struct screen *screen, json_t *result)
{
	struct buf error = { 0 }, line = { 0 };
	json_t *outcome = message_bash_outcome(result, &error);

	show_new(shell, screen, "tool_execution_end",
		 json_pack("{s:O?, s:b}", "result", result, "isError",
			   !result || json_get_flag(result, "isError")));
	if (outcome) {
		json_object_update_new(shell->message, outcome);
		json_object_set_new(shell->message, "timestamp", json_integer(clock_wall_ms()));
		json_add(&line, shell->message);
		place_run(place, screen, WORDS("pi-ctl", "append"), buf_span(&line), NULL);
	}
	shell_release(shell);
	buf_release(&error);
	buf_release(&line);
}

void shell_attend(struct shell *shell, struct place *place, struct screen *screen)
{
	enum record_status status;
	struct span record;

	while (shell->job && (status = job_next(shell->job, &record)) != RECORD_WAIT) {
		json_t *reply = status == RECORD_READY ? json_parse(record, NULL) : NULL;

		if (status == RECORD_END || json_member_is(reply, "type", "result"))
			finish(shell, place, screen, reply);
		else
			show_new(shell, screen, "tool_execution_update",
				 json_pack("{s:O?}", "partialResult",
					   json_object_get(reply, "partialResult")));
		json_decref(reply);
	}
}

void shell_interrupt(const struct shell *shell)
{
	if (shell->job && !shell->job->exited)
		kill(shell->job->pid, SIGINT);
}

void shell_release(struct shell *shell)
{
	job_free(shell->job);
	json_decref(shell->message);
	*shell = (struct shell){ 0 };
}
