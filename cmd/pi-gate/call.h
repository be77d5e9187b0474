/* A tool call, as the gate sees it. */
#ifndef PI_GATE_CALL_H
#define PI_GATE_CALL_H

#include "json/json.h"

struct proposed_call {
	const char *tool;
	const json_t *arguments;
	struct span command; /* bash's; absent for any other tool */
	char *path, *real;   /* a file tool's: as it will open it, and where that leads */
};

#endif
