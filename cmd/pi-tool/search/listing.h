/* The result of grep, find or ls: a line for each thing found, up to a count and a size. */
#ifndef PI_TOOL_LISTING_H
#define PI_TOOL_LISTING_H

#include "tool.h"

struct listing {
	struct call *call;
	size_t limit, count;
	bool over_limit, over_size;
};

/* The call's "limit" argument outweighs usual_limit. */
struct listing listing_start(struct call *call, size_t usual_limit);
/* False if there was no room, and will be none. Only a `counted` line uses up the limit. */
bool listing_add(struct listing *listing, struct span line, bool counted);
/* Says what was left out, or `if_empty`. */
void listing_finish(const struct listing *listing, const char *if_empty);

#endif
