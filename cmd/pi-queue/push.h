/* pi-queue push. Both exit with a message on failure. */
#ifndef PI_QUEUE_PUSH_H
#define PI_QUEUE_PUSH_H

#include "invocation.h"

/* Checks the options and the session's name, before its folder is made. */
void push_prepare(struct invocation *args);
/* Returns the exit status. */
int push(struct invocation *args);

#endif
