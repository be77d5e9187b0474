/* Reading the files that make up a prompt. They are found, not asked for, so one that can't be used
 * is reported and left out, and never stops a run. */
#ifndef PI_PROMPT_FILES_H
#define PI_PROMPT_FILES_H

#include "base/buf.h"

/* From now on, a link that leads out of `folder` is not followed: a sandboxed tool can make links
 * there to what it may not read. Returns false with errno set if there is no such folder. */
bool files_confine(const char *folder);
/* Whether path may be followed; if not, says why. */
bool files_may_follow(const char *path);
/* Whether another user left path in a folder that anyone can write to; if so, says so. */
bool files_is_planted(const char *path);

enum file_outcome { FILE_ABSENT, FILE_LEFT_OUT, FILE_READ };

/* Appends a file's text, as valid UTF-8 with LF line endings and no BOM. A NULL path, or a folder,
 * counts as absent. */
enum file_outcome files_read(const char *path, struct buf *text);

#endif
