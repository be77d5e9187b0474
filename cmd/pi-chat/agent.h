/* The agent behind the chat: one pi-loop for each run, and between runs a pi-queue that tells us
 * when a message arrives. */
#ifndef PI_CHAT_AGENT_H
#define PI_CHAT_AGENT_H

#include "question.h"
#include "status.h"

/* Starts as { 0 }, but for the first three fields. */
struct agent {
	struct place *place;
	struct screen *screen;
	struct status *status;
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

static inline bool agent_is_working(const struct agent *agent)
{
	return agent->work;
}

/* Starts a run, or queues the message for the one that is going on. False if it was refused. */
bool agent_say(struct agent *agent, const json_t *message, bool later);
/* Each starts a run of an idle agent. */
void agent_retry(struct agent *agent);
void agent_compact(struct agent *agent, const char *focus);
/* Starts a run for the messages that are held, if there are any. */
void agent_release_held(struct agent *agent);
void agent_abort(struct agent *agent);
/* Between the two, no request or tool call begins. Both do nothing to an idle agent. */
void agent_suspend(struct agent *agent);
void agent_resume(struct agent *agent);
/* Passes on what has happened, and starts what is due. Call it after each reactor_wait(). */
void agent_attend(struct agent *agent);
/* Begins to wait for messages. */
void agent_start(struct agent *agent);
/* Aborts any run, and waits until nothing of ours is left. */
void agent_stop(struct agent *agent);

#endif
