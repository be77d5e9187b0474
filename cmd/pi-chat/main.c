/* pi-chat: a conversation on a terminal, made of the other programs. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "commands.h"
#include "compose.h"
#include "paste.h"

/* The options that say how the chat begins. */
static struct start {
	const char *context;
	bool resume, no_stdin, retry, compact;
} start;

#define AT(field) offsetof(struct start, field)

static const struct option start_option_table[] = {
	{ "resume", 'r', OPTION_FLAG, AT(resume), NULL, "pick an earlier session to resume" },
	{ "context", 0, OPTION_TEXT, AT(context), "FILE",
	  "first add the messages or events of this file" },
	{ "no-stdin", 0, OPTION_FLAG, AT(no_stdin), NULL, "has no effect" },
	{ "retry", 0, OPTION_FLAG, AT(retry), NULL,
	  "first ask again for a failed or aborted reply" },
	{ "compact", 0, OPTION_FLAG, AT(compact), NULL,
	  "first summarise old messages, guided by PROMPT" },
	{ 0 },
};

static void take_draft(struct chat *chat)
{
	char *line = buf_detach(&chat->draft.text);

	if (!chat->shell.job)
		agent_follow(&chat->agent);
	if (span_trim(span_of(line)).len) {
		editor_remember(line, !chat->front.options.no_session);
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
		shell_signal(&chat->shell, SIGINT);
	else if (agent_is_working(&chat->agent))
		agent_abort(&chat->agent);
	else if (chat->answering)
		agent_answer(&chat->agent, "");
	return chat->shell.job || agent_is_working(&chat->agent);
}

/* The queued lines come back first, so that the run can't take one as it ends. */
static void escape(struct chat *chat)
{
	bool is_working = agent_is_working(&chat->agent);

	if (!chat->shell.job && (is_working || chat->agent.queued)) {
		compose_unqueue_own(chat);
		if (!is_working)
			agent_show_queues(&chat->agent);
	}
	stop_work(chat);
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
	client_signal(&chat->front.client, SIGSTOP); /* SIGTSTP does not stop a session's leader */
	editor_leave_terminal();
	kill(0, SIGTSTP);
	editor_take_terminal();
	client_signal(&chat->front.client, SIGCONT);
}

static void act_on_draft(struct chat *chat, enum editor_result key)
{
	if (key == EDITOR_ENTERED)
		take_draft(chat);
	else if (key == EDITOR_COMPLETING)
		complete_draft(chat);
	else if (key == EDITOR_UNQUEUED)
		compose_unqueue(chat);
	else if (key == EDITOR_STEPPED)
		models_step_thinking(chat);
	else if (key == EDITOR_OUTSIDE)
		compose_edit_outside(chat);
}

/* A deferred call can wait, so a command such as /diff is no refusal of it. */
static void take_answer(struct chat *chat, const char *line)
{
	char *text = paste_reveal(span_of(line));

	if (!chat->agent.question.open && (*line == '/' || *line == '!'))
		commands_take(chat, span_of(line));
	else
		agent_answer(&chat->agent, text);
	free(text);
}

static void converse(struct chat *chat)
{
	struct line answer = { 0 }; /* a question sets the draft aside */

	while (!chat->leaving) {
		bool answering = chat->answering;
		enum editor_result key = editor_edit(answering ? &answer : &chat->draft);

		if (key == EDITOR_ESCAPED)
			escape(chat);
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
static void choose_session(struct chat *chat, struct buf *notice)
{
	struct front *front = &chat->front;
	const char *name = front->options.session;
	struct buf error = { 0 }, near = { 0 };

	if (start.resume && (name || front->options.continue_latest || front->options.no_session))
		die(EXIT_USAGE,
		    "--resume picks the session; leave out --session, --continue and --no-session");
	char *path = front_first_path(front, &error);
	if (path && name && access(path, F_OK) < 0 &&
	    (session_path_suggest(path, &near) || !strchr(name, '/')))
		buf_printf(notice, "%s is a new session%s", name, buf_text(&near));
	if (!path || !front_check_path(path, &error))
		die(path ? EXIT_ERROR : EXIT_USAGE, "%s", error.data);
	front_enter(front, path, !name && access(path, F_OK) < 0);
	buf_release(&near);
}

static bool add_context(struct front *front, const char *file, struct buf *error)
{
	struct buf messages = { 0 };
	bool added = false;

	buf_printf(error, "--context %s: ", file);
	if (!strcmp(file, "-"))
		buf_add_text(error, "standard input is the keyboard; name a file");
	else if (file_read(file, &messages, SIZE_MAX / 2) < 0)
		buf_add_text(error, strerror(errno));
	else if ((added = front_run(front, WORDS("pi-ctl", "append"),
				    (struct front_io){ .input = buf_span(&messages) }, error)))
		buf_clear(error);
	buf_release(&messages);
	return added;
}

static void open_chat(struct chat *chat)
{
	static const int stops[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct front *front = &chat->front;
	struct buf notice = { 0 }, error = { 0 };

	if (group_open(&chat->helpers, 0, false) < 0 || reactor_catch(SIGWINCH, NULL, NULL) < 0)
		die(EXIT_ERROR, "cannot start: %s", strerror(errno));
	choose_session(chat, &notice);
	if ((start.context && !add_context(front, start.context, &error)) ||
	    (!front_refresh(front, &error) && !start.resume)) {
		front_leave(front, NULL);
		die(EXIT_USAGE, "%s", error.data);
	}
	buf_release(&error);
	for (size_t i = 0; i < COUNT_OF(stops); i++)
		reactor_catch(stops[i], on_stop, chat);
	chat->status.front = front;
	chat->agent = (struct agent){ front, &chat->screen, &chat->status,
				      .recap = { .front = front, .screen = &chat->screen } };
	screen_open(&chat->screen, &chat->helpers,
		    json_is_true(front_pi_setting(&chat->front, "hideThinkingBlock")));
	editor_open(chat_attend, chat);
	if (notice.len)
		screen_note(&chat->screen, NOTE_QUESTION, buf_span(&notice));
	buf_release(&notice);
}

static void ask_about_trust(struct chat *chat)
{
	const struct pi_setup *pi = chat->front.setup.pi;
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
		front_tell_new(&chat->front, WORDS("pi-prompt", trusts ? "--trust" : "--distrust"),
			       NULL, screen_error(&chat->screen));
	buf_release(&answer);
}

static void begin(struct chat *chat, const struct list *operands)
{
	char *focus = list_join(operands, " ");

	chat->next_look_ms = NEVER; /* until the session has been shown */
	ask_about_trust(chat);
	if (!start.resume || !sessions_resume(chat, ""))
		sessions_open(chat);
	if (start.compact)
		agent_compact(&chat->agent, focus);
	else if (start.retry)
		agent_retry(&chat->agent);
	if (!start.compact && !chat->leaving)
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
	char *name = front_name_of(chat->front.session);
	if (!front_leave(&chat->front, NULL) && access(chat->front.session, F_OK) == 0)
		complain("to go on: pi-chat -s %s", path_as_typed(name));
	free(name);
	group_kill(&chat->helpers);
	front_release(&chat->front);
	status_release(&chat->status);
	buf_release(&chat->draft.text);
	buf_release(&chat->agent.recap.last_id);
	json_decref(chat->agent.notices);
	compose_release();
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
	const struct option_set sets[] = {
		{ NULL, start_option_table, &start, NULL },
		{ "Session", session_option_table, &chat.front.options, NULL },
		SETTINGS_ALL_FLAGS(&chat.front.flags),
		{ 0 },
	};
	const struct command_line line = { "[options] [@FILE...] [PROMPT...]",
					   "Talk with the agent, and steer it while it works.",
					   sets };

	program_start("pi-chat", argv[0]);
	struct list operands = options_parse(&line, argc, argv);
	front_init(&chat.front, &chat.helpers);
	chat.front.command_prefix = "/";
	settings_put(&chat.front.flags, SET_MCP, "", ORIGIN_FLAG);
	require_terminal();
	open_chat(&chat);
	begin(&chat, &operands);
	list_release(&operands);
	converse(&chat);
	return close_chat(&chat);
}
