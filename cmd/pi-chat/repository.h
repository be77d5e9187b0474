/* What the chat asks git about the working directory. Outside a repository, or without git, the
 * answers are empty. */
#ifndef PI_CHAT_REPOSITORY_H
#define PI_CHAT_REPOSITORY_H

#include "front/front.h"

bool repository_is_here(const struct front *front);
/* The path of a program on PATH, the caller's to free; or NULL. One that a sandboxed tool could
 * have written is passed over. */
char *repository_find_program(const struct front *front, const char *name);
/* Appends the current branch's name. */
void repository_add_branch(struct front *front, struct buf *out);
/* A new array of the files of the whole repository that `word` may mean, each as a "label". The
 * likeliest come first, and ignored files are skipped. */
json_t *repository_find(struct front *front, const char *word);

#endif
