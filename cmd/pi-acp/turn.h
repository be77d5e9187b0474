/* A turn: a prompt, the runs and permission requests that follow from it, and its answer. */
#ifndef PI_ACP_TURN_H
#define PI_ACP_TURN_H

#include "session.h"

void turn_begin(struct editor_session *session, const struct request *request);
void turn_cancel(struct editor_session *session, const struct request *request);
/* Takes the editor's response to the session's permission request. */
void turn_take_permission(struct editor_session *session, const json_t *response);
/* Passes on what the session's server has said. False if there was nothing. */
bool turn_attend(struct editor_session *session);
/* Cancels any turn, and waits until the server has gone. */
void turn_stop_server(struct editor_session *session);

#endif
