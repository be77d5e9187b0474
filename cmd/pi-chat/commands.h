/* What a line means: a command after a slash, a shell line after "!", or else a message. */
#ifndef PI_CHAT_COMMANDS_H
#define PI_CHAT_COMMANDS_H

#include "chat.h"

void commands_take(struct chat *chat, struct span line);
/* A new array of objects whose "label" could be the last word of this start of a line; NULL if
 * that word is not a command or one of a command's own choices. */
json_t *commands_choices(struct chat *chat, struct span start);

/* complete.c */
/* Tab: extends the word before the draft's cursor as far as is certain, or lists what it may be. */
void complete_draft(struct chat *chat);

/* models.c: the commands that choose the model and its thinking level. */
void do_model(struct chat *chat, const char *typed);
void do_thinking(struct chat *chat, const char *level);
/* Goes on to the model's next thinking level. */
void models_step_thinking(struct chat *chat);
/* New arrays of objects with a "label", for Tab. */
json_t *models_list(struct chat *chat);
json_t *models_list_levels(struct chat *chat);

/* Shows the line of /help for one of those objects that has "isCommand". */
void commands_describe(struct chat *chat, const json_t *command);

#endif
