/* The agent behind the chat: one pi-loop for each run, and between runs a pi-queue that tells us
 * when a message arrives. */
#ifndef PI_CHAT_AGENT_H
#define PI_CHAT_AGENT_H

#include "question.h"
#include "setup.h"

/* Starts as { 0 }, but for the first two fields. */
struct agent {
	struct setup *setup;
	struct screen *screen;
	struct question question;

	struct job *work; /* pi-loop; NULL when idle */
	struct run {
		bool from_queue; /* it was started for a queued message */
		bool took_message, settled;
		bool aborted, typed_after_abort;
		struct buf prompt; /* its messages, a line each, in case the run is refused */
		struct buf error;  /* the last that an event showed, on one line */
	} run;

	struct job *watcher;
	size_t held; /* queued messages that must not start a run by themselves */
	bool seen_queue;
};

/* Starts a run, or queues the text for the one that is going on. */
void agent_say(struct agent *agent, struct span text, bool later);
/* Starts a run of an idle agent. `more`, made with WORDS(), is added to pi-loop's arguments. */
void agent_run(struct agent *agent, const char *const more[]);
/* Starts a run for the messages that are held, if there are any. */
void agent_release_held(struct agent *agent);
void agent_abort(struct agent *agent);
/* Between the two, no request or tool call begins. Both do nothing to an idle agent. */
void agent_suspend(struct agent *agent);
void agent_resume(struct agent *agent);
/* Passes on what has happened, and starts what is due. Call it after each reactor_wait(). */
void agent_attend(struct agent *agent);
/* Begins to wait for messages. */
void agent_watch(struct agent *agent);
/* Aborts any run, and waits until nothing of ours is left. */
void agent_stop(struct agent *agent);

#endif
