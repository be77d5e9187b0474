/* Asking the user, on the controlling terminal, and remembering the answer "always". */
#ifndef PI_GATE_QUESTION_H
#define PI_GATE_QUESTION_H

#include "agent/approval.h"

struct proposed_call {
	const char *tool;
	const json_t *arguments;
	struct span command; /* bash's; absent for any other tool */
	char *path, *real;   /* a file tool's: as it will open it, and where that leads */
};

/* A wider "always" that the user may choose, as rules to follow the user's own. */
struct offer {
	char *label; /* such as [p]refix "git commit"; NULL if there is no offer */
	char *rules;
};

/* `why` is a sentence. After APPROVAL_NO, *objection has the user's reason if there was one. */
enum approval question_ask(const struct proposed_call *call, const char *why,
			   const struct offer *offer, struct buf *objection);
/* Stores "always" for this very command, path or tool or, if there are `rules`, for those. */
void question_remember(const struct proposed_call *call, const char *rules);
/* Whether the call was allowed always. Also appends the rules of the offers that were taken. */
bool question_recall(const struct proposed_call *call, struct buf *rules);

#endif
