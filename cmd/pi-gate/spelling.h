/* Matches a rule's pattern against a simple command. A rule that restricts must catch every
 * ordinary spelling. A rule that allows must be sure. */
#ifndef PI_GATE_SPELLING_H
#define PI_GATE_SPELLING_H

#include "shell.h"

enum match { NO_MATCH, MAY_MATCH /* once bash has expanded its globs */, MATCH };

/* A command's words with a space between them. */
struct spelling {
	const struct simple_command *command;
	struct buf text;
	struct position {
		size_t start;     /* of a word in the text */
		size_t uncertain; /* the first glob or ~ from there on, or the end */
	} * words;
};

struct spelling spelling_of(const struct simple_command *command);
enum match spelling_is_restricted(const struct spelling *spelling, const char *pattern);
bool spelling_is_allowed(const struct spelling *spelling, const char *pattern);
void spelling_release(struct spelling *spelling);

#endif
