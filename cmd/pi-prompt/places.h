/* Where pi keeps skills and templates, and which of them its settings leave out. */
#ifndef PI_PROMPT_PLACES_H
#define PI_PROMPT_PLACES_H

#include "pi/setup.h"

enum command_kind { SKILL, TEMPLATE };

/* A new array of pi's sourceInfo objects, {path, source, scope, origin}: one for each file that may
 * be of this kind, from the highest rank down. */
json_t *places_find(enum command_kind kind);

#endif
