/* The record that pi-ctl state prints, as far as a session's files tell it. */
#ifndef PI_SESSION_STATE_H
#define PI_SESSION_STATE_H

#include "session/dir.h"
#include "session/session.h"

/* A new object that describes the agent as idle. */
json_t *session_state(const struct session *session, const struct session_dir *dir,
		      const json_t *settings);
/* Puts the model, thinking level, system prompt and tools that were set into a state. */
void session_state_show_settings(json_t *state, const json_t *settings);

#endif
