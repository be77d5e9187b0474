/* An agent's events and stored messages, told to the editor as session/update notifications. */
#ifndef PI_ACP_UPDATES_H
#define PI_ACP_UPDATES_H

#include "json/json.h"

/* Starts as { 0 }, but for the first three fields, which are borrowed. */
struct updates {
	const char *session_id, *directory;
	const json_t *capabilities; /* the editor's */
	bool is_muted;              /* calls are counted, but nothing is sent */

	json_t *open_calls; /* each {id, shown}, where `shown` is the editor's tool call */
	json_t *id_counts;  /* how often the model has used each id */
	bool streamed_text, streamed_thinking; /* of the reply under way */
	bool expects_prompt; /* the next user message is the editor's own, which it shows itself */
	int64_t compaction_id;
	double window, cost;
};

/* Steals the members. */
void updates_send_new(const struct updates *updates, const char *kind, json_t *members);
/* How full the context is, and the session's cost. Sends nothing if the window is unknown. */
void updates_usage(const struct updates *updates, double tokens);

void updates_take_event(struct updates *updates, const json_t *event);
void updates_replay(struct updates *updates, const json_t *message);
/* Shows a record of `pi-ctl pending` as waiting, and returns the editor's tool call, borrowed. */
json_t *updates_wait_for(struct updates *updates, const json_t *pending);
/* Shows that such a call was refused, if it is a sub-agent's, of which no event will tell. */
void updates_reject(struct updates *updates, const json_t *pending);
/* Marks the calls that are still open as failed. */
void updates_end_calls(struct updates *updates);
void updates_release(struct updates *updates);

#endif
