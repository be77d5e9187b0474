/* Where the view goes: standard output, in the form that suits what is there. */
#ifndef PI_RENDER_DISPLAY_H
#define PI_RENDER_DISPLAY_H

#include "proc/sink.h"
#include "term/footer.h"
#include "view.h"

enum display_kind {
	DISPLAY_STREAM,   /* text that is never taken back */
	DISPLAY_TERMINAL, /* the same, above a footer */
	DISPLAY_FRAMES,   /* text and footer as records, for a program that owns the terminal */
};

struct display {
	enum display_kind kind;
	int fixed_columns;      /* 0: the terminal's, if there is one */
	bool paused, suspended; /* either hides the footer */
	struct sink out;
	struct footer footer;
	struct page draft;
};

/* Gives the view the terminal's present width. */
void display_fit(const struct display *display, struct view *view);
/* Writes what is new in the view, and returns when that should be done again. */
int64_t display_update(struct display *display, struct view *view);
/* Erases the footer from the terminal at once, without running the reactor. */
void display_withdraw(struct display *display);
void display_release(struct display *display);

#endif
