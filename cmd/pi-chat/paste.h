/* Pasted text is always just text. In the line, a pasted @, ! or / is held as a stand-in character,
 * which is drawn and sent as the real one but never attaches a file or starts a command. A long
 * paste is held as a single character, which is drawn as a marker. */
#ifndef PI_CHAT_PASTE_H
#define PI_CHAT_PASTE_H

#include "base/buf.h"

/* Appends to the line what a paste puts there: the text with stand-ins, a long paste's character,
 * or an @PATH for each image that was dropped on the terminal. */
void paste_take(struct buf *line, struct span text);
/* Appends text from anywhere but the keyboard, with stand-ins. */
void paste_add_as_text(struct buf *line, struct span text);
/* Appends `edited`, which another program made of the line `before`. A word that was pasted
 * there gets its stand-in again, even if it was moved or its end was changed. */
void paste_add_edited(struct buf *line, struct span edited, struct span before);

/* Each appends a line in another form. */
/* With long pastes written out, and stand-ins kept. */
void paste_unfold(struct buf *out, struct span line);
/* As it is drawn, with markers. */
void paste_show(struct buf *out, struct span line);
/* As it is sent. The caller frees it. */
char *paste_reveal(struct span line);

#endif
