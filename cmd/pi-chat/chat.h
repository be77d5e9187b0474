/* The parts of a chat, and the ways to wait for the user while they go on. */
#ifndef PI_CHAT_CHAT_H
#define PI_CHAT_CHAT_H

#include "agent.h"
#include "editor.h"
#include "front/shell.h"

#define CHAT_IS_BUSY "the agent is working; wait, or stop it with Esc"

struct chat {
	struct front front;
	struct group helpers;
	struct screen screen;
	struct status status;
	struct agent agent;
	struct shell shell;
	struct line draft;
	int64_t next_look_ms; /* at the session, for the work of other programs */
	const char *asking;   /* the label of our own question, while that has the line */
	bool answering;       /* the agent's question has the line */
	bool was_working;     /* when the screen was last drawn, and not being aborted */
	bool has_lent_terminal, leaving;
	int stop_signal;
};

/* The editor's `wait`. All that happens without a key happens here. */
bool chat_attend(void *chat);
/* Runs a line that started with "!", given without that. After a second "!", the model is not
 * shown the command. */
void chat_start_shell(struct chat *chat, struct span line);
/* Reads one line in place of the draft. False if the user backed out. */
bool chat_ask(struct chat *chat, const char *label, struct buf *answer);
/* Lends the terminal to a program, and returns its exit status, or -1 if it could not start. With
 * `output`, its standard input and output are ours. */
int chat_lend_terminal(struct chat *chat, const char *const argv[], struct span input,
		       struct buf *output);
/* Puts text before the draft, to be edited. */
void chat_offer(struct chat *chat, struct span text);
/* False, having said so, if the session has no file yet. */
bool chat_has_begun(struct chat *chat);
/* Runs a command on the session, as front_run() does, and shows all that it says. */
bool chat_run(struct chat *chat, const char *const command[]);

#endif
