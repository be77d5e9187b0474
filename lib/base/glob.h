/* Glob patterns: * ? [a-z] {a,b} and **, and ! in front for the opposite. A pattern with a slash
 * is matched against a whole relative path, any other against the last name in the path. */
#ifndef PI_GLOB_H
#define PI_GLOB_H

#include "base/buf.h"

/* NULL if a bracket or brace is not closed. */
struct glob *glob_compile(const char *glob, bool ignore_case);
/* The path of a directory ends in a slash. */
bool glob_matches(const struct glob *pattern, struct span path);
/* Takes NULL. */
void glob_free(struct glob *pattern);

#endif
