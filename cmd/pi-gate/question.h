/* Asking the user, on the controlling terminal, unless the answer was "always". */
#ifndef PI_GATE_QUESTION_H
#define PI_GATE_QUESTION_H

#include "agent/approval.h"

struct proposed_call {
	const char *tool;
	const json_t *arguments;
	struct span command; /* bash's; absent for any other tool */
	char *path, *real;   /* a file tool's: as it will open it, and where that leads */
};

/* `why` is a sentence. After APPROVAL_NO, *objection has the user's reason if there was one. */
enum approval question_ask(const struct proposed_call *call, const char *why,
			   struct buf *objection);

#endif
