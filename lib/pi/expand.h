/* Variables and the home directory in the values of an mcpServers file. */
#ifndef PI_EXPAND_H
#define PI_EXPAND_H

#include "base/buf.h"

enum expansion {
	EXPAND_NOTHING = 0,
	EXPAND_HOME = 1,   /* a leading ~/ */
	EXPAND_BRACED = 2, /* ${NAME}, ${env:NAME} and ${NAME:-DEFAULT} */
	EXPAND_BARE = 4,   /* $NAME, and $$ and $! for $ and ! */
};

/* Appends text to *out. A variable that is not set is named in *error, if that is still empty. */
void expand(struct buf *out, const char *text, enum expansion how, struct buf *error);

#endif
