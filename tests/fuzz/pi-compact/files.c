/* Whatever an earlier summary says, the text without its lists is a part of that summary. */
#include <stdlib.h>

#include "files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span earlier = { (const char *)data, size };
	struct buf summary = { 0 };
	struct files files;
	struct span text = files_open(&files, earlier);

	if (text.len && (text.data < earlier.data || text.data + text.len > earlier.data + size))
		abort();
	buf_add(&summary, text);
	files_add_lists(&files, &summary);
	files_release(&files);
	buf_release(&summary);
	return 0;
}
