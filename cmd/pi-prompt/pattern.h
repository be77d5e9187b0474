/* Patterns that leave files out. */
#ifndef PI_PROMPT_PATTERN_H
#define PI_PROMPT_PATTERN_H

#include "base/buf.h"

/* As the shell matches a path, and a component of ** stands for any number of folders. */
bool pattern_matches(const char *pattern, const char *path);
/* Whether a path, relative to an ignore file, is ignored: as the last line that matches it says,
 * else as it was `before`. */
bool pattern_is_ignored(struct span ignore_file, const char *path, bool is_folder, bool before);

#endif
