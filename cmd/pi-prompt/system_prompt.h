#ifndef PI_PROMPT_SYSTEM_PROMPT_H
#define PI_PROMPT_SYSTEM_PROMPT_H

#include "pi/setup.h"

struct prompt_parts {
	bool reads_files;
	const char *base;       /* NULL: SYSTEM.md, else our own text */
	const json_t *appended; /* an array of paragraphs */
	bool context_files;
	json_t *commands; /* the skills among these are listed */
};

void system_prompt_build(struct buf *out, const struct prompt_parts *parts);

#endif
