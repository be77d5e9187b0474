/* Asking the user, on the controlling terminal. */
#ifndef PI_GATE_QUESTION_H
#define PI_GATE_QUESTION_H

#include "agent/approval.h"
#include "call.h"

/* `why` is a sentence. After ANSWER_NO, *objection has the user's reason if there was one. */
enum answer question_ask(const struct call *call, const char *why, struct buf *objection);

#endif
