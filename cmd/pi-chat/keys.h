/* What a terminal sends for a key. */
#ifndef PI_CHAT_KEYS_H
#define PI_CHAT_KEYS_H

#include "base/buf.h"

/* Marks around a paste, and xterm's and kitty's ways to have Shift-Enter told from Enter. */
#define KEYS_MODES_ON "\033[?2004h\033[>4;1m\033[>1u"
#define KEYS_MODES_OFF "\033[<u\033[>4m\033[?2004l"

#define KEY_SHIFT_TAB "\033[Z"
#define KEY_ESCAPE "\033"
#define KEY_NEW_LINE "\033\r"

/* Esc is a key if nothing follows within this time, and else the start of one. */
enum { KEYS_PAUSE_MS = 50 };

/* The length of the first key; 0 if more bytes may belong to it, which they can't once `paused`. */
size_t keys_measure(struct span bytes, bool paused);
/* Appends the one spelling that we use for a key: the oldest, or none if it has no meaning. */
void keys_add_plain(struct buf *out, struct span key);

#endif
