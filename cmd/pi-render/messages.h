/* Whole messages, by role. */
#ifndef PI_RENDER_MESSAGES_H
#define PI_RENDER_MESSAGES_H

#include "view.h"

#define CUT_OFF "the reply was cut off at its length limit"

/* The message, borrowed, in the last line of a reply of pi-llm, with its role and stopReason
 * filled in. NULL if there is none. */
json_t *messages_of_reply(json_t *event);
/* A message that has ended, whose tool calls have events of their own. */
void messages_show(struct view *view, const json_t *message);
/* A stored message: its tool calls and results are shown too. */
void messages_replay(struct view *view, json_t *message);

#endif
