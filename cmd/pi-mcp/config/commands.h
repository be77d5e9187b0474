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

enum progress { COMMANDS_DONE, COMMANDS_RUNNING, COMMANDS_FAILED };

/* Call after each wait while they are running. Once they are done, config->values has their output.
 * If one failed, *error says why. After either, the next call starts them anew. */
enum progress commands_step(struct commands *commands, struct config *config, struct buf *error);
/* Kills those that still run. */
void commands_release(struct commands *commands);

#endif
