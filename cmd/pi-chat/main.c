/* pi-chat: a conversation on a terminal, made of the other programs. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "editor.h"
#include "session/registry.h"

#define PROMPT_STYLE "\033[1;36m"
#define QUESTION_STYLE "\033[33m"

struct chat {
	struct setup setup;
	struct screen screen;
	struct agent agent;
	struct buf draft, answer; /* a question sets the draft aside */
	bool answering;
	bool leaving;
	int stop_signal;
};

static bool draw(struct chat *chat)
{
	const struct buf *question = &chat->agent.question.said;
	struct prompt prompt = { .label = span_of("> "), .label_style = PROMPT_STYLE };
	struct buf text = { 0 };

	if (chat->answering) {
		prompt.label = question->len ? buf_span(question) : span_of("? ");
		prompt.label_style = QUESTION_STYLE;
	}
	prompt.cursor = editor_peek(&text);
	prompt.text = buf_span(&text);
	bool drawn = screen_draw(&chat->screen, prompt);
	buf_release(&text);
	return drawn;
}

/* All that happens without a key happens here, while the editor waits for one. */
static bool attend(void *context)
{
	struct chat *chat = context;

	agent_attend(&chat->agent);
	if (chat->answering != chat->agent.question.open)
		return false;
	chat->leaving |= !draw(chat);
	if (!chat->leaving && !editor_has_keys())
		reactor_wait(NEVER);
	return !chat->leaving;
}

static void take_line(struct chat *chat, const struct buf *line)
{
	if (chat->answering) {
		question_answer(&chat->agent.question, &chat->screen, buf_span(line));
	} else if (span_trim(buf_span(line)).len) {
		editor_remember(line->data, !chat->setup.session.no_session);
		chat->leaving |= !commands_take(&chat->agent, buf_span(line));
	} else {
		agent_release_held(&chat->agent);
	}
}

static void interrupt(struct chat *chat)
{
	if (chat->agent.work)
		agent_abort(&chat->agent);
	else if (!chat->draft.len)
		screen_notef(&chat->screen, NOTE_INFO, "Ctrl-D leaves.");
	else
		buf_clear(&chat->draft);
}

static void converse(struct chat *chat)
{
	while (!chat->leaving) {
		chat->answering = chat->agent.question.open;
		if (!chat->answering)
			buf_clear(&chat->answer);
		struct buf *line = chat->answering ? &chat->answer : &chat->draft;

		switch (editor_edit(line)) {
		case EDITOR_ENTERED:
			take_line(chat, line);
			buf_clear(line);
			break;
		case EDITOR_INTERRUPTED:
			interrupt(chat);
			break;
		case EDITOR_SUSPENDED:
			screen_withdraw(&chat->screen);
			agent_suspend(&chat->agent);
			editor_suspend();
			agent_resume(&chat->agent);
			break;
		case EDITOR_CLEARED:
			screen_clear(&chat->screen);
			break;
		case EDITOR_RECALLED:
			break;
		case EDITOR_ENDED:
			chat->leaving = true;
			break;
		}
	}
}

static void on_stop(int signal_number, void *context)
{
	struct chat *chat = context;

	chat->stop_signal = signal_number;
	chat->leaving = true;
}

static void require_terminal(void)
{
	const char *term = getenv("TERM");

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		die(EXIT_USAGE, "needs a terminal; in a pipe or script, use 'pi-loop -p'");
	if (term && !strcmp(term, "dumb"))
		die(EXIT_USAGE,
		    "TERM=dumb can't move the cursor; use 'pi-loop -c' for each message");
}

static void open_chat(struct chat *chat)
{
	static const int stops[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };

	setup_choose_session(&chat->setup);
	if (group_open(&chat->setup.helpers, 0, false) < 0 ||
	    reactor_catch(SIGWINCH, NULL, NULL) < 0)
		die(EXIT_ERROR, "cannot start: %s", strerror(errno));
	setup_add_context(&chat->setup);
	for (size_t i = 0; i < COUNT_OF(stops); i++)
		reactor_catch(stops[i], on_stop, chat);
	chat->agent = (struct agent){ .setup = &chat->setup, .screen = &chat->screen };
	screen_open(&chat->screen, &chat->setup.helpers);
	editor_open(attend, chat, commands_complete);
}

static void begin(struct chat *chat, const struct list *operands)
{
	struct list words = { 0 };

	commands_greet(&chat->agent);
	if (chat->setup.retry)
		list_add(&words, "--retry");
	if (chat->setup.compact)
		list_add(&words, "--compact");
	list_add(&words, "--");
	list_add_all(&words, operands);
	if (operands->count || chat->setup.retry || chat->setup.compact)
		agent_run(&chat->agent, words.items);
	else
		agent_watch(&chat->agent);
	list_release(&words);
}

static int close_chat(struct chat *chat)
{
	struct buf error = { 0 };

	agent_stop(&chat->agent);
	bool shown = screen_close(&chat->screen, &error);
	editor_close();
	setup_tidy_session(&chat->setup);
	group_kill(&chat->setup.helpers);
	setup_release(&chat->setup);
	buf_release(&chat->draft);
	buf_release(&chat->answer);
	if (!shown)
		complain("%s", error.data);
	buf_release(&error);
	return chat->stop_signal ? EXIT_SIGNAL_BASE + chat->stop_signal
	       : shown           ? EXIT_OK
				 : EXIT_ERROR;
}

int main(int argc, char **argv)
{
	static struct chat chat;
	struct registration registration;

	program_start("pi-chat", argv[0]);
	struct list operands = setup_parse(&chat.setup, argc, argv);
	require_terminal();
	open_chat(&chat);
	/* So that pi-queue and pi-ctl find the session between runs too. */
	registry_enter(&registration, chat.setup.session_path);
	begin(&chat, &operands);
	list_release(&operands);
	converse(&chat);
	registry_leave(&registration);
	return close_chat(&chat);
}
