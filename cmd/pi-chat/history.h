/* The lines typed earlier. The file holds UTF-8 and the editor wide characters, and the
 * conversion is ours, so that it needs no locale. */
#ifndef PI_CHAT_HISTORY_H
#define PI_CHAT_HISTORY_H

#include <histedit.h>

#include "base/buf.h"

HistoryW *history_open(void);
/* Adds a line, which is also kept in the state folder if `lasting`. */
void history_add(HistoryW *lines, const char *line, bool lasting);
/* Any text as the editor takes it, with LF line endings; the caller's to free. */
wchar_t *history_widen(struct span text);

#endif
