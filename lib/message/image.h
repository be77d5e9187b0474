/* Images as content blocks. */
#ifndef PI_IMAGE_H
#define PI_IMAGE_H

#include "json/json.h"

/* The MIME type that a file's first bytes announce, or NULL if they are not an image's. */
const char *image_type(struct span start);
/* A new {"type":"image"} block for a whole file that image_type() knew. NULL, with the reason
 * appended to *error, if it is damaged or too large for a provider. */
json_t *image_block(struct span file, struct buf *error);
/* The same for a file in base64, which may turn out to be no image at all. */
json_t *image_block_from_base64(struct span text, struct buf *error);

#endif
