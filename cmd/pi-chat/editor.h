/* The line being typed. libedit keeps it, its keys and its history, but draws nothing: the screen
 * does, as part of the footer. A process has one editor, as it has one terminal. */
#ifndef PI_CHAT_EDITOR_H
#define PI_CHAT_EDITOR_H

#include "base/buf.h"

enum editor_result {
	EDITOR_ENTERED,
	EDITOR_ESCAPED,     /* Esc */
	EDITOR_INTERRUPTED, /* Ctrl-C */
	EDITOR_SUSPENDED,   /* Ctrl-Z */
	EDITOR_CLEARED,     /* Ctrl-L */
	EDITOR_OUTSIDE,     /* Ctrl-G */
	EDITOR_EXPANDED,    /* Ctrl-O */
	EDITOR_UNQUEUED,    /* Alt-Up */
	EDITOR_COMPLETING,  /* Tab */
	EDITOR_STEPPED,     /* Shift-Tab */
	EDITOR_RECALLED,    /* by the caller's `wait` */
	EDITOR_ENDED,       /* Ctrl-D, or the terminal has gone */
};

/* Starts as { 0 }. */
struct line {
	struct buf text;        /* with the stand-ins of paste.h */
	size_t after_cursor;    /* in bytes */
	bool yields_to_command; /* a slash, as the very next key, replaces the text */
};

/* Whenever no key is ready, `wait` is called to run the reactor, and returns false to recall the
 * editor. */
void editor_open(bool (*wait)(void *context), void *context);
/* Lets the user edit *line, which holds the text as it then stands whatever the result. */
enum editor_result editor_edit(struct line *line);
/* Whether keys have come in, during another wait perhaps, that are still to be taken. */
bool editor_has_keys(void);
/* When the last key came in, by clock_monotonic_ms(). */
int64_t editor_last_key_ms(void);
/* During editor_edit(): appends the text, and returns the cursor's offset in it. */
size_t editor_peek(struct buf *text);
/* Adds a line to the history, which is kept in the state folder if `lasting`. */
void editor_remember(const char *line, bool lasting);
/* Between the two the terminal is as it was found, and no key is read. */
void editor_leave_terminal(void);
void editor_take_terminal(void);
void editor_close(void);

#endif
