/* Lines that start with a slash. */
#ifndef PI_CHAT_COMMANDS_H
#define PI_CHAT_COMMANDS_H

#include "agent.h"

/* Runs a command, or gives the line to the agent. False if it asks to leave. */
bool commands_take(struct agent *agent, struct span line);
/* The one command that starts so, with its slash, or NULL. */
const char *commands_complete(struct span start);
/* Says which model and session this is, and shows where the conversation had got to. */
void commands_greet(struct agent *agent);

#endif
