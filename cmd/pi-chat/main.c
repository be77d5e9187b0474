/* pi-chat: a conversation on a terminal, made of the other programs. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "complete.h"
#include "compose.h"
#include "sessions.h"

static void take_draft(struct chat *chat)
{
	char *line = buf_detach(&chat->draft.text);

	if (span_trim(span_of(line)).len) {
		editor_remember(line, !chat->place.session.no_session);
		commands_take(chat, span_of(line));
	} else {
		agent_go_on(&chat->agent);
	}
	free(line);
}

/* False if nothing is going on. */
static bool stop_work(struct chat *chat)
{
	if (chat->shell.job)
		shell_interrupt(&chat->shell);
	else if (agent_is_working(&chat->agent))
		agent_abort(&chat->agent);
	else if (chat->answering)
		deferral_postpone(&chat->agent.deferral, &chat->screen);
	return chat->shell.job || agent_is_working(&chat->agent);
}

/* While a question waits, Ctrl-C only clears the line that holds it up. */
static void interrupt(struct chat *chat)
{
	bool answering = chat->answering,
	     holds_up = agent_question(&chat->agent).data && !answering;

	if (!holds_up && (stop_work(chat) || answering))
		return;
	if (!chat->draft.text.len)
		screen_notef(&chat->screen, NOTE_INFO, "Ctrl-D leaves.");
	buf_clear(&chat->draft.text);
	chat->draft.after_cursor = 0;
}

static void suspend(struct chat *chat)
{
	screen_withdraw(&chat->screen);
	client_signal(&chat->agent.client, SIGSTOP); /* SIGTSTP does not stop a session's leader */
	editor_leave_terminal();
	kill(0, SIGTSTP);
	editor_take_terminal();
	client_signal(&chat->agent.client, SIGCONT);
}

static void act_on_draft(struct chat *chat, enum editor_result key)
{
	if (key == EDITOR_ENTERED)
		take_draft(chat);
	else if (key == EDITOR_COMPLETING)
		complete_draft(chat);
	else if (key == EDITOR_UNQUEUED)
		compose_unqueue(chat);
	else if (key == EDITOR_OUTSIDE)
		compose_edit_outside(chat);
}

/* A deferred call can wait, so a command such as /diff is no refusal of it. */
static void take_answer(struct chat *chat, const char *line)
{
	struct agent *agent = &chat->agent;

	if (agent->question.open)
		question_answer(&agent->question, &chat->screen, span_of(line));
	else if (*line == '/' || *line == '!')
		commands_take(chat, span_of(line));
	else if (deferral_answer(&agent->deferral, &chat->place, &chat->screen, line))
		agent_start(agent);
}

static void converse(struct chat *chat)
{
	struct line answer = { 0 }; /* a question sets the draft aside */

	while (!chat->leaving) {
		bool answering = chat->answering;
		enum editor_result key = editor_edit(answering ? &answer : &chat->draft);

		if (key == EDITOR_ESCAPED)
			stop_work(chat);
		else if (key == EDITOR_INTERRUPTED)
			interrupt(chat);
		else if (key == EDITOR_SUSPENDED)
			suspend(chat);
		else if (key == EDITOR_CLEARED)
			screen_clear(&chat->screen);
		else if (key == EDITOR_EXPANDED)
			screen_show_last(&chat->screen);
		else if (key == EDITOR_ENDED)
			chat->leaving = true;
		else if (!answering)
			act_on_draft(chat, key);
		else if (key == EDITOR_ENTERED)
			take_answer(chat, buf_text(&answer.text));
		chat->answering &= key != EDITOR_ENTERED && agent_question(&chat->agent).data;
		if (!chat->answering) {
			buf_release(&answer.text);
			answer.after_cursor = 0;
		}
	}
	buf_release(&answer.text);
}

static void on_stop(int signal_number, void *context)
{
	struct chat *chat = context;

	if (chat->has_lent_terminal && (signal_number == SIGINT || signal_number == SIGQUIT))
		return;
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

/* A name may have been mistyped, so a new session is never made of it in silence. */
static void choose_session(struct place *place, struct buf *notice)
{
	const char *name = place->session.session;
	struct buf error = { 0 }, near = { 0 };

	if (place->resume && (name || place->session.continue_latest || place->session.no_session))
		die(EXIT_USAGE,
		    "--resume picks the session; leave out --session, --continue and --no-session");
	char *path = resolve_session_path(&place->session, &place->flags, &error);
	if (path && name && access(path, F_OK) < 0 &&
	    (session_path_suggest(path, &near) || !strchr(name, '/')))
		buf_printf(notice, "%s is a new session%s", name, buf_text(&near));
	if (!path || place_prepare_session(path, &error) < 0)
		die(path ? EXIT_ERROR : EXIT_USAGE, "%s", error.data);
	place_enter_session(place, path);
	buf_release(&near);
}

static void open_chat(struct chat *chat)
{
	static const int stops[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct place *place = &chat->place;
	struct buf notice = { 0 };

	if (group_open(&place->helpers, 0, false) < 0 || reactor_catch(SIGWINCH, NULL, NULL) < 0)
		die(EXIT_ERROR, "cannot start: %s", strerror(errno));
	choose_session(place, &notice);
	place_add_context(place);
	struct buf error = { 0 };
	if (!place_refresh(place, &error) && !place->resume) {
		place_leave_session(place, NULL);
		die(EXIT_USAGE, "%s", error.data);
	}
	buf_release(&error);
	for (size_t i = 0; i < COUNT_OF(stops); i++)
		reactor_catch(stops[i], on_stop, chat);
	chat->agent =
		(struct agent){ .place = place, .screen = &chat->screen, .status = &chat->status };
	screen_open(&chat->screen, &place->helpers,
		    json_is_true(pi_setup_get("hideThinkingBlock")));
	editor_open(chat_attend, chat);
	if (notice.len)
		screen_note(&chat->screen, NOTE_QUESTION, buf_span(&notice));
	buf_release(&notice);
}

static void ask_about_trust(struct chat *chat)
{
	const struct pi_setup *pi = pi_setup_here();
	struct buf answer = { 0 };

	if (pi->trust != TRUST_UNDECIDED || !json_array_size(pi->project_files))
		return;
	screen_notef(&chat->screen, NOTE_QUESTION,
		     "This folder has a setup of its own, which can run commands:");
	for (size_t i = 0; i < json_array_size(pi->project_files); i++)
		screen_note(&chat->screen, NOTE_QUESTION,
			    json_span(json_array_get(pi->project_files, i)));
	bool answered = chat_ask(chat, "Trust it? [y]es, [n]ever, Enter for not now: ", &answer);
	if (answer.len)
		lower_case(answer.data);
	bool trusts = is_one_of(buf_text(&answer), "y|yes");
	if (answered && (trusts || is_one_of(buf_text(&answer), "n|no|never")))
		place_run_words(
			&chat->place, &chat->screen,
			&(struct list){
				(const char *[]){ "pi-prompt", trusts ? "--trust" : "--distrust" },
				2 },
			NO_SPAN, NULL);
	pi_setup_forget();
	buf_release(&answer);
}

static void begin(struct chat *chat, const struct list *operands)
{
	char *focus = list_join(operands, " ");

	ask_about_trust(chat);
	if (!chat->place.resume || !sessions_resume(chat, "")) {
		sessions_greet(chat);
		agent_start(&chat->agent);
	}
	if (chat->place.compact)
		agent_compact(&chat->agent, focus);
	else if (chat->place.retry)
		agent_retry(&chat->agent);
	if (!chat->place.compact && !chat->leaving)
		compose_send_operands(chat, operands);
	free(focus);
}

static int close_chat(struct chat *chat)
{
	struct buf error = { 0 };

	agent_stop(&chat->agent);
	shell_release(&chat->shell);
	bool shown = screen_close(&chat->screen, &error);
	editor_close();
	place_leave_session(&chat->place, NULL);
	group_kill(&chat->place.helpers);
	place_release(&chat->place);
	status_release(&chat->status);
	buf_release(&chat->draft.text);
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

	program_start("pi-chat", argv[0]);
	struct list operands = place_parse(&chat.place, argc, argv);
	require_terminal();
	open_chat(&chat);
	begin(&chat, &operands);
	list_release(&operands);
	converse(&chat);
	return close_chat(&chat);
}
