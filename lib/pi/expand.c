#include "pi/expand.h"

#include <ctype.h>
#include <stdlib.h>

static void add_variable(struct buf *out, struct span reference, struct buf *error)
{
	char *name = span_copy(span_from(reference, span_starts_with(reference, "env:") ? 4 : 0));
	char *fallback = strstr(name, ":-");

	if (fallback)
		*fallback = '\0';
	const char *value = getenv(name);
	if (fallback && (!value || !*value))
		expand(out, fallback + 2, EXPAND_BRACED, error);
	else if (value)
		buf_add_text(out, value);
	else if (!error->len)
		buf_printf(error, "the variable %s is not set; export it, or write ${%s:-DEFAULT}",
			   name, name);
	free(name);
}

static size_t name_length(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || text[len] == '_')
		len++;
	return isdigit((unsigned char)*text) ? 0 : len;
}

/* The brace that closes the one at `text`, past any ${NAME} in a default; NULL if there is none. */
static const char *closing_brace(const char *text)
{
	for (size_t depth = 1; *text; text++) {
		depth += text[0] == '$' && text[1] == '{';
		if (*text == '}' && !--depth)
			return text;
	}
	return NULL;
}

/* `text` follows a dollar sign. Returns how much of it that used. */
static size_t add_reference(struct buf *out, const char *text, enum expansion how,
			    struct buf *error)
{
	const char *close = how & EXPAND_BRACED && *text == '{' ? closing_brace(text) : NULL;
	size_t len = how & EXPAND_BARE ? name_length(text) : 0;
	bool is_escape = how & EXPAND_BARE && (*text == '$' || *text == '!');

	if (close)
		add_variable(out, (struct span){ text + 1, (size_t)(close - text - 1) }, error);
	else if (len)
		add_variable(out, (struct span){ text, len }, error);
	else
		buf_add_char(out, is_escape ? *text : '$');
	return close ? (size_t)(close + 1 - text) : len + is_escape;
}

void expand(struct buf *out, const char *text, enum expansion how, struct buf *error)
{
	const char *home = getenv("HOME");

	if (how & EXPAND_HOME && !strncmp(text, "~/", 2) && home) {
		buf_add_text(out, home);
		text++;
	}
	for (const char *dollar; (dollar = strchr(text, '$'));) {
		buf_add(out, (struct span){ text, (size_t)(dollar - text) });
		text = dollar + 1 + add_reference(out, dollar + 1, how, error);
	}
	buf_add_text(out, text);
}
