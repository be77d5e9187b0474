/* How a person is asked about a call, by the gate or a front end. */
#ifndef PI_APPROVAL_H
#define PI_APPROVAL_H

#include "json/json.h"

/* Where this variable is set, /dev/tty leads to a front end, and a hook may begin its question with
 * a record. This one says that the question shows the whole call. See pi-stages(7). */
#define QUESTION_RECORDS_VARIABLE "PI_QUESTION_RECORDS"
#define QUESTION_RECORD "{\"type\":\"question\",\"showsCall\":true}\n"

enum approval {
	APPROVAL_NONE, /* there is no terminal, or its input ended */
	APPROVAL_NO,
	APPROVAL_YES,
	APPROVAL_ALWAYS,
};

/* Appends the call as whole lines, with nothing left out. They are not yet safe for a terminal.
 * `path` is the file that it is about, or NULL. */
void approval_add_preview(struct buf *out, const char *tool, const json_t *arguments,
			  const char *path);
/* Whatever is not a plain yes or always is a no, and its own reason. */
enum approval approval_understand(const char *line, struct buf *objection);

#endif
