/* The commands that look back at what the agent has said and done. */
#ifndef PI_CHAT_REVIEW_H
#define PI_CHAT_REVIEW_H

#include "chat.h"

void do_last(struct chat *chat, const char *number);
void do_calls(struct chat *chat);
void do_summary(struct chat *chat);
void do_diff(struct chat *chat, const char *scope);
void do_copy(struct chat *chat);
void do_export(struct chat *chat, const char *file);

#endif
