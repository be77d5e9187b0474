/* An image that a provider refuses would fail every later request, so each is checked first: that
 * its structure is whole and its size acceptable. The pixels are not decoded. */
#include "message/image.h"

#include "base/base64.h"
#include "message/image_format.h"

/* The strictest provider's limits: 5 MiB as base64, and 8,000 pixels a side. */
enum { FILE_SIZE_MAX = 5 * 1024 * 1024 / 4 * 3, SIDE_MAX = 8000 };

struct size {
	uint32_t width, height;
};

#define DAMAGED ((struct size){ 0 })

static bool has_at(struct span file, size_t at, const char *text)
{
	return at <= file.len && span_starts_with(span_from(file, at), text);
}

static struct size measure_png(struct span file)
{
	bool has_pixels = false;

	for (uint64_t at = 8; at + 12 <= file.len; at += 12ULL + big_endian(file, at, 4)) {
		has_pixels |= has_at(file, at + 4, "IDAT");
		if (has_at(file, at + 4, "IEND") && has_pixels && has_at(file, 12, "IHDR"))
			return (struct size){ big_endian(file, 16, 4), big_endian(file, 20, 4) };
	}
	return DAMAGED;
}

static struct size measure_jpeg(struct span file)
{
	enum { BASELINE = 0xc0, PROGRESSIVE = 0xc2, START_OF_SCAN = 0xda, FILL = 0xff };
	struct size size = DAMAGED;
	size_t at = 2;

	while (has_at(file, at, "\xff") && big_endian(file, at + 1, 1) != START_OF_SCAN) {
		uint32_t marker = big_endian(file, at + 1, 1);
		if (marker >= BASELINE && marker <= PROGRESSIVE)
			size = (struct size){ big_endian(file, at + 7, 2),
					      big_endian(file, at + 5, 2) };
		at += marker == FILL ? 1 : 2 + big_endian(file, at + 2, 2);
	}
	for (; at < file.len; at++)
		if (big_endian(file, at, 2) == 0xffd9)
			return size;
	return DAMAGED;
}

static struct size measure_gif(struct span file)
{
	if (file.len < 26 || big_endian(file, file.len - 2, 2) != ';')
		return DAMAGED;
	return (struct size){ little_endian(file, 6, 2), little_endian(file, 8, 2) };
}

static struct size measure_webp(struct span file)
{
	uint32_t packed = little_endian(file, 21, 4);

	if (file.len < 26 || little_endian(file, 4, 4) > file.len - 8)
		return DAMAGED;
	if (has_at(file, 12, "VP8X"))
		return (struct size){ little_endian(file, 24, 3) + 1,
				      little_endian(file, 27, 3) + 1 };
	if (has_at(file, 12, "VP8L"))
		return (struct size){ (packed & 0x3fff) + 1, (packed >> 14 & 0x3fff) + 1 };
	return (struct size){ little_endian(file, 26, 2) & 0x3fff,
			      little_endian(file, 28, 2) & 0x3fff };
}

static const struct format {
	const char *type, *signature;
	size_t signature_at;
	struct size (*measure)(struct span file);
} formats[] = {
	{ "image/png", PNG_SIGNATURE, 0, measure_png },
	{ "image/jpeg", "\xff\xd8\xff", 0, measure_jpeg },
	{ "image/gif", "GIF87a", 0, measure_gif },
	{ "image/gif", "GIF89a", 0, measure_gif },
	{ "image/webp", "WEBPVP8", 8, measure_webp },
};

static const struct format *find_format(struct span start)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (has_at(start, formats[i].signature_at, formats[i].signature))
			return &formats[i];
	return NULL;
}

/* Text may start with "BM" too, so the header's size and plane count must fit as well. */
static bool is_bmp(struct span start)
{
	uint32_t header_size = little_endian(start, 14, 4);

	return has_at(start, 0, "BM") && header_size >= 40 && header_size <= 124 &&
	       little_endian(start, 26, 2) == 1;
}

const char *image_type(struct span start)
{
	const struct format *format = find_format(start);

	return format ? format->type : is_bmp(start) ? "image/bmp" : NULL;
}

static json_t *base64(struct span bytes)
{
	struct buf text = { 0 };

	base64_encode(&text, bytes);
	json_t *string = json_text(buf_span(&text));
	buf_release(&text);
	return string;
}

static json_t *bmp_block(struct span file, struct buf *error)
{
	struct buf png = { 0 };
	json_t *block = NULL;

	if (image_bmp_to_png(file, FILE_SIZE_MAX / 3, &png))
		block = image_block(buf_span(&png), error);
	else
		buf_add_text(error, "the BMP image is damaged, compressed or over 1.3 megapixels; "
				    "convert it to PNG");
	buf_release(&png);
	return block;
}

json_t *image_block(struct span file, struct buf *error)
{
	const struct format *format = find_format(file);

	if (!format)
		return bmp_block(file, error);
	struct size size = format->measure(file);
	if (file.len > FILE_SIZE_MAX || size.width > SIDE_MAX || size.height > SIDE_MAX)
		buf_printf(error, "the image is over %d bytes or %d pixels a side; scale it down",
			   FILE_SIZE_MAX, SIDE_MAX);
	else if (!size.width || !size.height)
		buf_printf(error, "the image (%s) is damaged or cut short", format->type);
	else
		return json_pack("{s:s, s:o, s:s}", "type", "image", "data", base64(file),
				 "mimeType", format->type);
	return NULL;
}

json_t *image_block_from_base64(struct span text, struct buf *error)
{
	struct buf file = { 0 };
	json_t *block = NULL;

	if (base64_decode(&file, text) && image_type(buf_span(&file)))
		block = image_block(buf_span(&file), error);
	else
		buf_add_text(error, "it is not a PNG, JPEG, GIF or WebP image");
	buf_release(&file);
	return block;
}
