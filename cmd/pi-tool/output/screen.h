/* Output as a terminal would show it, without colour: a line of progress is its last frame. The
 * terminal has no width, and what a program clears from the screen stays, as in a scrollback. */
#ifndef PI_TOOL_SCREEN_H
#define PI_TOOL_SCREEN_H

#include "base/buf.h"

/* How far back the cursor can go, in bytes. */
enum { SCREEN_REACH = 16 * 1024 };

/* Starts as { 0 }. All of the text but its last SCREEN_REACH bytes is the caller's to drop. */
struct screen {
	struct buf text;
	size_t behind;  /* bytes from the cursor to the end of the text */
	size_t padding; /* columns from the end of the cursor's line to the cursor */
	size_t saved;   /* the column to which a program may send the cursor back */
	enum { IN_TEXT, IN_ESCAPE, IN_CHARSET, IN_CONTROL, IN_STRING } state;
	size_t number; /* the first of a control sequence, or the length of a string */
	bool has_number;
};

void screen_write(struct screen *screen, struct span bytes);

#endif
