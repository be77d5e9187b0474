/* A request made from the command line. */
#ifndef PI_LLM_PROMPT_H
#define PI_LLM_PROMPT_H

#include "base/buf.h"
#include "base/list.h"

struct prompt_options {
	const char *system_prompt, *tools;
	struct list images;
};

/* Appends the request to *out. The word "-" stands for standard input. Exits on bad input. */
void prompt_add_request(struct buf *out, const struct list *words,
			const struct prompt_options *options);

#endif
