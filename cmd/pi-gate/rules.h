/* A file of rules: allow|ask|deny TOOL [PATTERN], one a line. */
#ifndef PI_GATE_RULES_H
#define PI_GATE_RULES_H

#include "base/buf.h"

/* From the most lenient to the strictest. */
enum verdict { ALLOW, ASK, DENY };

struct rule {
	enum verdict verdict;
	char *text; /* the whole rule, with single spaces */
	char *tool; /* a glob, in lower case */
	/* One pattern, as it meets a command and as it meets an absolute path; NULL if none. */
	char *command_glob, *path_glob;
};

struct rules {
	struct rule *all;
	size_t count;
};

/* `folder`, a real path, is what ./ means. False after appending "line N: why" to *error. */
bool rules_parse(struct rules *rules, struct span text, const char *folder, struct buf *error);
bool rule_is_for(const struct rule *rule, const char *tool);
void rules_release(struct rules *rules);

#endif
