/* Reaching a session's agent, running or not. Each function exits with a message on failure. */
#ifndef PI_CTL_AGENT_LINK_H
#define PI_CTL_AGENT_LINK_H

#include "ctl.h"

/* Takes LOCK_DOOR, so that no run starts or ends until link_leave(); says whether one is on. */
bool link_enter(const struct ctl *ctl);
void link_leave(const struct ctl *ctl);
/* Whether we are a tool or hook of the run, which must not wait for the run's end. */
bool link_is_own_run(const struct ctl *ctl);
/* Sends the running agent a request, which it steals, releases LOCK_DOOR, and returns the socket.
 */
int link_send_new(const struct ctl *ctl, json_t *request);
/* False if the agent stays silent for that long, as one that Ctrl-Z has stopped does. */
bool link_answers_within(int socket_fd, int timeout_ms);
/* The one reply, a new reference, or NULL if the agent died first. Closes the socket. */
json_t *link_reply(int socket_fd);
/* Reads the session into ctl->session. Only under LOCK_DOOR, with no run on, is it `writable`. */
void link_load(struct ctl *ctl, bool writable);
/* After that: the entry that --at or --before leads to, else the last. */
size_t link_chosen_entry(const struct ctl *ctl);
/* A new reference to the stored settings. */
json_t *link_settings(const struct ctl *ctl);

#endif
