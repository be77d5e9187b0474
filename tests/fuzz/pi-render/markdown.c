/* Any text gives the same rows whole as a character at a time, and no escape of its own. */
#include <stdlib.h>

#include "html.h"
#include "markdown.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	struct span text = { (const char *)data + 1, size - 1 };
	struct page whole = { .columns = 1 + data[0] / 2, .color = data[0] % 2 };
	struct page cut = whole;
	struct page draft = { 0 };
	struct markdown markdown = { 0 };

	html_add_markdown(&draft.text, text);
	if (strstr(buf_text(&draft.text), "<a") || strstr(buf_text(&draft.text), "<img"))
		abort();
	markdown_add(&markdown, &whole, text);
	markdown_end(&markdown, &whole);
	while (text.len) {
		const char *start = text.data;

		glyph_next(&text);
		markdown_add(&markdown, &cut, (struct span){ start, (size_t)(text.data - start) });
	}
	page_fork(&draft, &cut);
	markdown_preview(&markdown, &draft);
	markdown_end(&markdown, &cut);
	if (!span_equal(buf_span(&whole.text), buf_span(&cut.text)) ||
	    (!whole.color && strchr(buf_text(&whole.text), '\033')))
		abort();
	buf_release(&whole.text);
	buf_release(&cut.text);
	buf_release(&draft.text);
	return 0;
}
