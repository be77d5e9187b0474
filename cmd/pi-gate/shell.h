/* Splits a bash command line into its simple commands. It knows words, quotes, comments,
 * redirections, subshells, the operators between commands, an if and a simple for. Anything else
 * makes the line opaque. */
#ifndef PI_GATE_SHELL_H
#define PI_GATE_SHELL_H

#include "base/buf.h"
#include "base/list.h"

#define ALL_CERTAIN SIZE_MAX
/* What stands for the arguments that xargs, find or a substitution will add. */
#define UNKNOWN_WORD "{}"

struct word {
	char *text;     /* without its quotes */
	size_t certain; /* how much of the text comes before the first glob, brace or ~ */
	enum role { ARGUMENT, ASSIGNMENT, WRAPPER, READ_FROM, WRITTEN_TO } role;
	bool may_be_program;
};

struct words {
	struct word *all;
	size_t count;
};

struct simple_command {
	struct words words, redirections;
	size_t program;     /* the index of the word that follows all assignments and wrappers */
	bool is_guess;      /* a string that a shell may be given, or the list of a for loop */
	bool has_status;    /* a word has $? */
	bool has_unknown;   /* it has an UNKNOWN_WORD */
	bool changes_shell; /* as `source` and `export` do */
};

/* No pattern is tried on a longer line. */
enum { SCRIPT_WORDS_MAX = 4000 };

struct script {
	struct simple_command *commands;
	size_t count, word_count;
	struct list inputs; /* the text of here-documents, owned */
	/* NULL if bash runs no command but these. Otherwise what hides the rest, such as
	 * "a substitution". */
	const char *opaque;
};

/* Adds the line's commands to *script, which starts as { 0 }. `folder` is what $PWD means. */
void shell_split(struct script *script, struct span line, const char *folder);
void script_add(struct script *script, struct simple_command command);
/* Makes the script opaque. The first reason is kept. */
void script_give_up(struct script *script, const char *what);
void script_release(struct script *script);
/* Copies the text, and returns the new word. */
struct word *words_add(struct words *words, const char *text, size_t certain, enum role role);
void words_release(struct words *words);
bool word_is_assignment(const char *word);

#endif
