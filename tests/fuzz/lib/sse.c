/* A stream gives the same events whole and in pieces. The first byte is the size of a piece. */
#include <stdint.h>
#include <stdlib.h>

#include "net/sse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void take_events(struct sse *sse, struct buf *log)
{
	for (struct sse_event event; sse_next(sse, &event);) {
		buf_printf(log, "%zu %zu:", event.name.len, event.data.len);
		buf_add(log, event.name);
		buf_add(log, event.data);
	}
}

/* Each piece is a copy, so that a span which outlives it is caught. */
static void parse(struct span rest, size_t piece_size, struct buf *log)
{
	struct sse sse = { 0 };

	while (rest.len) {
		size_t len = rest.len < piece_size ? rest.len : piece_size;
		char *piece = span_copy((struct span){ rest.data, len });

		sse_feed(&sse, (struct span){ piece, len });
		take_events(&sse, log);
		free(piece);
		rest = span_from(rest, len);
	}
	sse_end(&sse);
	take_events(&sse, log);
	buf_add(log, buf_span(&sse.id));
	buf_add(log, buf_span(&sse.stray));
	sse_release(&sse);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct buf whole = { 0 }, pieces = { 0 };

	if (!size)
		return 0;
	struct span stream = { (const char *)data + 1, size - 1 };
	parse(stream, size, &whole);
	parse(stream, 1 + data[0] % 16U, &pieces);
	if (!span_equal(buf_span(&whole), buf_span(&pieces)))
		abort();
	buf_release(&whole);
	buf_release(&pieces);
	return 0;
}
