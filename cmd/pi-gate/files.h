/* What the rules say about a file, whether a tool's path or a word of a command names it. */
#ifndef PI_GATE_FILES_H
#define PI_GATE_FILES_H

#include "rules.h"
#include "shell.h"
#include "json/json.h"

#define UNCERTAIN_DOUBT "A glob or ~ in it may stand for something that a rule restricts."

struct gate {
	struct rules rules;
	struct list protected; /* the files and folders that decide what the agent may do */
	const char *name;      /* of the rules, if the agent has other gates too; else NULL */
};

/* `tool` as rules_spell_tool() gives it. `path` is the file name as the tool will open it. */
struct ruling files_judge_path(const struct gate *gate, const char *tool, const char *path);
/* Whether a string argument names a file that the rule's pattern matches. */
bool files_rule_restricts_text(const struct rule *rule, const char *text);
/* Judges the files that a command names, from each of the `folders` that it may run in. `decider`
 * is the rule that matched the command itself, or NULL. */
struct ruling files_judge_command(const struct gate *gate, const struct simple_command *command,
				  const struct list *folders, const struct rule *decider);
/* The absolute path that a word stands for in `folder`, the caller's to free. */
char *files_locate(const struct word *word, const char *folder);
/* What a search of `path` must leave out, in the form of the "hide" argument of pi-tool(1). A new
 * array, which may be empty. */
json_t *files_to_hide(const struct gate *gate, const char *tool, const char *path);

#endif
