/* Header lines. */
#include <ctype.h>

#include "net/http.h"

bool http_split_header(struct span line, struct span *name, struct span *value)
{
	const char *colon = memchr(line.data, ':', line.len);

	if (!colon)
		return false;
	*name = (struct span){ line.data, (size_t)(colon - line.data) };
	*value = span_trim(span_from(line, name->len + 1));
	return true;
}

struct span http_header(const struct http_transfer *transfer, const char *name)
{
	struct span rest = buf_span(&transfer->head);
	struct span line, found, value;

	while (span_next_line(&rest, &line))
		if (http_split_header(line, &found, &value) && found.len == strlen(name) &&
		    !strncasecmp(found.data, name, found.len))
			return value;
	return NO_SPAN;
}

bool http_header_is_valid(const char *line)
{
	const char *at = line;

	while (*at && (isalnum((unsigned char)*at) || strchr("!#$%&'*+-.^_`|~", *at)))
		at++;
	if (at == line || *at != ':')
		return false;
	while (*at == '\t' || !iscntrl((unsigned char)*at))
		at++;
	return !*at;
}
