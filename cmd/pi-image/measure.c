/* stb knows no WebP, and takes a file that is cut short, which providers don't. */
#include "measure.h"

#include <stb_image.h>
#include <stdint.h>
#include <stdlib.h>

#include "message/image.h"

enum { JPEG_SCAN = 0xda, JPEG_EXIF = 0xe1, EXIF_START = 10, EXIF_ORIENTATION = 0x112 };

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
	return span_find(file, span_of(mark));
}

/* Where the first segment with this marker starts, or else the scan. */
static size_t jpeg_find(struct span file, uint32_t marker)
{
	size_t at = 2;

	while (field(file, at, 1) == 0xff && field(file, at + 1, 1) != JPEG_SCAN &&
	       field(file, at + 1, 1) != marker)
		at += field(file, at + 1, 1) == 0xff
			      ? 1
			      : 2 + 256 * field(file, at + 2, 1) + field(file, at + 3, 1);
	return at < file.len ? at : file.len;
}

/* Looks from the scan on, since a thumbnail before it has an end of its own. */
static bool jpeg_ends(struct span file)
{
	return has(span_from(file, jpeg_find(file, JPEG_SCAN)), "\xff\xd9");
}

/* Exif data says which byte order it has. */
static uint32_t exif_field(struct span exif, size_t at, size_t size)
{
	uint32_t value = 0;

	for (size_t i = 0; i < size; i++)
		value = value << 8 | field(exif, at + (exif.data[0] == 'M' ? i : size - 1 - i), 1);
	return value;
}

int measure_orientation(struct span file)
{
	struct span exif = span_from(file, jpeg_find(file, JPEG_EXIF));

	if (exif.len <= EXIF_START || !span_starts_with(span_from(exif, 4), "Exif"))
		return 1;
	exif = span_from(exif, EXIF_START);
	size_t at = exif_field(exif, 4, 4) + (size_t)2;
	for (uint32_t tags = exif_field(exif, at - 2, 2); tags; tags--, at += 12)
		if (exif_field(exif, at, 2) == EXIF_ORIENTATION)
			return (int)exif_field(exif, at + 8, 2);
	return 1;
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
