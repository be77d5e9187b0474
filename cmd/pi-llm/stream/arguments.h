/* The arguments of a tool call, as a model wrote them. */
#ifndef PI_LLM_ARGUMENTS_H
#define PI_LLM_ARGUMENTS_H

#include "json/json.h"

/* Replaces *text with the object that it holds, compact and valid. Raw control characters and
 * unknown escapes in strings are repaired, and so is an object that came as a string, twice, or
 * beside a {}. Text that was cut is never closed: then *text becomes {}, and false is returned with
 * a reason for the model appended to *error. */
bool arguments_settle(struct buf *text, struct buf *error);
/* Gives each member of settled arguments, at any depth, the name that `names` has for it. */
void arguments_rename(struct buf *text, const json_t *names);

#endif
