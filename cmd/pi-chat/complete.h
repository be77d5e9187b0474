/* Tab. */
#ifndef PI_CHAT_COMPLETE_H
#define PI_CHAT_COMPLETE_H

#include "chat.h"

/* Extends the word before the draft's cursor as far as is certain, or else lists what it may be. */
void complete_draft(struct chat *chat);

#endif
