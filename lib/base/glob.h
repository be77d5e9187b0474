/* Glob patterns: * ? [a-z] {a,b} and **, and ! in front for the opposite. One with a slash is
 * matched against a whole relative path, any other against its last name. ripgrep's own globs
 * won't do, since they bring back files that .gitignore hides. */
#ifndef PI_GLOB_H
#define PI_GLOB_H

#include "base/buf.h"

/* NULL if a bracket or brace is not closed. */
struct pattern *pattern_compile(const char *glob, bool ignore_case);
/* The path of a directory ends in a slash. */
bool pattern_matches(const struct pattern *pattern, struct span path);
/* Takes NULL. */
void pattern_free(struct pattern *pattern);

#endif
