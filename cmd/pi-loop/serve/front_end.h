/* --requests: what a front end asks of its server on standard input, and what it is told back. */
#ifndef PI_LOOP_FRONT_END_H
#define PI_LOOP_FRONT_END_H

#include "events/output.h"
#include "proc/source.h"
#include "run/lifecycle.h"
#include "settings/settings.h"

struct front_end {
	struct halt *halt;
	struct output *output;
	struct settings *flags; /* which a "set" request changes */

	struct source input;
	struct watch reader;
	json_t *requests; /* prompts, compactions and wakes, oldest first; NULL until it is open */
	bool is_busy;
};

/* An abort or a set is acted on as it comes, and the end of input ends the process. Unless this was
 * called, the others do nothing. */
void front_end_open(struct front_end *front_end);
/* The oldest request as a new reference, or NULL. It has "aborted" if an abort came after it. */
json_t *front_end_take(struct front_end *front_end);
void front_end_tell_busy(struct front_end *front_end, bool requested);
void front_end_tell_idle(struct front_end *front_end, const struct outcome *outcome);
void front_end_close(struct front_end *front_end);

#endif
