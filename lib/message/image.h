/* Images as content blocks. pi-image does the work, so no other program holds a decoder. */
#ifndef PI_IMAGE_H
#define PI_IMAGE_H

#include "json/json.h"

/* Pixels a side, and bytes of the file. 0 leaves the limit to pi-image. */
struct image_limits {
	long side, bytes;
};

/* The MIME type that a file's first bytes announce, or NULL if they are not an image's. */
const char *image_type(struct span start);
/* A new {"type":"image"} block for a file, scaled down to what every provider takes. NULL, with the
 * reason appended to *error, if that can't be done. These block, and never run the reactor. */
json_t *image_block(struct span file, struct buf *error);
json_t *image_block_from_base64(struct span text, struct buf *error);
/* The same within other limits. The same input always gives the same block. */
json_t *image_block_within(struct span base64, struct image_limits limits, struct buf *error);

#endif
