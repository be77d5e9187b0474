/* --serve: run after run on one session, with the stages kept warm and the session free between. */
#ifndef PI_LOOP_SERVE_H
#define PI_LOOP_SERVE_H

#include "run/task.h"

/* Does `first`, if it asks for anything, and then whatever comes. Returns the exit status. */
int serve(struct agent *agent, struct config *config, struct task *first);

#endif
