/* The renderer and the listeners live outside the run's process group, to see its last events. */
#ifndef PI_LOOP_OBSERVER_H
#define PI_LOOP_OBSERVER_H

#include "run/halt.h"

/* Opens the group of the stage's host if need be. */
bool observer_start(struct stage *stage, struct buf *error);
enum record_status observer_await_line(const struct halt *halt, struct job *job);
/* False if the job has input waiting and stopped reading it for stall_ms (0: never). */
bool observer_await_exit(const struct halt *halt, struct job *job, int64_t stall_ms);

#endif
