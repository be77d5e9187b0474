#include "chat.h"

#include <unistd.h>

#include "agent/approval.h"
#include "proc/toolkit_command.h"

#define PROMPT_STYLE "\033[1;36m"
#define QUESTION_STYLE "\033[33m"

enum { TYPING_PAUSE_MS = 1000 };

static bool draw(struct chat *chat)
{
	struct span question = agent_question(&chat->agent);
	struct prompt prompt = { .label = span_of("> "), .label_style = PROMPT_STYLE };
	struct buf text = { 0 }, status = { 0 };

	if (chat->asking || chat->answering) {
		prompt.label = chat->asking ? span_of(chat->asking) : question;
		prompt.label_style = QUESTION_STYLE;
		/* pi-gate has just shown the call whole; another hook may not have. */
		prompt.hides_calls = span_starts_with(prompt.label, APPROVAL_QUESTION);
	} else if (chat->agent.deferral.is_open) {
		buf_add_text(&status, "a call waits" SEPARATOR "clear this line to decide" SEPARATOR
				      "sending it refuses\n");
	} else if (question.data) {
		buf_add_text(&status, "a question waits" SEPARATOR "send or clear this line\n");
	}
	status_describe(&chat->status, &status);
	prompt.cursor = editor_peek(&text);
	prompt.text = buf_span(&text);
	bool drawn = screen_draw(&chat->screen, prompt, buf_span(&status));
	buf_release(&text);
	buf_release(&status);
	return drawn;
}

/* A question about a gated or deferred call never interrupts a line. That of another hook does,
 * after a pause. */
static bool may_ask(struct chat *chat)
{
	struct buf typed = { 0 };

	editor_peek(&typed);
	bool is_clear = !typed.len;
	buf_release(&typed);
	return is_clear || (!chat->status.has_gate && !chat->agent.deferral.is_open &&
			    clock_monotonic_ms() >= editor_last_key_ms() + TYPING_PAUSE_MS);
}

bool chat_attend(void *context)
{
	struct chat *chat = context;

	agent_attend(&chat->agent);
	shell_attend(&chat->shell, &chat->place, &chat->screen);
	bool is_open = agent_question(&chat->agent).data && !chat->asking;
	if (chat->answering != is_open && (!is_open || (!editor_has_keys() && may_ask(chat)))) {
		chat->answering = is_open;
		return false;
	}
	chat->leaving |= !draw(chat);
	if (!chat->leaving && !editor_has_keys())
		reactor_wait(chat->answering != is_open ? clock_monotonic_ms() + TYPING_PAUSE_MS / 4
							: NEVER);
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
	buf_add(answer, span_trim(buf_span(&line.text)));
	buf_release(&line.text);
	return result == EDITOR_ENTERED;
}

int chat_lend_terminal(struct chat *chat, const char *const argv[], struct span input,
		       struct buf *output)
{
	int terminal = dup(STDOUT_FILENO), piped = output ? 0 : terminal;
	enum record_status status;
	struct span line;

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
	while (job && !chat->leaving && (status = job_next_line(job, &line)) != RECORD_END) {
		if (status == RECORD_READY && output)
			buf_add(output, line);
		agent_attend(&chat->agent);
		screen_collect(&chat->screen);
		if (status == RECORD_WAIT && !job->exited)
			reactor_wait(NEVER);
		else
			reactor_wait(0);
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

bool chat_is_idle(struct chat *chat)
{
	if (agent_is_working(&chat->agent))
		screen_notef(&chat->screen, NOTE_ERROR,
			     "the agent is working; wait, or stop it with Esc");
	return !agent_is_working(&chat->agent);
}

bool chat_has_begun(struct chat *chat)
{
	bool has_begun = access(chat->place.session_path, F_OK) == 0;

	if (!has_begun)
		screen_notef(&chat->screen, NOTE_ERROR, "nothing has been said yet");
	return has_begun;
}

bool chat_run(struct chat *chat, const char *const command[])
{
	struct buf output = { 0 }, error = { 0 };
	struct list words = { 0 };

	list_add_words(&words, WORDS(command[0], "--session", chat->place.session_path));
	list_add_words(&words, command + 1);
	bool done = !toolkit_command_run_for_user(&words, &chat->place.helpers, &output, &error);
	if (output.len)
		screen_note(&chat->screen, NOTE_INFO, buf_span(&output));
	if (!done)
		screen_note(&chat->screen, NOTE_ERROR, buf_span(&error));
	list_release(&words);
	buf_release(&output);
	buf_release(&error);
	return done;
}
