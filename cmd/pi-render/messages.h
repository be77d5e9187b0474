/* Whole messages, by role. */
#ifndef PI_RENDER_MESSAGES_H
#define PI_RENDER_MESSAGES_H

#include "view.h"

/* A message that has ended, whose tool calls have events of their own. */
void messages_show(struct view *view, const json_t *message);
/* A stored message: its tool calls and results are shown too. */
void messages_replay(struct view *view, json_t *message);

#endif
