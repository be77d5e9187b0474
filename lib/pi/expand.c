#include "pi/expand.h"

#include <ctype.h>
#include <stdlib.h>

static bool add_variable(struct buf *out, struct span reference, enum expansion how,
			 struct buf *unset)
{
	char *name = span_copy(span_from(reference, span_starts_with(reference, "env:") ? 4 : 0));
	char *fallback = strstr(name, ":-");

	if (fallback)
		*fallback = '\0';
	const char *value = getenv(name);
	bool is_set = value && (*value || !(fallback || how & EXPAND_STRICTLY));
	if (is_set)
		buf_add_text(out, value);
	else if (fallback)
		is_set = expand(out, fallback + 2, EXPAND_BRACED, unset);
	else if (unset)
		buf_add_text(unset, name);
	free(name);
	return is_set;
}

static size_t name_length(const char *text)
{
	size_t len = 0;

	while (isalnum((unsigned char)text[len]) || text[len] == '_')
		len++;
	return isdigit((unsigned char)*text) ? 0 : len;
}

/* The length of the {...} that starts the text, with any ${NAME} in its default; or 0. */
static size_t braced_length(const char *text, enum expansion how)
{
	if (!(how & EXPAND_BRACED) || *text != '{')
		return 0;
	size_t name_len = name_length(text + 1);
	if (how & EXPAND_STRICTLY && (!name_len || !strchr(":}", text[1 + name_len])))
		return 0;
	for (size_t depth = 1, len = 0; text[len]; len++) {
		depth += text[len] == '$' && text[len + 1] == '{';
		if (text[len] == '}' && !--depth)
			return len + 1;
	}
	return 0;
}

bool expand(struct buf *out, const char *text, enum expansion how, struct buf *unset)
{
	const char *home = getenv("HOME");

	if (how & EXPAND_HOME && !strncmp(text, "~/", 2) && home) {
		buf_add_text(out, home);
		text++;
	}
	for (const char *dollar; (dollar = strchr(text, '$'));) {
		buf_add(out, (struct span){ text, (size_t)(dollar - text) });
		text = dollar + 1;
		size_t braced = braced_length(text, how);
		size_t bare = how & EXPAND_BARE ? name_length(text) : 0;
		struct span name = braced ? (struct span){ text + 1, braced - 2 }
					  : (struct span){ text, bare };

		if (!braced && !bare)
			buf_add_char(out, how & EXPAND_BARE && strspn(text, "$!") ? *text++ : '$');
		else if (!add_variable(out, name, how, unset))
			return false;
		text += braced + bare;
	}
	buf_add_text(out, text);
	return true;
}

void expand_add_names(const char *text, struct list *names)
{
	while ((text = strchr(text, '$'))) {
		text += span_starts_with(span_of(text), "${env:") ? 6 : text[1] == '{' ? 2 : 1;
		if (name_length(text))
			list_add(names, span_copy((struct span){ text, name_length(text) }));
		text += *text == '$';
	}
}
