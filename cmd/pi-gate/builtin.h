/* The rule sets that ship with the gate: builtin:read-only and builtin:project. */
#ifndef PI_GATE_BUILTIN_H
#define PI_GATE_BUILTIN_H

#include "base/buf.h"

static inline bool builtin_is_named(const char *name)
{
	return span_starts_with(span_of(name), "builtin:");
}

/* Appends the set as a file of rules. False if there is none of that name. */
bool builtin_add_text(const char *name, struct buf *text, struct buf *error);

#endif
