#ifndef PI_LOOP_SYSTEM_PROMPT_H
#define PI_LOOP_SYSTEM_PROMPT_H

#include "settings/settings.h"

/* Appends --system-prompt, or our own; then each --append-system-prompt; then the AGENTS.md files
 * from the root down to here. */
void system_prompt_build(const struct settings *settings, struct buf *out);

#endif
