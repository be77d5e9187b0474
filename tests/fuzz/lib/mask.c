/* No whole secret is left in masked text, however updates split that text. */
#include <stdlib.h>

#include "pi/mask.h"
#include "pi/secrets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *const secrets[] = { "9fQ2mZx81LkP", "sk-ant-api03-Zx81Zx81Zx81Zx81Zx81", NULL };

static void require_masked(struct buf *text)
{
	for (const char *const *secret = secrets; *secret; secret++)
		if (span_find(buf_span(text), span_of(*secret)))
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
	struct span input = { (const char *)data, size };
	struct buf text = { 0 };

	for (const char *const *secret = secrets; *secret; secret++)
		secrets_add(*secret);
	secrets_add_variable("PGPASSWORD", "hunter2");
	buf_add(&text, input);
	mask_text(&text);
	require_masked(&text);
	mask_in_updates(input, &text);
	require_masked(&text);
	return 0;
}
