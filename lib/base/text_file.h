/* Text that people keep in files. A function that fails returns false, and appends
 * "PATH: why" to *error. */
#ifndef PI_TEXT_FILE_H
#define PI_TEXT_FILE_H

#include "base/buf.h"

#define TEXT_FILE_NOT_UTF8                                                                         \
	"%s, line %zu: not UTF-8, so some characters are lost; save it as UTF-8 text"

/* Warns of the first line that is not UTF-8. One stray byte in a log is no reason to refuse it. */
void text_file_check_encoding(const char *path, struct span bytes);
/* The same, and refuses what is not text. */
bool text_file_check(const char *path, struct span bytes, struct buf *error);
/* Checks bytes, and appends them without a BOM and with LF line endings. */
bool text_file_decode(const char *path, struct span bytes, struct buf *out, struct buf *error);
bool text_file_read(const char *path, struct buf *out, struct buf *error);
/* For a TEXT|FILE argument: the text of the file that it names, else the argument itself. */
bool text_file_or_literal(const char *argument, struct buf *out, struct buf *error);
/* Whether such an argument means the file, when that file would be at `path`. */
bool text_file_is_meant(const char *argument, const char *path);

#endif
