/* Which options a sub-agent gets: those of its role, within the guards of its parent. */
#ifndef PI_SUBAGENT_ROLE_H
#define PI_SUBAGENT_ROLE_H

#include "settings/settings.h"

/* A new definition of the tool, which describes each role. */
json_t *role_describe_tool(const struct settings *parent);
/* Fills *flags for the role of this name, or with NULL for the default one. `state` is what
 * `pi-ctl state` says of the parent, or NULL. */
bool role_make_flags(struct settings *flags, const char *name, const struct settings *parent,
		     const json_t *state, struct buf *error);

#endif
