/* Output as a terminal would show it, without colour. The terminal has no width, and what a program
 * clears from the screen stays, as in a scrollback. A carriage return may be data, so it stays too,
 * with the text before it. Only a long run of frames of progress is folded into its last. */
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

	bool returned, erased; /* a carriage return came at the end of the text, then an erase */
	bool has_frames;       /* the last line holds a carriage return */
	bool is_redrawn;       /* one came before that line's text, or an erase came after one */
	size_t alike;          /* frames before the last one in its run */
	struct buf folded; /* the frames that were taken out, a line each; the caller's to empty */
	size_t frames_folded;
};

void screen_write(struct screen *screen, struct span bytes);
void screen_end(struct screen *screen);

#endif
