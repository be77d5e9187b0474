/* Rules: allow|ask|deny TOOL [PATTERN], or include NAME, one a line. */
#ifndef PI_GATE_RULES_H
#define PI_GATE_RULES_H

#include "base/buf.h"
#include "base/list.h"

#define FILE_TOOLS "read|write|edit|grep|find|ls"
#define BUILT_IN_TOOLS "bash|" FILE_TOOLS

/* From the most lenient to the strictest. */
enum verdict { ALLOW, ASK, DENY };

struct rule {
	enum verdict verdict;
	char *text;        /* the whole rule, with single spaces */
	char *place;       /* "FILE, line N"; NULL for a rule that ships with the gate */
	char *tool;        /* a glob, in lower case and with _ for - */
	char *pattern;     /* with single spaces; NULL if there is none */
	char *path_glob;   /* the pattern as it matches an absolute path; NULL if it can't */
	bool is_for_lines; /* its pattern also matches a whole line, as in `deny bash curl * | sh`
			    */
	bool is_for_commands; /* bash is among its tools, and its pattern is not just a path */
};

/* Starts as { 0 } but for `folder`. */
struct rules {
	const char *folder; /* a real path: what ./ means */
	struct rule *all;
	size_t count;
	struct list files; /* that they were read from, owned */
};

struct ruling {
	enum verdict verdict;
	char *reason; /* a sentence, the caller's to free; NULL for ALLOW */
};

/* Appends the text of a file or of builtin:NAME. */
bool rules_read_text(const char *name, struct buf *text, struct buf *error);
/* Adds the rules of a file or of builtin:NAME. A failure names the file and the line. */
bool rules_load(struct rules *rules, const char *name, struct buf *error);
bool rules_parse(struct rules *rules, const char *name, struct span text, struct buf *error);
/* Drops all but the first `count` rules. */
void rules_truncate(struct rules *rules, size_t count);
void rules_release(struct rules *rules);

/* A copy with one space between its words, the caller's to free. */
char *rules_with_single_spaces(struct span text);
/* A tool's name as rule_is_for() takes it, the caller's to free. */
char *rules_spell_tool(const char *name);
bool rule_is_for(const struct rule *rule, const char *tool);

/* What a rule says. With no rule the gate asks, because nothing allows `subject`. */
struct ruling rule_on(const struct rule *rule, const char *subject);
/* Makes the gate ask, for this reason, unless it has a reason to ask or deny already. */
void ruling_doubt(struct ruling *ruling, const char *reason);
/* Takes `other`. */
void ruling_keep_stricter(struct ruling *ruling, struct ruling other);

/* builtin.c: appends the set as a file of rules. False if there is none of that name. */
bool builtin_add_text(const char *name, struct buf *text, struct buf *error);

#endif
