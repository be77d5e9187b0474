/* Files that are no text, known by their first bytes. */
#ifndef PI_TOOL_BINARY_H
#define PI_TOOL_BINARY_H

#include "base/buf.h"

struct binary_kind {
	struct span magic;
	const char *name, *commands;
};

/* NULL for text in any encoding that keeps ASCII as it is, even with a stray NUL. */
const struct binary_kind *binary_kind(struct span start);

#endif
