#include "message/image.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/list.h"
#include "base/platform.h"
#include "proc/process.h"

#define COMPLAINT "pi-image: "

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

/* Appends the image to *said, or else a complaint. pi-image reads all before it writes. */
static bool run_pi_image(struct span file, struct buf *said)
{
	char *path = program_toolkit_path("pi-image");
	int in[2] = { -1, -1 }, out[2] = { -1, -1 }, status = 0;
	pid_t pid = -1;

	if (platform_pipe(in) == 0 && platform_pipe(out) == 0)
		pid = spawn(
			&(struct spawn){ .argv = WORDS(path), .fds = { in[0], out[1], out[1] } });
	file_close(&in[0]);
	file_close(&out[1]);
	if (pid < 0)
		buf_printf(said, COMPLAINT "cannot start %s: %s", path, strerror(errno));
	else
		file_write_all(in[1], file);
	file_close(&in[1]);
	file_read_all(out[0], said, FILE_SIZE_MAX);
	file_close(&out[0]);
	while (pid > 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR)
		;
	free(path);
	return !status && image_type(buf_span(said));
}

json_t *image_block(struct span file, struct buf *error)
{
	struct buf said = { 0 }, data = { 0 };
	json_t *block = NULL;

	if (!image_type(file)) {
		buf_add_text(error, "it is not a PNG, JPEG, GIF or WebP image");
	} else if (run_pi_image(file, &said)) {
		base64_encode(&data, buf_span(&said));
		block = json_pack("{s:s, s:s, s:s}", "type", "image", "data", data.data, "mimeType",
				  image_type(buf_span(&said)));
	} else if (span_starts_with(buf_span(&said), COMPLAINT)) {
		buf_add(error, span_trim(span_from(buf_span(&said), strlen(COMPLAINT))));
	} else {
		buf_add_text(error, "pi-image crashed on it; convert it to PNG");
	}
	buf_release(&said);
	buf_release(&data);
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
