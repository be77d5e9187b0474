#include "message/image_format.h"

enum { FILE_HEADER_SIZE = 14, BI_RGB = 0, BI_BITFIELDS = 3, BLOCK_MAX = 65535, ADLER_BASE = 65521 };

struct bitmap {
	struct span file;
	size_t width, height, bits, row_size, pixels_at, palette_at;
	bool top_down;
};

static bool read_header(struct span file, size_t pixels_max, struct bitmap *bitmap)
{
	uint32_t height = little_endian(file, 22, 4);
	uint32_t packing = little_endian(file, 30, 4);
	size_t bits = little_endian(file, 28, 2);

	*bitmap = (struct bitmap){
		.file = file,
		.width = little_endian(file, 18, 4),
		.height = height >> 31 ? UINT32_MAX - height + 1 : height,
		.top_down = height >> 31,
		.bits = bits,
		.pixels_at = little_endian(file, 10, 4),
		.palette_at = FILE_HEADER_SIZE + (size_t)little_endian(file, 14, 4),
	};
	bitmap->row_size = (bitmap->width * bits + 31) / 32 * 4;
	bool plain = packing == BI_RGB || (packing == BI_BITFIELDS && bits == 32 &&
					   little_endian(file, 54, 4) == 0xff0000);
	return plain && (bits == 1 || bits == 4 || bits == 8 || bits == 24 || bits == 32) &&
	       bitmap->width && bitmap->height && bitmap->width <= pixels_max / bitmap->height &&
	       bitmap->pixels_at + bitmap->row_size * bitmap->height <= file.len;
}

static uint32_t colour_at(const struct bitmap *bitmap, size_t x, size_t y)
{
	size_t row = bitmap->top_down ? y : bitmap->height - 1 - y;
	size_t bits = bitmap->bits;
	size_t at = bitmap->pixels_at + row * bitmap->row_size + x * bits / 8;

	if (bits <= 8) {
		size_t byte = big_endian(bitmap->file, at, 1);
		at = bitmap->palette_at +
		     4 * (byte >> (8 - bits - x * bits % 8) & ((1U << bits) - 1));
	}
	return little_endian(bitmap->file, at, 3);
}

static void add_big_endian(struct buf *out, size_t value, int size)
{
	while (size--)
		buf_add_char(out, (char)(value >> 8 * size));
}

/* A zlib stream whose blocks are stored, not compressed. */
static void add_stream(struct buf *out, struct span rest)
{
	uint32_t sum = 1, sum_of_sums = 0;

	for (size_t i = 0; i < rest.len; i++) {
		sum = (sum + (unsigned char)rest.data[i]) % ADLER_BASE;
		sum_of_sums = (sum_of_sums + sum) % ADLER_BASE;
	}
	add_big_endian(out, 0x7801, 2);
	while (rest.len) {
		size_t len = rest.len < BLOCK_MAX ? rest.len : BLOCK_MAX;
		char header[] = { (char)(len == rest.len), (char)len, (char)(len >> 8), (char)~len,
				  (char)(~len >> 8) };

		buf_add(out, (struct span){ header, sizeof(header) });
		buf_add(out, (struct span){ rest.data, len });
		rest = span_from(rest, len);
	}
	add_big_endian(out, sum_of_sums << 16 | sum, 4);
}

static void add_chunk(struct buf *png, const char *type, struct span data)
{
	uint32_t crc = UINT32_MAX;

	add_big_endian(png, data.len, 4);
	size_t start = png->len;
	buf_add_text(png, type);
	buf_add(png, data);
	for (size_t i = start; i < png->len; i++) {
		crc ^= (unsigned char)png->data[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	add_big_endian(png, ~crc, 4);
}

bool image_bmp_to_png(struct span bmp, size_t pixels_max, struct buf *png)
{
	struct buf rows = { 0 }, chunk = { 0 };
	struct bitmap bitmap;

	if (!read_header(bmp, pixels_max, &bitmap))
		return false;
	for (size_t y = 0; y < bitmap.height; y++) {
		buf_add_char(&rows, 0); /* no filter */
		for (size_t x = 0; x < bitmap.width; x++)
			add_big_endian(&rows, colour_at(&bitmap, x, y), 3);
	}
	buf_add_text(png, PNG_SIGNATURE);
	add_big_endian(&chunk, bitmap.width, 4);
	add_big_endian(&chunk, bitmap.height, 4);
	buf_add(&chunk, (struct span){ "\x08\x02\0\0\0", 5 }); /* 8-bit RGB, not interlaced */
	add_chunk(png, "IHDR", buf_span(&chunk));
	buf_clear(&chunk);
	add_stream(&chunk, buf_span(&rows));
	add_chunk(png, "IDAT", buf_span(&chunk));
	add_chunk(png, "IEND", span_of(""));
	buf_release(&chunk);
	buf_release(&rows);
	return true;
}
