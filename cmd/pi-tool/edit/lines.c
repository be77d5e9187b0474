#include "edit/lines.h"

size_t lines_count_newlines(struct span text)
{
	const char *end = text.data + text.len;
	size_t count = 0;

	for (const char *at = text.data; (at = memchr(at, '\n', (size_t)(end - at))); at++)
		count++;
	return count;
}

size_t lines_count(struct span text)
{
	return lines_count_newlines(text) + !lines_at_start(text, text.len);
}

bool lines_at_start(struct span text, size_t at)
{
	return at == 0 || text.data[at - 1] == '\n';
}

size_t lines_back(struct span text, size_t at, size_t count)
{
	while (at && (text.data[at - 1] != '\n' || count--))
		at--;
	return at;
}

size_t lines_forward(struct span text, size_t at, size_t count)
{
	for (; count && at < text.len; count--) {
		const char *newline = memchr(text.data + at, '\n', text.len - at);
		at = newline ? (size_t)(newline - text.data) + 1 : text.len;
	}
	return at;
}
