/* Whole messages, by role. */
#ifndef PI_RENDER_MESSAGES_H
#define PI_RENDER_MESSAGES_H

#include "dispatch.h"

/* One that ends a message event, whose tool calls have events of their own. */
void messages_show(struct dispatch *dispatch, const json_t *message);
/* One from the past: its tool calls and results are shown too. */
void messages_replay(struct dispatch *dispatch, const json_t *message);

#endif
