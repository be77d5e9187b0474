/* What the rules say about a call. */
#ifndef PI_GATE_JUDGE_H
#define PI_GATE_JUDGE_H

#include "rules.h"

struct ruling {
	enum verdict verdict;
	char *reason; /* a sentence, the caller's to free; NULL for ALLOW */
};

struct ruling judge_command(const struct rules *rules, struct span line);
/* `path` is the file name as the tool will open it, and `real` where that leads. With a `doubt`, a
 * sentence, no pattern allows the call. */
struct ruling judge_path(const struct rules *rules, const char *tool, const char *path,
			 const char *real, const char *doubt);
/* For a call with neither, which only a rule without a pattern can match. */
struct ruling judge_tool(const struct rules *rules, const char *tool);

#endif
