/* What the image*.c files share. */
#ifndef PI_IMAGE_FORMAT_H
#define PI_IMAGE_FORMAT_H

#include <stdint.h>

#include "base/buf.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"

/* An unsigned field of up to four bytes. Bytes past the end count as 0. */
static inline uint32_t big_endian(struct span file, size_t at, size_t size)
{
	uint32_t value = 0;

	for (size_t i = at; i < at + size; i++)
		value = value << 8 | (i < file.len ? (unsigned char)file.data[i] : 0U);
	return value;
}

static inline uint32_t little_endian(struct span file, size_t at, size_t size)
{
	uint32_t value = 0;

	while (size--)
		value = value << 8 | big_endian(file, at + size, 1);
	return value;
}

/* No provider takes BMP. Appends the picture as a PNG file; false if bmp is damaged or compressed,
 * or has more than pixels_max pixels. */
bool image_bmp_to_png(struct span bmp, size_t pixels_max, struct buf *png);

#endif
