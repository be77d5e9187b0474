/* Some servers leave a model's thinking in its text, as "<think>...</think>" at the very start. */
#ifndef PI_LLM_THINK_TAGS_H
#define PI_LLM_THINK_TAGS_H

#include "base/buf.h"

/* Starts as { 0 }, and holds nothing once it is past the tags. */
struct think_tags {
	enum { TAGS_AHEAD, TAGS_OPEN, TAGS_CLOSED, TAGS_PAST } place;
	const char *closing; /* NULL unless a tag was opened */
	struct buf held;     /* what may yet turn out to be part of a tag */
};

/* Parts the next piece of text, as plain bytes, into *thought and *answer. */
void think_tags_part(struct think_tags *tags, struct span text, bool is_last, struct buf *thought,
		     struct buf *answer);

#endif
