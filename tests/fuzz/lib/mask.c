/* The input is text in which each ~ stands for a secret. Masking leaves no more than the first
 * three characters of that secret, however updates split the text. */
#include <stdlib.h>

#include "pi/mask.h"
#include "pi/secrets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const secrets[] = { "9fQ~2mZx81Lk9f", "sk-~ant-api03-Zx81Zx81Zx81Zx81Zx81" };

static void require_masked(struct buf *text)
{
	if (memchr(buf_text(text), '~', text->len))
		abort();
	buf_release(text);
}

/* The first byte is the size of an update. */
static void mask_in_updates(struct span rest, struct buf *shown)
{
	size_t size = rest.len ? (unsigned char)*rest.data + 1U : 0;
	struct buf begun = { 0 };

	while (rest.len) {
		size_t len = rest.len < size ? rest.len : size;
		json_t *update =
			json_pack("{s:o}", "content", json_stringn_nocheck(rest.data, len));

		mask_update(update, &begun);
		buf_add(shown, json_span(json_object_get(update, "content")));
		json_decref(update);
		rest = span_from(rest, len);
	}
	buf_release(&begun);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf input = { 0 }, text = { 0 };

	secrets_add(secrets[0]);
	secrets_add(secrets[1]);
	secrets_add_variable("PGPASSWORD", "hunter2");
	for (size_t i = 0; i < size; i++)
		buf_add(&input, data[i] == '~' ? span_of(secrets[i % 2])
					       : (struct span){ (const char *)data + i, 1 });
	buf_add(&text, buf_span(&input));
	mask_text(&text);
	require_masked(&text);
	mask_in_updates(buf_span(&input), &text);
	require_masked(&text);
	buf_release(&input);
	return 0;
}
