/* Running git, on the private store or on one of the project's repositories. A project's settings
 * may name commands, so git is started in a way that runs none of them. */
#ifndef PI_CHECKPOINT_GIT_H
#define PI_CHECKPOINT_GIT_H

#include <stdio.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/list.h"

/* Each is an absolute path, borrowed. */
struct git {
	const char *git_dir;
	const char *work_tree; /* NULL for the store, which gets none of the user's settings */
	const char *index;     /* optional: instead of the repository's own */
};

/* Looks git up, leaving out `project`, where a tool could have put a program of that name. */
void git_find(const char *project);

/* Appends what git prints to *output. If git fails, appends why to *error. Both are optional. */
bool git_try(const struct git *git, const char *const *words, struct span input, struct buf *output,
	     struct buf *error);
/* The same, but exits with status 1 if git fails. */
void git_run(const struct git *git, const char *const *words, struct span input,
	     struct buf *output);

/* A git command that stays, and answers one request after another. Starts as { 0 }. */
struct git_pipe {
	pid_t pid;
	FILE *requests, *replies;
};

void git_pipe_open(struct git_pipe *pipe, const struct git *git, const char *const *words);
/* Sends the requests that were written, and reads a line of the reply. Exits if there is none. */
void git_pipe_ask(struct git_pipe *pipe, char *line, int size);
/* Waits for git to finish, if it was started. Exits if git failed. */
void git_pipe_close(struct git_pipe *pipe);

/* Git takes and prints lists as strings that each end in a NUL. */
void strings_add(struct buf *strings, const char *lead, const char *string);
#define FOR_EACH_STRING(string, strings)                                                           \
	for (const char *(string) = buf_text(strings);                                             \
	     (string) < buf_text(strings) + (strings)->len; (string) += strlen(string) + 1)

#endif
