/* A wait for approval is a pause within one run, so the run that takes the calls up starts from the
 * flags of the run that deferred them. */
#ifndef PI_AGENT_PAUSE_H
#define PI_AGENT_PAUSE_H

#include "agent/remembered.h"

/* Stores the flags of a run that is about to defer calls. `in_force` are all of its settings. */
bool pause_store(const struct session_dir *dir, const struct settings *flags,
		 const struct settings *in_force, const char *directory, struct buf *error);
/* If calls wait, adds to *paused the stored flags that `typed` does not replace, and returns the
 * directory that the calls were made in; else NULL. *lacking is set to a flag whose value was not
 * stored, or names a file that is gone. */
const char *pause_read(const struct remembered *remembered, const struct session_dir *dir,
		       const struct settings *typed, struct settings *paused,
		       const struct setting **lacking);

#endif
