/* Choosing one of several things: with fzf where it is installed, else from a numbered list. */
#ifndef PI_CHAT_PICKER_H
#define PI_CHAT_PICKER_H

#include "chat.h"

/* Where the likely choices are, which a long list must not leave out. */
enum picker_start { PICK_FROM_START, PICK_FROM_END };

/* Gives a choice its label: `lead`, and the start of a text. */
void picker_label(json_t *choice, const char *lead, struct span text);
/* Each of `choices` is an object with a "label". Returns one of them, borrowed, or NULL. */
json_t *picker_choose(struct chat *chat, const char *prompt, const json_t *choices,
		      enum picker_start start);
/* Whether `typed` is one of the labels. If not, *near gets any that are spelled nearly so. */
bool picker_has(const json_t *choices, const char *typed, struct buf *near);

#endif
