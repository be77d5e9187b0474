/* From what the user typed to a message. */
#ifndef PI_CHAT_COMPOSE_H
#define PI_CHAT_COMPOSE_H

#include "chat.h"

/* Gives the agent a line (see paste.h), with any template expanded and each @file that exists
 * attached. If that fails, the line is offered again. */
void compose_send(struct chat *chat, struct span line, bool later);
/* The same for the words of a command line, where a missing @file is an error. */
void compose_send_operands(struct chat *chat, const struct list *operands);
/* Takes the newest queued message back into the draft. */
void compose_unqueue(struct chat *chat);
/* Takes back all the queued messages that were typed in this chat. */
void compose_unqueue_own(struct chat *chat);
/* Puts an earlier prompt in the draft, as it was typed if that is known. */
void compose_offer_prompt(struct chat *chat, struct span text);
void compose_release(void);
/* Has the user's editor change the draft. */
void compose_edit_outside(struct chat *chat);

#endif
