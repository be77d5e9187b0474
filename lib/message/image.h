/* Images as content blocks. pi-image does the work, so no other program holds a decoder. */
#ifndef PI_IMAGE_H
#define PI_IMAGE_H

#include "json/json.h"

/* The MIME type that a file's first bytes announce, or NULL if they are not an image's. */
const char *image_type(struct span start);
/* A new {"type":"image"} block for a file, scaled down to what every provider takes. NULL, with the
 * reason appended to *error, if that can't be done. Both wait on the reactor. */
json_t *image_block(struct span file, struct buf *error);
json_t *image_block_from_base64(struct span base64, struct buf *error);

#endif
