#include "wire/emit.h"

#include <inttypes.h>

#include "json/json.h"

static const char *add_literal(struct buf *out, const char *pattern)
{
	size_t len = strcspn(pattern, "%");
	char *to = buf_reserve(out, len);

	for (size_t i = 0; i < len; i++)
		to[i] = pattern[i] == '\'' ? '"' : pattern[i];
	buf_set_len(out, out->len + len);
	return pattern + len;
}

void emit(struct buf *out, const char *pattern, ...)
{
	va_list args;

	if (*pattern == ',' && (!out->len || strchr("[{", out->data[out->len - 1])))
		pattern++;
	va_start(args, pattern);
	for (const char *at = add_literal(out, pattern); *at; at = add_literal(out, at + 2)) {
		if (at[1] == 'j')
			buf_add(out, va_arg(args, struct span));
		else if (at[1] == 'c')
			buf_add(out, string_content(va_arg(args, struct span)));
		else if (at[1] == 'q')
			json_add_string(out, va_arg(args, struct span));
		else if (at[1] == 's')
			json_add_string(out, span_of(va_arg(args, const char *)));
		else if (at[1] == 'f')
			json_add_new(out, json_real(va_arg(args, double)));
		else
			buf_printf(out, "%" PRId64, va_arg(args, int64_t));
	}
	va_end(args);
}

void add_unescaped(struct buf *out, struct span escaped)
{
	struct buf quoted = { 0 };

	emit(&quoted, "'%j'", escaped);
	scan_add_string(out, buf_span(&quoted));
	buf_release(&quoted);
}
