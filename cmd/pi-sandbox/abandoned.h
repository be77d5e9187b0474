/* A session in the project has its private folder in the state folder, where rm does not reach. */
#ifndef PI_SANDBOX_ABANDONED_H
#define PI_SANDBOX_ABANDONED_H

#include "sandbox.h"

/* Marks this sandbox's private folder as in use. Then removes each private folder whose session is
 * gone, unless its home holds files other than caches. */
void abandoned_sweep(const struct sandbox *box);

#endif
