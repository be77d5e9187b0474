/* The records are the same whether the input comes whole or a byte at a time, and all are valid. */
#include <stdlib.h>

#include "proc/record.h"
#include "json/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_in_steps(struct span input, size_t step, struct buf *seen)
{
	struct record_reader reader = { 0 };
	struct span record;

	for (enum record_status status; (status = record_next(&reader, &record)) != RECORD_END;) {
		if (status == RECORD_WAIT) {
			size_t len = step < input.len ? step : input.len;
			buf_add(&reader.input, (struct span){ input.data, len });
			input = span_from(input, len);
			reader.ended = !len;
		} else if (status == RECORD_BAD) {
			buf_add_text(seen, reader.error);
		} else if (scan_type(record) == '{' && scan_is_valid(record) &&
			   !memchr(record.data, '\n', record.len)) {
			buf_add(seen, record);
		} else {
			abort();
		}
	}
	record_reader_release(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span input = { (const char *)data, size };
	struct buf whole = { 0 }, dribbled = { 0 };

	read_in_steps(input, size, &whole);
	read_in_steps(input, 1, &dribbled);
	if (!span_equal(buf_span(&whole), buf_span(&dribbled)))
		abort();
	buf_release(&whole);
	buf_release(&dribbled);
	return 0;
}
