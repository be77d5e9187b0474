/* --finish: whether a command gives the input that the session began with. */
#ifndef PI_LOOP_REPEAT_H
#define PI_LOOP_REPEAT_H

#include "run/plan.h"
#include "session/session.h"

/* On a message's entry: it came by --context. */
#define FIELD_IMPORTED "imported"
/* On a first prompt's entry: its `source`, as prompt_compose() gives it. */
#define FIELD_SOURCE "source"

struct given {
	const json_t *context, *prompt; /* arrays of messages */
	const json_t *source;           /* optional */
	bool context_is_piped;
};

/* Sets facts->input, and says whether the session's branch has had a prompt at all. */
bool repeat_compare(const struct session *session, const struct given *given, struct facts *facts);

#endif
