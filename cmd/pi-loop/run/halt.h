/* The two ways in which a run ends early. An abort of any kind ends the run's process group. A
 * failure only keeps more work from starting: the next reply is that error. */
#ifndef PI_LOOP_HALT_H
#define PI_LOOP_HALT_H

#include "proc/stage.h"

struct halt {
	struct group group;
	struct stage_host host; /* host.cancelled: the run was aborted */
	/* A server's tool stages have a group of their own, so that an abort can spare them while
	 * they have calls in the background. Their other calls are then cancelled one by one. */
	struct group tool_group;
	bool spares_tools;
	int status;                      /* the exit status that the abort asks for */
	int64_t deadline;                /* NEVER until an abort; no wait may outlast it */
	int sub_agent_levels;            /* how deep sub-agents may nest beneath this agent */
	void (*on_abort)(void *context); /* optional */
	void *context;
	int signals_seen;
	bool ends_process; /* the abort is not just of one served run */
	struct buf failure;
	bool has_terminal; /* the group does, so Ctrl-C reaches the stages before us */
};

/* Makes the group and catches SIGINT, SIGTERM and SIGHUP; after halt_end_stages(), starts afresh.
 * Sets errno on failure. */
bool halt_open(struct halt *halt);
/* When a grace that starts now is over. */
int64_t halt_end_of_grace(const struct halt *halt);
/* Sends SIGTERM to the group and starts the grace; only the first call counts. */
void halt_abort(struct halt *halt, int status);
/* As if signal_number had come: a second one ends the grace. */
void halt_interrupt(struct halt *halt, int signal_number);
/* Keeps the first reason, and releases *why. */
void halt_fail(struct halt *halt, struct buf *why);
/* Call when a stage has failed: if Ctrl-C killed it, this gives the news a moment to reach us. */
void halt_await_interrupt(const struct halt *halt);
/* Lets the abandoned stages finish within the grace, then kills the group. */
void halt_end_stages(struct halt *halt);

static inline bool halt_is_abort(const struct halt *halt)
{
	return halt->host.cancelled;
}

/* Whether no more work may start. */
static inline bool halt_is_stopping(const struct halt *halt)
{
	return halt_is_abort(halt) || halt->failure.len;
}

static inline bool halt_is_overdue(const struct halt *halt)
{
	return halt_is_abort(halt) && clock_monotonic_ms() >= halt->deadline;
}

#endif
