#include "message/image.h"

#include "base/base64.h"
#include "proc/toolkit_command.h"

const char *image_type(struct span start)
{
	if (span_starts_with(start, "\x89PNG\r\n\x1a\n"))
		return "image/png";
	if (span_starts_with(start, "\xff\xd8\xff"))
		return "image/jpeg";
	if (span_starts_with(start, "GIF87a") || span_starts_with(start, "GIF89a"))
		return "image/gif";
	if (start.len > 8 && span_starts_with(span_from(start, 8), "WEBPVP8"))
		return "image/webp";
	/* Text may start with "BM" too, so the number of colour planes must be right as well. */
	if (span_starts_with(start, "BM") && start.len > 28 && !memcmp(start.data + 26, "\1", 2))
		return "image/bmp";
	return NULL;
}

json_t *image_block(struct span file, struct buf *error)
{
	const struct list command = { (const char *[]){ "pi-image", "--json-errors", NULL }, 2 };
	struct buf output = { 0 }, data = { 0 }, failure = { 0 };
	json_t *block = NULL;

	if (!image_type(file)) {
		buf_add_text(error, "it is not a PNG, JPEG, GIF or WebP image");
	} else if (toolkit_command_run(&command, NULL, file, &output, &failure) == EXIT_OK) {
		base64_encode(&data, buf_span(&output));
		block = json_pack("{s:s, s:s, s:s}", "type", "image", "data", data.data, "mimeType",
				  image_type(buf_span(&output)));
	} else {
		json_t *refusal = json_parse(buf_span(&output), NULL);

		buf_add_text(error, json_get_string(refusal, "error", buf_text(&failure)));
		json_decref(refusal);
	}
	buf_release(&output);
	buf_release(&data);
	buf_release(&failure);
	return block;
}

json_t *image_block_from_base64(struct span base64, struct buf *error)
{
	struct buf file = { 0 };
	json_t *block =
		image_block(base64_decode(&file, base64) ? buf_span(&file) : NO_SPAN, error);

	buf_release(&file);
	return block;
}
