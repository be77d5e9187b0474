/* The agent as the user meets it: what is said to a serving pi-loop, and what is shown of it. */
#ifndef PI_CHAT_AGENT_H
#define PI_CHAT_AGENT_H

#include "question.h"
#include "recap.h"
#include "status.h"

/* Starts as { 0 }, but for the first four fields. */
struct agent {
	struct front *front;
	struct screen *screen;
	struct status *status;
	struct recap recap;

	struct question question;
	bool asks_about_call; /* the next line typed decides front->waiting */
	struct seen {         /* since the agent was last idle */
		bool run, message, message_in_last_run;
		bool abort, line_after_abort;
	} seen;
	struct buf settled; /* an agent_settled that has yet to be shown */
	json_t *notices;    /* a key for each that was shown when the session opened */
	size_t queued;      /* messages that wait for Enter */
};

static inline bool agent_is_working(const struct agent *agent)
{
	return client_is_working(&agent->front->client);
}

/* Starts the server if it is not there, and asks about calls that wait. */
void agent_start(struct agent *agent);
/* Says what the session's setup has that can't be honoured, before anything runs. */
void agent_show_notices(struct agent *agent);
/* Starts a run with the messages, or queues them for the run that is going on. False if they were
 * refused. */
bool agent_say(struct agent *agent, json_t *messages, bool later);
/* Each starts a run of an idle agent. */
void agent_retry(struct agent *agent);
void agent_compact(struct agent *agent, const char *focus);
/* Takes up whatever waits: a deferred call, or queued messages. */
void agent_go_on(struct agent *agent);
/* Shows what is queued now, and counts it. */
void agent_show_queues(struct agent *agent);
void agent_abort(struct agent *agent);
/* The label of a question that awaits its answer, or NO_SPAN. */
struct span agent_question(const struct agent *agent);
/* Asks about the first call that a hook deferred. False if there is none. */
bool agent_ask_about_call(struct agent *agent);
/* Answers the open question. An empty answer leaves a deferred call waiting. */
void agent_answer(struct agent *agent, const char *line);
/* Passes on what has happened. Call it after each reactor_wait(). */
void agent_attend(struct agent *agent);
/* If the agent is idle, shows what other programs have done to the session. */
void agent_follow(struct agent *agent);
/* Aborts any run, and waits until the server has gone. */
void agent_stop(struct agent *agent);
/* Replaces the server, so that it has the front end's present flags and stores their guards. */
void agent_restart(struct agent *agent);

#endif
