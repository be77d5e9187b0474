/* The input is a command's output. Unless it moves the cursor, each letter must still be in the
 * text or among the folded frames. */
#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

#include "output/screen.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t count_letters(struct span text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += isalpha((unsigned char)text.data[i]) != 0;
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct span output = { (const char *)data, size };
	bool moves_cursor = memchr(data, '\033', size) || memchr(data, '\b', size);
	struct screen screen = { 0 };

	screen_write(&screen, (struct span){ output.data, size / 2 });
	screen_write(&screen, span_from(output, size / 2));
	screen_end(&screen);
	size_t kept =
		count_letters(buf_span(&screen.text)) + count_letters(buf_span(&screen.folded));

	if (!moves_cursor && kept != count_letters(output))
		abort();
	buf_release(&screen.text);
	buf_release(&screen.folded);
	return 0;
}
