/* The input is taken as keys, and then as a paste. Keys must use up their bytes. A paste must put
 * no sign in the line that would attach a file or start a command, and must be sent as it was. */
#include <assert.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "keys.h"
#include "paste.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_keys(struct span bytes)
{
	struct buf plain = { 0 };

	for (size_t len; (len = keys_measure(bytes, true)); bytes = span_from(bytes, len)) {
		assert(len <= bytes.len);
		if (!memchr(bytes.data, 0, len))
			keys_add_plain(&plain, (struct span){ bytes.data, len });
	}
	buf_release(&plain);
}

static void check_paste(struct span text)
{
	struct buf line = { 0 }, edited = { 0 }, shown = { 0 };
	/* A path that starts a word would have the chat look at whatever file that names. */
	bool may_be_path = memchr(text.data, '/', text.len) || memchr(text.data, '~', text.len);
	/* Line endings are changed on purpose, and so are NUL and the stand-ins themselves. */
	bool is_kept = !memchr(text.data, '\r', text.len) && !memchr(text.data, 0, text.len) &&
		       !memchr(text.data, 0xf4, text.len) && !utf8_first_bad_line(text);

	buf_add_text(&line, may_be_path ? "x" : "");
	paste_take(&line, text);
	assert(!strchr(buf_text(&line), '@') && !strspn(buf_text(&line), "!/"));
	paste_show(&shown, buf_span(&line));
	char *sent = paste_reveal(buf_span(&line));
	assert(!is_kept || span_is(text, sent + may_be_path));
	paste_add_edited(&edited, span_of(sent), buf_span(&line));
	assert(!is_kept || (!strchr(buf_text(&edited), '@') && !strspn(buf_text(&edited), "!/")));
	free(sent);
	buf_release(&line);
	buf_release(&edited);
	buf_release(&shown);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = { (const char *)data, size };

	check_keys(input);
	check_paste(input);
	return 0;
}
