/* Asking the user, on the controlling terminal. */
#ifndef PI_GATE_QUESTION_H
#define PI_GATE_QUESTION_H

#include "agent/approval.h"
#include "call.h"

/* `why` is a sentence. After APPROVAL_NO, *objection has the user's reason if there was one. */
enum approval question_ask(const struct proposed_call *call, const char *why,
			   struct buf *objection);

#endif
