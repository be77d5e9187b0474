/* Skills and prompt templates: what a prompt that starts with a slash can name. */
#ifndef PI_PROMPT_COMMANDS_H
#define PI_PROMPT_COMMANDS_H

#include "places.h"

#define SKILL_PREFIX "skill:"

/* Adds those of one kind to `commands`, by name. Each is as pi's get_commands has it, {name,
 * description, argumentHint?, source, sourceInfo}, with its "body" and, for a skill that the model
 * is not told of, "disableModelInvocation". */
void commands_load(json_t *commands, enum command_kind kind);
/* Fills the empty *out with what "/NAME ARGUMENTS" stands for, or the prompt as it is. */
void commands_expand(struct buf *out, const json_t *commands, struct span prompt);

static inline const char *command_path(const json_t *command)
{
	return json_get_string(json_object_get(command, "sourceInfo"), "path", "");
}

#endif
