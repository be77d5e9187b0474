#include "wire/content.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"

enum { TYPE, TEXT, THINKING, DATA, MIME_TYPE, ID, NAME, ARGUMENTS, REDACTED, SIGNATURES };

static const char *const block_members[] = {
	"type", "text",      "thinking", "data",          "mimeType",          "id",
	"name", "arguments", "redacted", "textSignature", "thinkingSignature", "thoughtSignature",
};

/* What Unicode counts as white space, and control characters. */
static bool is_blank(uint32_t codepoint)
{
	static const uint32_t others[] = { 0x85,   0xa0,   0x1680, 0x2028,
					   0x2029, 0x202f, 0x205f, 0x3000 };

	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (codepoint == others[i])
			return true;
	return codepoint <= ' ' || (codepoint >= 0x2000 && codepoint <= 0x200a);
}

bool string_is_blank(struct span value)
{
	for (struct span rest = string_content(value); rest.len;) {
		uint32_t codepoint;
		size_t len = 2;

		if (rest.data[0] != '\\')
			len = utf8_decode(rest, &codepoint);
		else if (rest.data[1] == 'u')
			len = scan_unicode_escape(rest, &codepoint);
		else
			codepoint = strchr("bfnrt", rest.data[1]) ? ' ' : '\\';
		if (!len || !is_blank(codepoint))
			return false;
		rest = span_from(rest, len);
	}
	return true;
}

void content_add(struct content *parts, const struct part *part)
{
	parts->items = xgrow(parts->items, parts->count, sizeof(*parts->items));
	parts->items[parts->count++] = *part;
}

void content_add_text(struct content *parts, const char *text)
{
	content_add(parts, &(struct part){ .kind = PART_TEXT, .text = span_of(text) });
}

static bool is_sendable_image(struct span mime_type, struct span data)
{
	static const char *const types[] = { "image/png", "image/jpeg", "image/gif", "image/webp" };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (scan_string_is(mime_type, types[i]))
			return string_is_set(data);
	return false;
}

static void read_image(struct content *parts, const struct span *block, bool wanted)
{
	struct part part = { .kind = PART_TEXT,
			     .mime_type = block[MIME_TYPE],
			     .data = block[DATA] };

	if (!wanted)
		part.text = span_of("\"(image omitted: this model takes no images)\"");
	else if (!is_sendable_image(part.mime_type, part.data))
		part.text = span_of("\"(image omitted: not PNG, JPEG, GIF or WebP)\"");
	else
		part.kind = PART_IMAGE;
	content_add(parts, &part);
}

/* Gemini wants no digit or dash first. A long name keeps its end, where tools differ. */
void tool_name_fit(char fitted[TOOL_NAME_MAX + 1], struct span name)
{
	size_t len = 0;

	if (name.len > TOOL_NAME_MAX)
		name = span_from(name, name.len - TOOL_NAME_MAX + 1);
	if (!name.len || isdigit((unsigned char)name.data[0]) || name.data[0] == '-')
		fitted[len++] = '_';
	for (size_t i = 0; i < name.len && len < TOOL_NAME_MAX; i++)
		fitted[len++] = isalnum((unsigned char)name.data[i]) || name.data[i] == '-'
					? name.data[i]
					: '_';
	fitted[len] = '\0';
}

/* A model may have called a tool by any name, but providers check the names in history. */
static void read_call(struct part *part, const struct span *block)
{
	part->kind = PART_CALL;
	part->id = block[ID];
	part->arguments = scan_type(block[ARGUMENTS]) == '{' ? block[ARGUMENTS] : span_of("{}");
	tool_name_fit(part->name, string_content(block[NAME]));
}

static void read_block(struct content *parts, struct span text, unsigned wanted)
{
	struct span block[COUNT_OF(block_members)];
	struct part part = { .kind = PART_TEXT, .text = span_of("\"\"") };

	scan_members(text, COUNT_OF(block_members), block_members, block);
	for (size_t i = SIGNATURES; i < COUNT_OF(block); i++)
		if (wanted & READ_THINKING && string_is_set(block[i]))
			part.signature = block[i];

	if (scan_string_is(block[TYPE], "image")) {
		read_image(parts, block, wanted & READ_IMAGES);
		return;
	}
	if (scan_string_is(block[TYPE], "text")) {
		part.text = string_is_set(block[TEXT]) ? block[TEXT] : part.text;
	} else if (scan_string_is(block[TYPE], "thinking") && wanted & READ_THINKING) {
		part.kind = PART_THINKING;
		part.text = string_is_set(block[THINKING]) ? block[THINKING] : part.text;
		part.redacted = scan_type(block[REDACTED]) == 't';
	} else if (scan_string_is(block[TYPE], "toolCall") && wanted & READ_CALLS &&
		   string_is_set(block[NAME])) {
		read_call(&part, block);
	} else {
		return;
	}
	if (part.kind == PART_CALL || part.signature.data ||
	    (!part.redacted && !string_is_blank(part.text)))
		content_add(parts, &part);
}

void content_read(struct content *parts, struct span content, unsigned wanted)
{
	if (!string_is_blank(content))
		content_add(parts, &(struct part){ .kind = PART_TEXT, .text = content });
	for (struct span block = NO_SPAN; scan_next_element(content, &block);)
		read_block(parts, block, wanted);
}

size_t content_count(const struct content *parts, enum part_kind kind)
{
	size_t count = 0;

	FOR_EACH_PART (part, parts)
		count += part->kind == kind;
	return count;
}

bool content_has_text(const struct content *parts, enum part_kind kind)
{
	FOR_EACH_PART (part, parts)
		if (part->kind == kind && !string_is_blank(part->text))
			return true;
	return false;
}

void content_join(struct buf *out, const struct content *parts, enum part_kind kind,
		  const char *separator)
{
	const char *before = "";

	buf_add_char(out, '"');
	FOR_EACH_PART (part, parts) {
		if (part->kind != kind || string_is_blank(part->text))
			continue;
		buf_add_text(out, before);
		buf_add(out, string_content(part->text));
		before = separator;
	}
	buf_add_char(out, '"');
}

void content_release(struct content *parts)
{
	free(parts->items);
	*parts = (struct content){ 0 };
}
