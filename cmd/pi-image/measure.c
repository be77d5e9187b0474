/* stb knows no WebP, and takes a file that is cut short, which providers don't. */
#include "measure.h"

#include <stb_image.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/platform.h"
#include "message/image.h"

/* A little-endian field. Bytes past the end count as 0. */
static uint32_t field(struct span file, size_t at, size_t size)
{
	uint32_t value = 0;

	while (size--)
		value = value << 8 | (at + size < file.len ? (uint8_t)file.data[at + size] : 0U);
	return value;
}

static bool has(struct span file, const char *mark)
{
	return platform_find_bytes(file.data, file.len, mark, strlen(mark));
}

/* Passes over the segments before the scan, since a thumbnail in one has an end of its own. */
static bool jpeg_ends(struct span file)
{
	size_t at = 2;

	while (field(file, at, 1) == 0xff && field(file, at + 1, 1) != 0xda)
		at += field(file, at + 1, 1) == 0xff
			      ? 1
			      : 2 + 256 * field(file, at + 2, 1) + field(file, at + 3, 1);
	return at < file.len && has(span_from(file, at), "\xff\xd9");
}

static bool measure_webp(struct span file, struct size *size)
{
	if (field(file, 15, 1) == 'X')
		*size = (struct size){ (int)field(file, 24, 3) + 1, (int)field(file, 27, 3) + 1 };
	else if (field(file, 15, 1) == 'L')
		*size = (struct size){ (int)(field(file, 21, 2) & 0x3fff) + 1,
				       (int)(field(file, 22, 3) >> 6 & 0x3fff) + 1 };
	else
		*size = (struct size){ (int)field(file, 26, 2) & 0x3fff,
				       (int)field(file, 28, 2) & 0x3fff };
	return file.len >= 26 && field(file, 4, 4) <= file.len - 8 && size->width && size->height;
}

bool measure(struct span file, struct size *size)
{
	const char *type = image_type(file);

	if (!strcmp(type, "image/webp"))
		return measure_webp(file, size);
	if (!stbi_info_from_memory((const stbi_uc *)file.data, (int)file.len, &size->width,
				   &size->height, NULL) ||
	    size->width <= 0 || !size->height || size->height == INT32_MIN)
		return false;
	size->height = abs(size->height); /* negative in a BMP whose top row comes first */
	if (!strcmp(type, "image/png"))
		return has(file, "IDAT") && has(file, "IEND\xae\x42\x60\x82");
	if (!strcmp(type, "image/jpeg"))
		return jpeg_ends(file);
	if (!strcmp(type, "image/gif"))
		return field(file, file.len - 2, 2) == ';' << 8;
	double row_bytes = (double)size->width * field(file, 28, 2) / 8;
	return field(file, 10, 4) + row_bytes * size->height <= (double)file.len;
}
