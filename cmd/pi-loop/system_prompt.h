#ifndef PI_LOOP_SYSTEM_PROMPT_H
#define PI_LOOP_SYSTEM_PROMPT_H

#include "agent.h"

/* Appends `custom`, or our own prompt if that is NULL; then each --append-system-prompt; then the
 * AGENTS.md files from the root down to here. Returns -1 after appending the reason to *error. */
int system_prompt_build(const struct config *config, const char *custom, struct buf *out,
			struct buf *error);

#endif
