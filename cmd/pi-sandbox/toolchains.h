/* The user's compilers and interpreters, and their package caches. */
#ifndef PI_SANDBOX_TOOLCHAINS_H
#define PI_SANDBOX_TOOLCHAINS_H

#include "sandbox.h"

/* Shows the caches, and each toolchain that $PATH leads to. Exits with status 2 if a program can't
 * be shown, and another of its name would run in its place. */
void toolchains_show(struct sandbox *box);
/* Shows a path that may be missing, unless it is too wide, or a tool could have chosen where it
 * leads. */
void toolchains_show_fixed(struct sandbox *box, const char *path);
/* Whether a folder holds too much to be shown as one thing: the home, ~/.local and the like. */
bool toolchains_is_too_wide(const struct sandbox *box, const char *folder);

#endif
