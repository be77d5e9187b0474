/* Files that go with a prompt: text before it, in <file> tags, and images after it. */
#ifndef PI_ATTACHMENT_H
#define PI_ATTACHMENT_H

#include "json/json.h"

/* Starts as { 0 }. */
struct attachments {
	struct buf text;
	json_t *images;
};

/* A path that was typed in `folder`, or in the working directory if that is NULL, as it must now
 * be opened. "-" stays. The caller frees it. */
char *attachments_locate(const char *path, const char *folder);
/* The same for a word of a command line if it is @FILE, else NULL. "@alice says hi", in quotes, is
 * a sentence. */
char *attachments_operand_path(const char *operand, const char *folder);
/* With a NULL path the bytes are standard input, whose text gets no tags. */
bool attachments_add(struct attachments *files, const char *path, struct span bytes,
		     struct buf *error);
bool attachments_read(struct attachments *files, const char *path, struct buf *error);
/* A new user message of the files and the prompt, or NULL if there is neither. Releases *files. */
json_t *attachments_finish(struct attachments *files, struct span prompt);
/* Takes the first file off the front of such a message's text. False if none is there. */
bool attachments_next(struct span *text, struct span *name);
/* The prompt alone. */
struct span attachments_skip(struct span text);

#endif
