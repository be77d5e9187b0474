/* What a line means: a command after a slash, a shell line after "!", or else a message. */
#ifndef PI_CHAT_COMMANDS_H
#define PI_CHAT_COMMANDS_H

#include "chat.h"

void commands_take(struct chat *chat, struct span line);
/* A new array of objects whose "label" could be the last word of this start of a line; NULL if
 * that word is not a command or one of a command's own choices. */
json_t *commands_choices(struct chat *chat, struct span start);
/* Shows the line of /help for a command among those objects. */
void commands_describe(struct chat *chat, const json_t *command);

typedef void plain_command(struct chat *chat);
typedef void text_command(struct chat *chat, const char *argument);
/* Returns a new array of objects with a "label", for Tab. */
typedef json_t *choice_list(struct chat *chat);

/* complete.c: Tab extends the word before the cursor as far as is certain, or lists what fits. */
plain_command complete_draft;

/* models.c */
text_command do_model, do_thinking;
plain_command models_step_thinking;
choice_list models_list, models_list_levels;

/* toolbox.c */
text_command do_tools, do_gate;
plain_command do_mcp, do_jobs;
choice_list toolbox_list;

/* review.c */
text_command do_last, do_diff, do_export;
plain_command do_calls, do_summary, do_copy;

/* sessions.c */
text_command do_resume, do_name, do_undo, do_redo;
plain_command do_new, do_fork, do_tree, do_reset;
/* Says which model and session this is, shows where the conversation had got to, and starts the
 * agent. */
void sessions_open(struct chat *chat);
/* Names the guards that are in force, if there are any. */
void sessions_show_guards(struct chat *chat);
/* Moves to the session of that name or title, or with "" to one that the user picks. False if we
 * stay. */
bool sessions_resume(struct chat *chat, const char *name);

#endif
