/* Reaching a session's agent, running or not. Each function exits with a message on failure. */
#ifndef PI_CTL_AGENT_LINK_H
#define PI_CTL_AGENT_LINK_H

#include "ctl.h"
#include "session/presence.h"

/* Takes presence_lock(), and says whether a run is under way. */
bool link_lock(const struct ctl *ctl);
/* Whether we are a tool or hook of the run, which must not wait for the run's end. */
bool link_is_own_run(const struct ctl *ctl);
/* Sends the running agent a request, which it steals, unlocks, and returns the socket.
 */
int link_send_new(const struct ctl *ctl, json_t *request);
/* False if the agent stays silent for that long, as one that Ctrl-Z has stopped does. */
bool link_answers_within(int socket_fd, int timeout_ms);
/* The one reply, a new reference, or NULL if the agent died first. Closes the socket. */
json_t *link_reply(int socket_fd);
/* Reads the session into ctl->session. */
void link_load(struct ctl *ctl, enum session_extent extent);
/* The same for a command that has called link_lock() and found no run. */
void link_load_to_write(struct ctl *ctl, enum session_extent extent);
/* After that: the entry that --at or --before leads to, else the last. */
size_t link_chosen_entry(const struct ctl *ctl);
/* A new reference to the stored settings. */
json_t *link_settings(const struct ctl *ctl);

#endif
