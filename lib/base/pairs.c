#include "base/pairs.h"

#include <stdlib.h>

void pairs_add(struct buf *pairs, const char *key, struct span value)
{
	buf_printf(pairs, "%s%c%zu%c", key, '\0', value.len, '\0');
	buf_add(pairs, value);
}

bool pairs_next(struct span *rest, const char **key, struct span *value)
{
	const char *end = rest->len ? rest->data + rest->len : NULL;
	const char *key_end = rest->len ? memchr(rest->data, '\0', rest->len) : NULL;
	const char *length_end =
		key_end ? memchr(key_end + 1, '\0', (size_t)(end - key_end - 1)) : NULL;

	if (!length_end)
		return false;
	*key = rest->data;
	*value = (struct span){ length_end + 1, strtoul(key_end + 1, NULL, 10) };
	if (value->len > (size_t)(end - value->data))
		return false;
	*rest = span_from(*rest, (size_t)(value->data - rest->data) + value->len);
	return true;
}

struct span pairs_get(struct span pairs, const char *key)
{
	struct span value;

	for (const char *each; pairs_next(&pairs, &each, &value);)
		if (!strcmp(each, key))
			return value;
	return NO_SPAN;
}
