/* Asking the user, on the controlling terminal. */
#ifndef PI_GATE_QUESTION_H
#define PI_GATE_QUESTION_H

#include "call.h"

enum answer {
	ANSWER_NONE, /* there is no terminal, or its input ended */
	ANSWER_NO,
	ANSWER_YES,
	ANSWER_ALWAYS,
};

/* `why` is a sentence. After ANSWER_NO, *objection has the user's reason if there was one. */
enum answer question_ask(const struct call *call, const char *why, struct buf *objection);

#endif
