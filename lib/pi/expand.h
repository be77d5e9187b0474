/* Variables and the home directory in the values of configuration files. */
#ifndef PI_EXPAND_H
#define PI_EXPAND_H

#include "base/buf.h"
#include "base/list.h"

enum expansion {
	EXPAND_NOTHING = 0,
	EXPAND_HOME = 1,   /* a leading ~/ */
	EXPAND_BRACED = 2, /* ${NAME}, ${env:NAME} and ${NAME:-DEFAULT} */
	EXPAND_BARE = 4,   /* $NAME, and $$ and $! for $ and ! */
	/* An empty variable counts as unset, and braces that hold no name are ordinary text. */
	EXPAND_STRICTLY = 8,
	EXPAND_KEY = EXPAND_BRACED | EXPAND_BARE | EXPAND_STRICTLY, /* models.json and auth.json */
};

/* Appends text to *out. Returns false at a variable that is not set, with its name appended to
 * *unset (optional). */
bool expand(struct buf *out, const char *text, enum expansion how, struct buf *unset);
/* Adds the name of each variable that the text mentions. The list owns them. */
void expand_add_names(const char *text, struct list *names);

#endif
