/* The tool stage's protocol: hands each call to a worker and relays what comes back. */
#ifndef PI_TOOL_SERVER_H
#define PI_TOOL_SERVER_H

#include "proc/source.h"
#include "toolbox.h"

/* Answers on standard output until the requests end or a signal comes. Returns the exit status. */
int serve(const struct toolbox *box, struct source *requests);

#endif
