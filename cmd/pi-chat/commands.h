/* What a line means: a command after a slash, a shell line after "!", or else a message. */
#ifndef PI_CHAT_COMMANDS_H
#define PI_CHAT_COMMANDS_H

#include "chat.h"

void commands_take(struct chat *chat, struct span line);
/* A new array of objects whose "label" could be the last word of this start of a line; NULL if
 * that word is not a command or one of a command's own choices. */
json_t *commands_choices(struct chat *chat, struct span start);

#endif
