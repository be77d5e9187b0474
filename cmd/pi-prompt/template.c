#include "template.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/list.h"

/* Takes a quoted part off the front of *rest. A quote that is never closed is left as text. */
static void take_quoted(struct span *rest, struct buf *word)
{
	char quote = rest->data[0];

	if (quote != '"' && quote != '\'')
		return;
	for (size_t at = 1; at < rest->len; at++) {
		if (rest->data[at] == quote) {
			*rest = span_from(*rest, at + 1);
			return;
		}
		at += rest->data[at] == '\\' && at + 1 < rest->len && rest->data[at + 1] == quote;
		buf_add_char(word, rest->data[at]);
	}
	buf_clear(word);
}

static struct list split(struct span rest)
{
	struct list all = { 0 };

	while ((rest = span_trim(rest)).len) {
		struct buf word = { 0 };

		take_quoted(&rest, &word);
		for (; rest.len && !isspace((unsigned char)*rest.data); rest = span_from(rest, 1))
			buf_add_char(&word, *rest.data);
		list_add(&all, buf_detach(&word));
	}
	return all;
}

/* Which arguments a placeholder stands for, counted from 1. */
struct placeholder {
	size_t first, count;
	struct span fallback;
};

/* Each take_ function moves *at past what it reads, if that is there. */
static bool take_text(const char **at, const char *text)
{
	bool found = !strncmp(*at, text, strlen(text));

	*at += found ? strlen(text) : 0;
	return found;
}

static bool take_number(const char **at, size_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**at))
		return false;
	*number = strtoul(*at, &end, 10);
	*at = end;
	return true;
}

/* N, @ or ARGUMENTS. */
static bool take_name(const char **at, struct placeholder *found)
{
	*found = (struct placeholder){ .first = 1, .count = SIZE_MAX };
	if (!take_number(at, &found->first))
		return take_text(at, "@") || take_text(at, "ARGUMENTS");
	found->count = found->first > 0;
	return true;
}

/* What follows "${": NAME:-TEXT}, @:N} or @:N:L}. */
static bool take_braced(const char **at, const char *last_brace, struct placeholder *found)
{
	bool can_slice = **at == '@';

	if (!last_brace || *at > last_brace || !take_name(at, found))
		return false;
	if (take_text(at, ":-")) {
		found->fallback = (struct span){ *at, strcspn(*at, "}") };
		*at += found->fallback.len;
	} else if (!can_slice || !take_text(at, ":") || !take_number(at, &found->first) ||
		   (take_text(at, ":") && !take_number(at, &found->count))) {
		return false;
	}
	return take_text(at, "}");
}

static void add_arguments(struct buf *out, const struct list *all, const struct placeholder *which)
{
	size_t start = which->first ? which->first - 1 : 0, len_before = out->len;

	for (size_t i = start; i < all->count && i - start < which->count; i++)
		buf_printf(out, "%s%s", i > start ? " " : "", all->items[i]);
	if (out->len == len_before)
		buf_add(out, which->fallback);
}

void template_expand(struct buf *out, const char *body, struct span typed, size_t limit)
{
	const char *last_brace = strrchr(body, '}');
	struct list all = split(typed);

	while (*body && out->len <= limit) {
		const char *after = body;
		struct placeholder found;

		if (take_text(&after, "${") ? take_braced(&after, last_brace, &found)
					    : take_text(&after, "$") && take_name(&after, &found)) {
			add_arguments(out, &all, &found);
			body = after;
		} else {
			buf_add_char(out, *body++);
		}
	}
	list_release_with_items(&all);
}
