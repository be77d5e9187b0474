#ifndef PI_LOOP_SYSTEM_PROMPT_H
#define PI_LOOP_SYSTEM_PROMPT_H

#include "agent.h"

/* Fills in config's system_prompt and appended_prompts from the flags. Returns -1 after appending
 * the reason to *error. */
int system_prompt_read_flags(struct config *config, struct buf *error);
/* Appends `custom`, or our own prompt if that is NULL; then each --append-system-prompt; then the
 * AGENTS.md files from the root down to here. */
void system_prompt_build(const struct config *config, const char *custom, struct buf *out);

#endif
