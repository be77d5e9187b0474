/* The calls that the user has allowed for the rest of the session. They are kept in the user's
 * state folder and not beside the session, where a copy from someone else could bring its own. */
#ifndef PI_GATE_ALWAYS_H
#define PI_GATE_ALWAYS_H

#include "call.h"

bool always_has(const struct proposed_call *call);
void always_add(const struct proposed_call *call);

#endif
