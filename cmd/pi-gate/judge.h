/* What the rules say about a call. */
#ifndef PI_GATE_JUDGE_H
#define PI_GATE_JUDGE_H

#include "files.h"

struct ruling judge_command(const struct gate *gate, struct span line);
/* For any tool but bash. `path` is the file that it is about, or NULL. */
struct ruling judge_tool(const struct gate *gate, const char *name, const json_t *arguments,
			 const char *path);

#endif
