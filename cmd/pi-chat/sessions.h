/* The commands that move between sessions and their branches. */
#ifndef PI_CHAT_SESSIONS_H
#define PI_CHAT_SESSIONS_H

#include "chat.h"

/* Says which model and session this is, and shows where the conversation had got to. */
void sessions_greet(struct chat *chat);
/* Names the guards that are in force, if there are any. */
void sessions_show_guards(struct chat *chat);
/* If another program has changed the conversation, says so and shows where it now ends. */
void sessions_follow_changes(struct chat *chat);
/* Moves to the session of that name or title, or with "" to one that the user picks. False if we
 * stay. */
bool sessions_resume(struct chat *chat, const char *name);

void do_new(struct chat *chat);
void do_resume(struct chat *chat, const char *name);
void do_name(struct chat *chat, const char *name);
void do_fork(struct chat *chat);
void do_tree(struct chat *chat);
void do_undo(struct chat *chat, const char *option);
void do_redo(struct chat *chat, const char *option);

#endif
