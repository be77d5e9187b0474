/* The roles of --subagent, as far as the guards must know them. A role's stages run outside the
 * sandbox, and so do those of the agent above, so no tool of either may change what they are. */
#ifndef PI_AGENT_ROLES_H
#define PI_AGENT_ROLES_H

#include "settings/settings.h"

/* How many agents are above this one. pi-subagent sets it. */
#define DEPTH_VARIABLE "PI_SUBAGENT_DEPTH"
enum { DEPTH_MAX = 4 };

/* How many levels of sub-agents may yet be started beneath this agent. */
int roles_levels_left(void);

/* Adds the files and commands of the agents above and of each role to SET_PROFILE_FILE and
 * SET_OTHER_COMMAND, and hands all of them down in `env`. Fails if a role can't be read. */
bool roles_protect(struct settings *settings, const char *session, struct list *env,
		   struct buf *error);

#endif
