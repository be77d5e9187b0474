/* The commands that choose the model, its thinking level and its tools. Each checks at once. */
#ifndef PI_CHAT_MODELS_H
#define PI_CHAT_MODELS_H

#include "chat.h"

void do_model(struct chat *chat, const char *typed);
void do_thinking(struct chat *chat, const char *level);
void do_tools(struct chat *chat, const char *list);

/* New arrays of objects with a "label": the models that have a key, the thinking levels of the
 * current one, and pi-tool's tools. */
json_t *models_list(struct chat *chat);
json_t *models_list_levels(struct chat *chat);
json_t *models_list_tools(struct chat *chat);

#endif
