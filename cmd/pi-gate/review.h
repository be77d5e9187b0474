/* Finds the user's ask and deny rules that could never take effect. */
#ifndef PI_GATE_REVIEW_H
#define PI_GATE_REVIEW_H

#include "rules.h"

/* False if an earlier, weaker rule matches all that one of them does. */
bool review_order(const struct rules *rules, struct buf *error);
/* Warns of each that names none of `tools`. With NULL, any built-in or MCP tool may be on offer. */
void review_tools(const struct rules *rules, const struct list *tools);

#endif
