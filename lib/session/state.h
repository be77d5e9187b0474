/* What a session's files say about its agent: its name, its model, and its state. */
#ifndef PI_SESSION_STATE_H
#define PI_SESSION_STATE_H

#include "session/dir.h"
#include "session/session.h"

/* `pi-ctl set` stores a name or a model in the settings, and pi stores its own in the file. This
 * copies ours into the file, which then shows whose choice came later. The later one holds. */
bool session_record_choices(struct session *session, struct buf *error);
/* Whether pi has chosen another "model" since `pi-ctl set` did. */
bool session_outdates(const struct session *session, const char *key);
/* What the file says of the name, as a new object. */
json_t *session_naming(const struct session *session);
/* From that and the settings: the name in force, as a new string; or NULL. */
json_t *session_name(const char *path, const json_t *in_file);

/* A new object that describes the agent as idle; settings_show() adds what settings decide. */
json_t *session_state(const struct session *session, const struct session_dir *dir);
/* After settings_show(): puts in the name in force, which pi may have changed. */
void session_show_later_name(const struct session *session, json_t *state);

#endif
