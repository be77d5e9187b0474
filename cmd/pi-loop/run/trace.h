/* --trace: every line that passes between pi-loop and a stage, written to a file. */
#ifndef PI_LOOP_TRACE_H
#define PI_LOOP_TRACE_H

#include "proc/stage.h"

/* From now on, appends to the file for each stage that the hosts start. A NULL path ends that. */
bool trace_open(const char *path, struct stage_host *stages, struct stage_host *observers,
		struct buf *error);

#endif
