/* Any records, drawn after each one: nothing in them may become an escape sequence. */
#include <stdlib.h>

#include "base/clock.h"
#include "dispatch.h"
#include "extract.h"
#include "proc/record.h"
#include "term/footer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require_no_escape(const struct buf *text)
{
	if (memchr(buf_text(text), '\033', text->len))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct terminal_size terminal = { 1 + (int)(size % 50), 5 };
	struct dispatch dispatch = { .view = { .page.columns = size % 3 ? terminal.columns : 0,
					       .has_footer = size % 3 } };
	struct record_reader reader = { .ended = true };
	struct extract answer = { .role = "assistant", .back = 1, .kept = json_array() };
	struct buf out = { 0 };
	struct footer footer = { 0 };
	struct page draft = { 0 };
	enum record_status status;
	struct span record;

	buf_add(&reader.input, (struct span){ (const char *)data, size });
	while ((status = record_next(&reader, &record)) != RECORD_END) {
		if (status != RECORD_READY)
			continue;
		dispatch_record(&dispatch, record);
		extract_take(&answer, record);
		view_footer(&dispatch.view, &draft, clock_monotonic_ms());
		require_no_escape(&draft.text);
		footer_draw(&footer, terminal, span_of(""), buf_span(&draft.text), 0, &out);
	}
	dispatch_close(&dispatch);
	extract_end_input(&answer);
	extract_print(&answer, true, &dispatch.view.page);
	require_no_escape(&dispatch.view.page.text);

	dispatch_release(&dispatch);
	record_reader_release(&reader);
	footer_release(&footer);
	buf_release(&draft.text);
	json_decref(answer.kept);
	buf_release(&out);
	return 0;
}
