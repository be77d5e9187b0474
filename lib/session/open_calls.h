/* The calls of a session's last reply that have no result yet. A reply whose calls must pass a hook
 * is stored as "held": none of its calls starts without a note that says so. */
#ifndef PI_SESSION_OPEN_CALLS_H
#define PI_SESSION_OPEN_CALLS_H

#include "session/session.h"

#define CALL_STARTED "started"

/* A new array of {call, state}, in the reply's order; "state" is missing where the call has yet to
 * meet the hooks. *reply (optional) gets a new reference, or NULL if no call is open. */
json_t *session_open_calls(const struct session *session, json_t **reply);

/* Both return 0, or -1 after appending the reason to *error. */
/* Steals states, which is {ID: {state, ...}}. */
int session_note_calls_new(struct session *session, json_t *states, struct buf *error);
/* Gives each open call an error result that says what is known of it. */
int session_close_open_calls(struct session *session, struct buf *error);

#endif
