/* The values of an entry that are written "!COMMAND". All of them run at once, and none waits. */
#ifndef PI_MCP_COMMANDS_H
#define PI_MCP_COMMANDS_H

#include "config/entry.h"

/* Starts as { 0 }. */
struct commands {
	struct command *each;
	size_t count;
	int64_t deadline;
};

/* Call after each wait, until it returns true: then config->values has their output, or *error,
 * which must start empty, says why not. The next call starts them anew. */
bool commands_step(struct commands *commands, struct config *config, struct buf *error);
/* Kills those that still run. */
void commands_release(struct commands *commands);

#endif
