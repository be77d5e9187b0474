/* The messages that a run starts with. Each function returns a new array, empty if nothing was
 * given, or NULL after appending the reason to *error. Files are looked for in `folder`, unless
 * that is NULL. */
#ifndef PI_LOOP_PROMPT_H
#define PI_LOOP_PROMPT_H

#include "run/halt.h"
#include "run/prompter.h"

/* One user message of standard input (if `use_stdin`), then the @FILE operands, then the rest,
 * which alone may name a template or skill. If files or a template shape the message, *source
 * becomes a new {typed, files} of two hashes. That happens even if a file can't be read. */
json_t *prompt_compose(const struct halt *halt, struct prompter *prompter,
		       const struct list *operands, const char *folder, bool use_stdin,
		       json_t **source, struct buf *error);
/* The messages or events in a file; "-" is standard input. With `is_handed_on`, a pipe must
 * not be empty, and the run whose events it carries must have ended well. */
json_t *prompt_read_messages(const struct halt *halt, const char *path, const char *folder,
			     bool is_handed_on, struct buf *error);
/* The messages themselves, checked, with those that a front end marked as typed expanded. */
json_t *prompt_expand_messages(struct prompter *prompter, json_t *messages, struct buf *error);

#endif
