#include "request/images.h"

#include <stdlib.h>

#include "base/base64.h"
#include "message/image.h"
#include "wire/emit.h"

/* Anthropic's count, and Gemini's 20 MB less room for the text. Sizes are of base64. */
enum { COUNT_MAX = 100, BYTES_MAX = 16 << 20, SCALED_BYTES_MAX = 5 << 20, HEADER_LEN = 40 };

static bool exceeds(const struct images *images, size_t count, size_t bytes)
{
	return images->count - images->first_sent > count || images->bytes_sent > bytes;
}

static void keep_within(struct images *images, size_t count, size_t bytes)
{
	while (exceeds(images, count, bytes))
		images->bytes_sent -= images->items[images->first_sent++].size;
}

static void count_images(struct images *images, size_t number, struct span message)
{
	struct span content = scan_member(message, "content");

	for (struct span block = NO_SPAN; scan_next_element(content, &block);) {
		size_t size = block.len < SCALED_BYTES_MAX ? block.len : SCALED_BYTES_MAX;

		if (!scan_string_is(scan_member(block, "type"), "image"))
			continue;
		images->items = xgrow(images->items, images->count, sizeof(*images->items));
		images->items[images->count++] = (struct image){ number, size, block };
		images->bytes_sent += size;
		if (exceeds(images, COUNT_MAX, BYTES_MAX))
			keep_within(images, COUNT_MAX * 3 / 4, (size_t)BYTES_MAX / 4 * 3);
	}
}

static bool may_hold_images(struct span text)
{
	return text.len && span_find(text, span_of("\"image\""));
}

bool images_replace(struct images *images, size_t keep, struct span messages)
{
	if (!keep)
		images_release(images);
	while (images->count && images->items[images->count - 1].message >= keep) {
		if (images->first_sent)
			return false;
		images->bytes_sent -= images->items[--images->count].size;
	}
	images->fitted = images->count;
	if (!may_hold_images(messages))
		return true;
	size_t first_sent = images->first_sent, number = keep;
	for (struct span message = NO_SPAN; scan_next_element(messages, &message); number++)
		if (may_hold_images(message) &&
		    !scan_string_is(scan_member(message, "role"), "assistant"))
			count_images(images, number, message);
	return !keep || images->first_sent == first_sent;
}

void images_halve(struct images *images)
{
	size_t sent = images->count - images->first_sent;

	keep_within(images, sent / 2, BYTES_MAX);
}

static bool starts_as_an_image(struct span base64)
{
	struct buf header = { 0 };

	base64.len = base64.len < HEADER_LEN ? base64.len : HEADER_LEN;
	bool known = base64_decode(&header, base64) && image_type(buf_span(&header));
	buf_release(&header);
	return known;
}

static void add_note(struct buf *out, const char *why)
{
	char *note = xformat("(image omitted: %s)", why);

	emit(out, "{'type':'text','text':%s}", note);
	free(note);
}

/* A session may hold what pi, an older release or a hook put there. What is in no format that we
 * know is the provider's to judge. */
static void add_fitted(struct buf *out, struct span block)
{
	struct buf data = { 0 }, why = { 0 };
	json_t *fitted;

	scan_add_string(&data, scan_member(block, "data"));
	if (!starts_as_an_image(buf_span(&data)))
		buf_add(out, block);
	else if ((fitted = image_block_from_base64(buf_span(&data), &why)))
		json_add_new(out, fitted);
	else
		add_note(out, buf_text(&why));
	buf_release(&data);
	buf_release(&why);
}

struct span images_fit(struct images *images, struct span messages, struct buf *copy)
{
	struct span rest = messages;

	if (images->fitted == images->count)
		return messages;
	for (; images->fitted < images->count; images->fitted++) {
		struct span block = images->items[images->fitted].block;
		size_t before = (size_t)(block.data - rest.data);

		buf_add(copy, (struct span){ rest.data, before });
		rest = span_from(rest, before + block.len);
		if (images->fitted < images->first_sent)
			add_note(copy, "the provider would not take it along with the rest");
		else
			add_fitted(copy, block);
	}
	buf_add(copy, rest);
	return buf_span(copy);
}

void images_release(struct images *images)
{
	free(images->items);
	*images = (struct images){ 0 };
}
