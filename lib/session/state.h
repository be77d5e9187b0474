/* The record that pi-ctl state prints, as far as a session's files tell it. */
#ifndef PI_SESSION_STATE_H
#define PI_SESSION_STATE_H

#include "session/dir.h"
#include "session/session.h"

/* A new object that describes the agent as idle; settings_show() adds what settings decide. */
json_t *session_state(const struct session *session, const struct session_dir *dir);
/* After settings_show(): puts in a name that pi has given the session since. */
void session_show_later_name(const struct session *session, json_t *state);

#endif
