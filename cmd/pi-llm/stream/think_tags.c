#include "stream/think_tags.h"

enum { BLANKS_MAX = 256 };

static const struct {
	const char *opening, *closing;
} pairs[] = { { "<think>", "</think>" },
	      { "<thinking>", "</thinking>" },
	      { "<thought>", "</thought>" } };

static size_t blanks_len(const struct buf *text)
{
	return strspn(buf_text(text), " \t\r\n");
}

static bool could_become(struct span text, const char *tag)
{
	return text.len < strlen(tag) && !memcmp(text.data, tag, text.len);
}

static void find_opening(struct think_tags *tags)
{
	size_t blanks = blanks_len(&tags->held);
	struct span start = span_from(buf_span(&tags->held), blanks);

	for (size_t i = 0; blanks <= BLANKS_MAX && i < COUNT_OF(pairs); i++) {
		if (could_become(start, pairs[i].opening))
			return;
		if (span_starts_with(start, pairs[i].opening)) {
			buf_drop_front(&tags->held, blanks + strlen(pairs[i].opening));
			tags->closing = pairs[i].closing;
			break;
		}
	}
	tags->place = tags->closing ? TAGS_OPEN : TAGS_PAST;
}

static void find_closing(struct think_tags *tags, struct buf *thought)
{
	struct span held = buf_span(&tags->held);
	size_t tag_len = strlen(tags->closing), len = held.len > tag_len ? held.len - tag_len : 0;
	const char *tag = span_find(held, span_of(tags->closing));

	while (!could_become(span_from(held, len), tags->closing))
		len++;
	if (tag) {
		len = (size_t)(tag - held.data);
		tags->place = TAGS_CLOSED;
	}
	buf_add(thought, (struct span){ held.data, len });
	buf_drop_front(&tags->held, tag ? len + tag_len : len);
}

void think_tags_part(struct think_tags *tags, struct span text, bool is_last, struct buf *thought,
		     struct buf *answer)
{
	buf_add(&tags->held, text);
	if (tags->place == TAGS_AHEAD)
		find_opening(tags);
	if (tags->place == TAGS_OPEN)
		find_closing(tags, thought);
	if (tags->place == TAGS_CLOSED)
		buf_drop_front(&tags->held, blanks_len(&tags->held));
	if (is_last || tags->place == TAGS_PAST || (tags->place == TAGS_CLOSED && tags->held.len)) {
		buf_add(tags->place == TAGS_OPEN ? thought : answer, buf_span(&tags->held));
		buf_release(&tags->held);
		tags->place = TAGS_PAST;
	}
}
