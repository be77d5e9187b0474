/* The one writer to the terminal. Events and our own notes go through pi-render, in order; what it
 * makes of them is drawn above the line being typed. */
#ifndef PI_CHAT_SCREEN_H
#define PI_CHAT_SCREEN_H

#include "proc/job.h"
#include "prompt.h"

#define SEPARATOR " · "

struct screen {
	struct job *renderer;
	bool color, is_caught_up, is_moving, hides_cursor;
	struct terminal_size size;
	struct buf text, rows; /* from the renderer: not yet written; its footer */
	struct footer footer;
	struct buf title;
	struct buf error; /* see screen_error() */
};

enum note_kind { NOTE_INFO, NOTE_ERROR, NOTE_QUESTION, NOTE_COMMAND, NOTE_DIFF };

/* Exits if pi-render can't be started. */
void screen_open(struct screen *screen, struct group *group, bool hides_thinking);
void screen_event(struct screen *screen, struct span record);
/* Steals the event. */
void screen_event_new(struct screen *screen, json_t *event);
void screen_show_last(struct screen *screen);
/* Whether events should wait for the renderer. */
bool screen_is_behind(const struct screen *screen);
void screen_note(struct screen *screen, enum note_kind kind, struct span text);
void screen_notef(struct screen *screen, enum note_kind kind, const char *format, ...)
	PRINTF_LIKE(3);
/* For a function's `error`: what is appended here is shown before anything else is. */
struct buf *screen_error(struct screen *screen);
/* Takes what the renderer has made, for the next drawing. False if it has ended. */
bool screen_collect(struct screen *screen);
/* The same, once the renderer has dealt with all that it was given. */
void screen_catch_up(struct screen *screen);
/* Draws the lines of `status` below the prompt. False if the renderer has ended. */
bool screen_draw(struct screen *screen, struct prompt prompt, struct span status);
/* Gives the window this title until screen_close(). With `rings`, a new title rings the bell. */
void screen_set_title(struct screen *screen, struct span title, bool rings);
/* Leaves the cursor at the start of a clean line, until the next drawing. */
void screen_withdraw(struct screen *screen);
void screen_clear(struct screen *screen);
/* Shows what is still on its way. False, with the reason appended, if the renderer failed. */
bool screen_close(struct screen *screen, struct buf *error);

#endif
