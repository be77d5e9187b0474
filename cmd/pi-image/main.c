/* pi-image: makes an image fit for a provider, since one that is refused would fail every later
 * request. A program of its own, so that a decoder's crash or hunger harms no other. */
#include <errno.h>
#include <math.h>
#include <stb_image.h>
#include <stb_image_resize.h>
#include <stb_image_write.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/options.h"
#include "base/output.h"
#include "measure.h"
#include "message/image.h"
#include "proc/record.h"

enum {
	/* The strictest provider takes 5 MiB as base64, and 8,000 pixels a side, but only 2,000
	 * once a request holds many images. */
	USUAL_BYTES = 5 * 1024 * 1024 / 4 * 3,
	USUAL_SIDE = 2000,
	UNSCALED_SIDE_MAX = 8000,
	MEGAPIXELS_MAX = 100,
	MEMORY_MAX = 1024 * 1024 * 1024,
	JPEG_QUALITY = 85,
};

struct options {
	long side, bytes; /* 0 is the usual limit */
	bool json_errors;
};

static const struct option option_table[] = {
	{ "side", 0, OPTION_COUNT, offsetof(struct options, side), "PIXELS",
	  "the longest side (default 2000)" },
	{ "bytes", 0, OPTION_COUNT, offsetof(struct options, bytes), "COUNT",
	  "the largest file (default 3.75 MiB)" },
	{ "json-errors", 0, OPTION_FLAG, offsetof(struct options, json_errors), NULL,
	  "print a refusal as {\"error\":TEXT} on standard output" },
	{ 0 },
};

static void collect(void *out, void *bytes, int count)
{
	buf_add(out, (struct span){ bytes, (size_t)count });
}

/* A camera stores the pixels as they lay, and a note of how to turn them, which a copy would lack.
 * Frees `pixels`, and returns those to use instead. */
static stbi_uc *turn_upright(stbi_uc *pixels, int orientation, int *width, int *height,
			     size_t depth)
{
	if (orientation < 2 || orientation > 8)
		return pixels;
	size_t w = (size_t)*width, h = (size_t)*height;
	bool transposes = orientation >= 5, flips_x = strchr("2378", '0' + orientation),
	     flips_y = strchr("3467", '0' + orientation);
	stbi_uc *turned = xcalloc(w * h, depth);

	for (size_t i = 0; i < w * h; i++) {
		size_t x = flips_x ? w - 1 - i % w : i % w, y = flips_y ? h - 1 - i / w : i / w;

		memcpy(turned + depth * (transposes ? x * h + y : y * w + x), pixels + depth * i,
		       depth);
	}
	*width = (int)(transposes ? h : w);
	*height = (int)(transposes ? w : h);
	free(pixels);
	return turned;
}

/* Fills *out with ever smaller copies until one has few enough bytes. */
static bool scale(struct span file, double ratio, size_t bytes_max, struct buf *out)
{
	int width, height, channels;

	if (!ADDRESS_SANITIZED)
		setrlimit(RLIMIT_AS, &(struct rlimit){ MEMORY_MAX, MEMORY_MAX });
	stbi_uc *pixels = stbi_load_from_memory((const stbi_uc *)file.data, (int)file.len, &width,
						&height, &channels, 0);
	if (!pixels)
		return false;
	bool as_jpeg = !strcmp(image_type(file), "image/jpeg"), has_alpha = channels % 2 == 0;
	int orientation = as_jpeg ? measure_orientation(file) : 1;
	bool made;
	do {
		int w = (int)fmax(1, round(width * ratio)), h = (int)fmax(1, round(height * ratio));
		stbi_uc *copy = xcalloc((size_t)w * (size_t)h, (size_t)channels);

		buf_clear(out);
		made = stbir_resize_uint8_srgb(pixels, width, height, 0, copy, w, h, 0, channels,
					       has_alpha ? channels - 1 : -1, 0);
		copy = turn_upright(copy, orientation, &w, &h, (size_t)channels);
		made = made &&
		       (as_jpeg ? stbi_write_jpg_to_func(collect, out, w, h, channels, copy,
							 JPEG_QUALITY)
				: stbi_write_png_to_func(collect, out, w, h, channels, copy, 0)) &&
		       (out->len <= bytes_max || w * h > 1);
		free(copy);
		if (as_jpeg || has_alpha)
			ratio *= 0.9 * sqrt((double)bytes_max / (double)out->len);
		as_jpeg = !has_alpha;
	} while (made && out->len > bytes_max);
	stbi_image_free(pixels);
	return made;
}

#define refuse(error, ...) (buf_printf(error, __VA_ARGS__), NO_SPAN)

/* The file itself if it will do, or else what was made of it in *scaled. NO_SPAN if it is refused.
 */
static struct span fit(struct span file, struct options options, struct buf *scaled,
		       struct buf *error)
{
	const char *type = image_type(file);
	size_t bytes_max = options.bytes ? (size_t)options.bytes : USUAL_BYTES;
	bool is_bmp = type && !strcmp(type, "image/bmp");
	struct size size;

	if (!type)
		return refuse(error, "it is not a PNG, JPEG, GIF, WebP or BMP image");
	if (!measure(file, &size))
		return refuse(error, "the image (%s) is damaged or cut short%s", type,
			      is_bmp ? ", or compressed; convert it to PNG" : "");
	if ((double)size.width * size.height > MEGAPIXELS_MAX * 1e6)
		return refuse(error,
			      "the image claims %dx%d pixels, over %d million; scale it down",
			      size.width, size.height, MEGAPIXELS_MAX);
	double side = fmax(size.width, size.height);
	double ratio = fmin(1, (double)(options.side ? options.side : USUAL_SIDE) / side);
	bool can_be_sent = file.len <= bytes_max && !is_bmp;

	if (can_be_sent && ratio == 1)
		return file;
	if (scale(file, ratio, bytes_max, scaled))
		return buf_span(scaled);
	if (can_be_sent && !options.side && side <= UNSCALED_SIDE_MAX)
		return file;
	return refuse(error,
		      "the image (%s, %dx%d, %zu bytes) cannot be made to fit; scale it down, or "
		      "convert it "
		      "to PNG",
		      type, size.width, size.height, file.len);
}

int main(int argc, char **argv)
{
	program_start("pi-image", argv[0]);

	struct options options = { 0 };
	const struct option_set sets[] = { { .options = option_table, .values = &options }, { 0 } };
	const struct command_line line = {
		.usage = "[options] <IMAGE >COPY",
		.summary = "Check an image, and scale it down to what providers take.",
		.sets = sets,
	};
	struct buf file = { 0 }, scaled = { 0 }, error = { 0 };

	if (options_parse(&line, argc, argv).count || isatty(STDIN_FILENO) || isatty(STDOUT_FILENO))
		die(EXIT_USAGE, "it is a filter: pi-image <IMAGE >COPY");
	if (file_read_all(STDIN_FILENO, &file, FILE_SIZE_MAX) < 0)
		die(EXIT_ERROR, "cannot read the image: %s", strerror(errno));
	struct span image = fit(buf_span(&file), options, &scaled, &error);
	if (!image.data && options.json_errors)
		record_print_new(json_pack("{s:s}", "error", error.data));
	else if (!image.data)
		complain("%s", error.data);
	else if (file_write_all(STDOUT_FILENO, image) < 0)
		output_failed(errno);
	buf_release(&error);
	buf_release(&file);
	buf_release(&scaled);
	return image.data ? EXIT_OK : EXIT_ERROR;
}
