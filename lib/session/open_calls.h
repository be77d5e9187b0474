/* The calls of a session's last reply that have no result yet. A reply whose calls must pass a hook
 * is stored as "held": none of its calls starts without a note that says so. */
#ifndef PI_SESSION_OPEN_CALLS_H
#define PI_SESSION_OPEN_CALLS_H

#include "session/dir.h"
#include "session/session.h"

/* The states of a call, in the order in which it can pass through them. */
#define CALL_DEFERRED "deferred"
#define CALL_APPROVED "approved"
#define CALL_DENIED "denied"
#define CALL_STARTED "started"

struct open_calls {
	json_t *reply;
	json_t *calls;   /* {call, name?, state?, args?, reason?, denial?, allowed?, blocked?}, in
			    order */
	bool wait;       /* some were deferred, so the next run with no prompt takes them up */
	json_t *pending; /* the undecided ones, as {toolCallId, toolName, args, reason} */
};

/* A decision counts only if it was made in this very `dir`; see session_dir_seal(). */
void open_calls_read(struct open_calls *open, const struct session *session,
		     const struct session_dir *dir);
void open_calls_release(struct open_calls *open);
/* A call's id for people: the provider's, with a suffix if the session has had that before. */
const char *open_calls_name(const json_t *call);
/* The session of the sub-agent that a call, or its note, waits for; else NULL. That one's undecided
 * calls are pending here too, with a "sessionFile" and an "idInSession". */
const char *open_calls_awaited_session(const json_t *call, const struct session_dir *dir);
/* What to tell the model of one of those calls, if it is not run now. */
void open_calls_explain(const json_t *call, struct buf *out);

/* Steals states, which is {ID: {state, ...}}, of calls of the last reply. */
bool open_calls_note_new(struct session *session, json_t *states, struct buf *error);
/* Gives each open call an error result that says what is known of it. */
bool open_calls_close(struct session *session, const struct session_dir *dir, struct buf *error);

#endif
