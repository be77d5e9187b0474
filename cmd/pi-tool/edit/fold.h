/* Text with the differences that a model overlooks taken out, and the way back to its bytes. */
#ifndef PI_TOOL_FOLD_H
#define PI_TOOL_FOLD_H

#include "base/buf.h"

enum tolerance {
	FOLD_ENDINGS, /* CRLF is LF */
	FOLD_LOOKS,   /* also compatibility forms, quotes, dashes and blanks at the end of a line */
	TOLERANCE_COUNT,
};

struct range {
	size_t start, end;
};

struct folded {
	struct buf text;
	enum tolerance tolerance;
	/* Where it differs from the original, in order. */
	struct fold {
		struct range here, original;
	} * folds;
	size_t fold_count;
};

void fold(struct folded *folded, struct span original, enum tolerance tolerance);
/* Counts the places where needle occurs, up to PLACES_MAX, and gives them in original bytes. */
enum { PLACES_MAX = 11 };
size_t fold_search(const struct folded *haystack, struct span needle,
		   struct range found[PLACES_MAX]);
void fold_release(struct folded *folded);

#endif
