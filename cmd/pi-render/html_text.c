#include "html.h"

#include "base/utf8.h"
#include "markup.h"
#include "page.h"

struct writer {
	struct markup markup; /* first, so that a callback can find the rest */
	struct buf *out;
};

void html_add_text(struct buf *out, struct span text)
{
	for (struct glyph glyph = { 0 }; text.len;) {
		if (text.data[0] == '\r') {
			text = span_from(text, 1);
			continue;
		}
		glyph = glyph_after(glyph.codepoint, &text);
		if (glyph.codepoint < 0x80 && strchr("<>&\"", (int)glyph.codepoint))
			buf_printf(out, "&#%u;", glyph.codepoint);
		else
			utf8_add_codepoint(out, glyph.codepoint);
	}
}

static void on_text(struct markup *markup, struct span text)
{
	html_add_text(((struct writer *)markup)->out, text);
}

static void on_style(struct markup *markup, unsigned style, bool opens)
{
	const char *tag = style == BOLD     ? "strong"
			  : style == ITALIC ? "em"
			  : style == CYAN   ? "code"
			  : style == STRUCK ? "del"
			  : style == DIM    ? "small"
					    : "u";

	buf_printf(((struct writer *)markup)->out, "<%s%s>", opens ? "" : "/", tag);
}

static void on_block(struct markup *markup, MD_BLOCKTYPE type, const void *detail, bool opens)
{
	static const char *const tags[] = {
		[MD_BLOCK_DOC] = "div",     [MD_BLOCK_QUOTE] = "blockquote",
		[MD_BLOCK_UL] = "ul",       [MD_BLOCK_OL] = "ol",
		[MD_BLOCK_LI] = "li",       [MD_BLOCK_HR] = "hr",
		[MD_BLOCK_H] = "h",         [MD_BLOCK_CODE] = "pre",
		[MD_BLOCK_HTML] = "pre",    [MD_BLOCK_P] = "p",
		[MD_BLOCK_TABLE] = "table", [MD_BLOCK_THEAD] = "thead",
		[MD_BLOCK_TBODY] = "tbody", [MD_BLOCK_TR] = "tr",
		[MD_BLOCK_TH] = "th",       [MD_BLOCK_TD] = "td",
	};
	static const char *const alignments[] = { "left", "left", "center", "right" };
	struct buf *out = ((struct writer *)markup)->out;

	if (type == MD_BLOCK_HR && !opens)
		return;
	buf_printf(out, "<%s%s", opens ? "" : "/", tags[type]);
	if (type == MD_BLOCK_H) {
		unsigned level = ((const MD_BLOCK_H_DETAIL *)detail)->level;
		buf_printf(out, "%u", level < 6 ? level + 1 : 6); /* the title is the one h1 */
	} else if (opens && type == MD_BLOCK_OL) {
		buf_printf(out, " start=%u", ((const MD_BLOCK_OL_DETAIL *)detail)->start);
	} else if (opens && (type == MD_BLOCK_TH || type == MD_BLOCK_TD)) {
		buf_printf(out, " class=%s",
			   alignments[((const MD_BLOCK_TD_DETAIL *)detail)->align]);
	}
	buf_add_char(out, '>');
}

void html_add_markdown(struct buf *out, struct span text)
{
	struct writer writer = { { .block = on_block, .style = on_style, .text = on_text }, out };
	size_t start = out->len;

	if (!markup_parse(&writer.markup, text)) {
		buf_set_len(out, start);
		buf_add_text(out, "<pre>\n");
		html_add_text(out, text);
		buf_add_text(out, "</pre>");
	}
	buf_add_char(out, '\n');
}
