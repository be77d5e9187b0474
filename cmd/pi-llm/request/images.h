/* Keeps the images of a history within what providers take: each is scaled down, and the oldest
 * give way to notes. They go many at a time, so that a provider's cache is seldom lost. */
#ifndef PI_LLM_IMAGES_H
#define PI_LLM_IMAGES_H

#include "base/buf.h"

/* Starts as { 0 }. Images are numbered from the start of the history. */
struct images {
	struct image {
		size_t message, size;
		struct span block; /* in the request that brought it */
	} * items;
	size_t count;
	size_t first_sent, bytes_sent;
	size_t fitted; /* how many have passed images_fit() */
};

/* Forgets the images of all but the first `keep` messages, and counts those of an array of others.
 * False if that would change which of the kept ones are sent. */
bool images_replace(struct images *images, size_t keep, struct span messages);
/* Gives up the older half of those still sent, or the only one. */
void images_halve(struct images *images);
/* Returns the array that was counted last, or a changed copy in *copy. */
struct span images_fit(struct images *images, struct span messages, struct buf *copy);
void images_release(struct images *images);

#endif
