#include "chat.h"

#include <stdlib.h>
#include <unistd.h>

#include "front/look.h"
#include "paste.h"

#define PROMPT_STYLE "\033[1;36m"
#define QUESTION_STYLE "\033[33m"

enum { TYPING_PAUSE_MS = 1000, LOOK_MS = 250 };

/* The bell rings when the agent stops working or asks, unless the user stopped it. */
static void update_title(struct chat *chat)
{
	bool asks = agent_question(&chat->agent).data;
	bool works = agent_is_working(&chat->agent) && !asks;
	const char *slash = strrchr(chat->front.setup.directory, '/');
	char *title = xformat("%s" SEPARATOR "%s" SEPARATOR "pi-chat",
			      asks    ? "asking"
			      : works ? "working"
				      : "ready",
			      slash ? slash + 1 : "");

	screen_set_title(&chat->screen, span_of(title), chat->was_working && !works);
	chat->was_working = works && !chat->agent.seen.abort;
	free(title);
}

static bool draw(struct chat *chat)
{
	struct span question = agent_question(&chat->agent);
	struct prompt prompt = { .label = span_of("> "), .label_style = PROMPT_STYLE };
	struct buf typed = { 0 }, text = { 0 }, status = { 0 };

	if (chat->asking || chat->answering) {
		prompt.label = chat->asking ? span_of(chat->asking) : question;
		prompt.label_style = QUESTION_STYLE;
		prompt.hides_calls = chat->agent.question.open && chat->agent.question.shows_call;
	} else if (chat->agent.asks_about_call) {
		buf_add_text(&status, "a call waits" SEPARATOR "clear this line to decide" SEPARATOR
				      "sending it refuses\n");
	} else if (question.data) {
		buf_add_text(&status, "a question waits" SEPARATOR "send or clear this line\n");
	}
	status_describe(&chat->status, &status);
	size_t cursor = editor_peek(&typed);
	paste_show(&text, (struct span){ buf_text(&typed), cursor });
	prompt.cursor = text.len;
	paste_show(&text, span_from(buf_span(&typed), cursor));
	prompt.text = buf_span(&text);
	bool drawn = screen_draw(&chat->screen, prompt, buf_span(&status));
	update_title(chat);
	buf_release(&typed);
	buf_release(&text);
	buf_release(&status);
	return drawn;
}

/* A question about a gated or deferred call never interrupts a line. That of another hook does,
 * after a pause. */
static bool may_ask(struct chat *chat)
{
	bool has_gate = settings_count(&chat->front.setup.settings, SET_GATE);
	struct buf typed = { 0 };

	editor_peek(&typed);
	bool is_clear = !typed.len;
	buf_release(&typed);
	return is_clear || (!has_gate && !chat->agent.asks_about_call &&
			    clock_monotonic_ms() >= editor_last_key_ms() + TYPING_PAUSE_MS);
}

/* Steals members. The renderer gets the events of a call for the user's shell command. */
static void show_shell_new(struct chat *chat, const char *type, json_t *members)
{
	json_object_update_new(members, json_pack("{s:s, s:s, s:s, s:O, s:b}", "type", type,
						  "toolCallId", "!", "toolName", USER_COMMAND,
						  "args", chat->shell.message, "showWhole", true));
	screen_event_new(&chat->screen, members);
}

void chat_start_shell(struct chat *chat, struct span line)
{
	bool is_private = span_starts_with(line, "!");
	struct span command = span_trim(span_from(line, is_private));
	struct buf *error = screen_error(&chat->screen);

	if (chat->shell.job)
		buf_add_text(error, "a command is running; wait, or stop it with Esc");
	else if (!command.len)
		buf_add_text(error, "say what to run: !COMMAND");
	else if (shell_start(&chat->shell, &chat->front, command, is_private, false, error))
		show_shell_new(chat, "tool_execution_start", json_object());
}

static void attend_shell(struct chat *chat)
{
	struct shell *shell = &chat->shell;

	for (json_t *update; shell->job && (update = shell_next_update(shell));)
		show_shell_new(chat, "tool_execution_update", update);
	if (!shell->has_ended)
		return;
	show_shell_new(chat, "tool_execution_end",
		       json_pack("{s:O?, s:b}", "result", shell->result, "isError",
				 !shell->result || json_get_flag(shell->result, "isError")));
	agent_follow(&chat->agent);
	json_decref(shell_store(shell, &chat->front, screen_error(&chat->screen)));
	shell_release(shell);
	if (!agent_is_working(&chat->agent)) {
		recap_show_last(&chat->agent.recap, 0);
		status_refresh(&chat->status, NULL);
	}
}

bool chat_attend(void *context)
{
	struct chat *chat = context;

	if (clock_monotonic_ms() >= chat->next_look_ms) {
		if (!chat->shell.job)
			agent_follow(&chat->agent);
		chat->next_look_ms = clock_monotonic_ms() + LOOK_MS;
	}
	agent_attend(&chat->agent);
	attend_shell(chat);
	bool is_open = agent_question(&chat->agent).data && !chat->asking;
	if (chat->answering != is_open && (!is_open || (!editor_has_keys() && may_ask(chat)))) {
		chat->answering = is_open;
		return false;
	}
	chat->leaving |= !draw(chat);
	if (!chat->leaving && !editor_has_keys())
		reactor_wait(chat->next_look_ms);
	return !chat->leaving;
}

bool chat_ask(struct chat *chat, const char *label, struct buf *answer)
{
	struct line line = { 0 };
	enum editor_result result;

	chat->asking = label;
	do
		result = editor_edit(&line);
	while (result != EDITOR_ENTERED && result != EDITOR_ESCAPED &&
	       result != EDITOR_INTERRUPTED && result != EDITOR_ENDED && !chat->leaving);
	chat->asking = NULL;
	char *text = paste_reveal(buf_span(&line.text));
	buf_add(answer, span_trim(span_of(text)));
	free(text);
	buf_release(&line.text);
	return result == EDITOR_ENTERED;
}

int chat_lend_terminal(struct chat *chat, const char *const argv[], struct span input,
		       struct buf *output)
{
	int terminal = dup(STDOUT_FILENO), piped = output ? 0 : terminal;

	screen_catch_up(&chat->screen);
	screen_withdraw(&chat->screen);
	editor_leave_terminal();
	chat->has_lent_terminal = true;
	struct job *job = job_start(&(struct spawn){
		.argv = argv, .fds = { piped, piped, terminal, output ? 0 : JOB_OUTPUT } });
	if (job && output) {
		buf_add(&job->input.pending, input);
		sink_end(&job->input);
	}
	while (job && !chat->leaving && job_collect_ready(job, output) == RECORD_WAIT) {
		agent_attend(&chat->agent);
		screen_collect(&chat->screen);
		reactor_wait(job->exited ? 0 : NEVER);
	}
	int exit_code = job ? job->exit_code : -1;
	job_free(job);
	close(terminal);
	chat->has_lent_terminal = false;
	editor_take_terminal();
	return exit_code;
}

void chat_offer(struct chat *chat, struct span text)
{
	struct buf *draft = &chat->draft.text;
	struct buf joined = { 0 };

	buf_add(&joined, text);
	buf_add_text(&joined, text.len && draft->len ? "\n" : "");
	buf_add(&joined, buf_span(draft));
	buf_release(draft);
	*draft = joined;
}

bool chat_has_begun(struct chat *chat)
{
	bool has_begun = access(chat->front.session, F_OK) == 0;

	if (!has_begun)
		screen_notef(&chat->screen, NOTE_ERROR, "nothing has been said yet");
	return has_begun;
}

bool chat_run(struct chat *chat, const char *const command[])
{
	struct buf output = { 0 };
	bool done = front_run(&chat->front, command,
			      (struct front_io){ .output = &output, .notices = &output },
			      screen_error(&chat->screen));

	if (output.len)
		screen_note(&chat->screen, NOTE_INFO, buf_span(&output));
	buf_release(&output);
	return done;
}
