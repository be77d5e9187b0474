/* The server has a pseudo-terminal of its own. What a hook writes to that /dev/tty is a question,
 * and the next line typed is the answer. */
#ifndef PI_CHAT_QUESTION_H
#define PI_CHAT_QUESTION_H

#include "screen.h"

struct question {
	struct watch master;
	int terminal;    /* the server's side; 0 when there is none */
	struct buf said; /* and not yet shown; its unfinished line becomes the prompt */
	bool unanswered;
	bool shows_call; /* the hook said so; see QUESTION_RECORD */
	bool open;       /* the next line typed is its answer */
};

bool question_open_terminal(struct question *question, struct buf *error);
/* Hangs up on whatever still uses the terminal. */
void question_close_terminal(struct question *question, struct screen *screen);
/* Shows what has been written since. */
void question_show(struct question *question, struct screen *screen);
void question_answer(struct question *question, struct screen *screen, struct span answer);
void question_withdraw(struct question *question, struct screen *screen);
/* For each event that shows the run going on, as it would not while a hook waits. */
void question_overtake(struct question *question, struct screen *screen);

#endif
