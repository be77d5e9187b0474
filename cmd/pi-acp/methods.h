/* The methods that an editor can call. */
#ifndef PI_ACP_METHODS_H
#define PI_ACP_METHODS_H

#include "session.h"

/* Handles one line of input. */
void methods_take(struct acp *acp, struct span line);

#endif
