/* How a person is asked about a call, by the gate or a front end. */
#ifndef PI_APPROVAL_H
#define PI_APPROVAL_H

#include "json/json.h"

/* How the gate's question starts. A front end knows by it that the call has just been shown. */
#define APPROVAL_QUESTION "Allow? [y]es, [a]lways this "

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
