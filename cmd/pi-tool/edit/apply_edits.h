/* Edits applied to a text in memory. Every byte outside the matches is kept. */
#ifndef PI_TOOL_APPLY_EDITS_H
#define PI_TOOL_APPLY_EDITS_H

#include "edit/fold.h"

struct edit {
	struct span old_text, new_text;

	/* Set by apply_edits(). */
	size_t index;               /* its place as given */
	struct range before, after; /* the bytes that it replaces, and what they became */
};

/* Matches every edit against `before`, sorts them by position and fills *after, which starts
 * empty. Otherwise returns false and appends to *error a text for the model. */
bool apply_edits(struct span before, struct edit *edits, size_t count, struct buf *after,
		 struct buf *error);

/* diff.c: appends the hunks of a unified diff for edits that apply_edits() has made. Returns the
 * number of the first line that changed. */
size_t diff_add_hunks(struct buf *out, struct span before, struct span after,
		      const struct edit *edits, size_t count);

/* nearest.c: appends the lines of text that are most like `wanted`, and how they differ. */
void nearest_describe(struct buf *out, struct span text, struct span wanted);

#endif
