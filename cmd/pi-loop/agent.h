/* The agent: everything around the loop. One process is one run on one session. */
#ifndef PI_LOOP_AGENT_H
#define PI_LOOP_AGENT_H

#include "model/model.h"
#include "run/control.h"
#include "events/events.h"
#include "run/queues.h"
#include "run/terminal.h"
#include "session/dir.h"
#include "session/registry.h"
#include "session/session.h"
#include "settings/llm_options.h"
#include "tools/tools.h"

/* The command line. */
struct config {
	struct session_options session;
	struct model_options model;
	struct setting_options settings;
	struct loop_options loop;
	struct llm_options llm;
	struct list llm_arguments; /* the same as words, for pi-llm */
	/* Read once, since a file may be a pipe. */
	struct buf system_prompt, appended_prompts;
	enum output_style style;
};

struct hooks {
	struct stage before_tool, after_tool, stop_after_turn, transform_context, convert_to_llm,
		compact;
};

struct agent {
	const struct config *config;
	struct abort abort;
	struct terminal terminal;
	struct events events;
	struct control control;

	char *path;
	struct session_dir dir;
	struct session session;
	struct registration registration;

	json_t *settings; /* by pi-ctl set's names: what is stored, overridden by flags */
	bool settings_changed, changes_spooled;
	struct model model;
	struct tools tools;
	struct queues queues;
	struct hooks hooks;

	size_t *new_entries; /* the messages since agent_start */
	size_t new_count;
	json_t *pending_calls;
	long turn;
	bool compacting;
	struct buf failure; /* once set, the next reply is this error, and the run ends */
	bool unstored;      /* the session file took no more */
};

/* Takes the session's lock and starts the stages. Returns 0, or the exit status after appending
 * the reason to *error; call agent_close() either way. */
int agent_open(struct agent *agent, const struct config *config, struct buf *error);
/* From here on the run counts: stores the header and prints it. */
int agent_begin(struct agent *agent, struct buf *error);
/* Ends every process of the run and lets go of the session. Returns the final exit status. */
int agent_close(struct agent *agent, int status, bool began);

static inline bool agent_aborted(const struct agent *agent)
{
	return agent->abort.host.cancelled;
}

/* Whether no more work may start. */
static inline bool agent_halted(const struct agent *agent)
{
	return agent_aborted(agent) || agent->failure.len;
}

/* Keeps the first reason, and releases *why. */
void agent_fail(struct agent *agent, struct buf *why);
/* Sleeps until something happens, and reports changes to the queues. */
void agent_wait(struct agent *agent);
/* Stores a message, then announces it; `started` if message_start has gone out already. */
void agent_add_message(struct agent *agent, const json_t *message, const json_t *queue_id,
		       bool started);
/* Applies what pi-ctl changed since the last time. */
void agent_take_changes(struct agent *agent);
/* What pi-ctl state shows of a run: a new object. */
json_t *agent_state(const struct agent *agent);

void agent_emit_start(struct agent *agent);
void agent_emit_end(struct agent *agent, bool will_retry);

#endif
