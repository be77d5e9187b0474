/* The first and last events of a reply, which hold the whole message. */
#ifndef PI_LLM_OUTCOME_H
#define PI_LLM_OUTCOME_H

#include "stream/reply.h"

/* Prints the start event, once. */
void reply_start(struct reply *reply);
/* Prints the last event. */
void reply_finish(struct reply *reply, bool can_keep);
/* After reply_finish(): whether the model stopped to call a tool, and no call came. */
bool reply_lost_its_calls(const struct reply *reply);

#endif
