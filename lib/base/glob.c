#include "base/glob.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"

struct glob {
	pcre2_code *code;
	pcre2_match_data *found;
	bool negated, wants_directory;
};

/* The first that fits is taken. */
static const struct {
	const char *glob, *regex;
	int braces;
} tokens[] = {
	{ "**/", "(?:.*/)?", 0 }, { "**", ".*", 0 }, { "*", "[^/]*", 0 },
	{ "?", "[^/]", 0 },       { "{", "(?:", 1 }, { "}", ")", -1 },
};

/* Each of these translates what `at` starts with, and returns what follows. */
static const char *add_literal(struct buf *regex, const char *at)
{
	at += at[0] == '\\' && at[1];
	if (ispunct((unsigned char)*at))
		buf_add_char(regex, '\\');
	buf_add_char(regex, *at);
	return at + 1;
}

static const char *add_class(struct buf *regex, const char *at)
{
	bool negated = at[1] == '!' || at[1] == '^';

	buf_add_text(regex, negated ? "(?!/)[^" : "[");
	at += 1 + negated;
	for (const char *first = at; *at && (*at != ']' || at == first);) {
		if (*at == '-')
			buf_add_char(regex, *at++);
		else
			at = add_literal(regex, at);
	}
	buf_add_text(regex, *at ? "]" : "");
	return at + (*at != '\0');
}

static const char *add_token(struct buf *regex, const char *at, int *braces)
{
	for (size_t i = 0; i < COUNT_OF(tokens); i++) {
		if (!strncmp(at, tokens[i].glob, strlen(tokens[i].glob)) &&
		    *braces + tokens[i].braces >= 0) {
			buf_add_text(regex, tokens[i].regex);
			*braces += tokens[i].braces;
			return at + strlen(tokens[i].glob);
		}
	}
	if (*at != ',' || !*braces)
		return *at == '[' ? add_class(regex, at) : add_literal(regex, at);
	buf_add_char(regex, '|');
	return at + 1;
}

struct glob *glob_compile(const char *glob, bool ignore_case)
{
	uint32_t options = PCRE2_UTF | PCRE2_DOTALL | PCRE2_ANCHORED | PCRE2_ENDANCHORED;
	struct glob pattern = { .negated = glob[0] == '!' };
	const char *slash = strchr(glob, '/');
	struct buf regex = { 0 };
	int braces = 0, error;
	PCRE2_SIZE offset;

	glob += pattern.negated;
	pattern.wants_directory = slash && glob[strlen(glob) - 1] == '/';
	buf_add_text(&regex, slash && slash[1] ? "" : "(?:.*/)?");
	glob += !strncmp(glob, "./", 2) ? 2 : glob[0] == '/';
	for (glob = *glob ? glob : "*"; *glob;)
		glob = add_token(&regex, glob, &braces);
	pattern.code =
		pcre2_compile((PCRE2_SPTR)regex.data, regex.len,
			      options | (ignore_case ? PCRE2_CASELESS : 0), &error, &offset, NULL);
	buf_release(&regex);
	if (!pattern.code)
		return NULL;
	pattern.found = pcre2_match_data_create(1, NULL);
	return memcpy(xmalloc(sizeof(pattern)), &pattern, sizeof(pattern));
}

static bool fits(const struct glob *pattern, struct span path)
{
	struct buf text = { 0 };

	path.len -= !pattern->wants_directory && path.len && path.data[path.len - 1] == '/';
	utf8_add_repaired(&text, path);
	int result = pcre2_match(pattern->code, (PCRE2_SPTR)buf_text(&text), text.len, 0, 0,
				 pattern->found, NULL);
	buf_release(&text);
	return result >= 0;
}

/* To exclude a directory is to exclude all below it. */
bool glob_matches(const struct glob *pattern, struct span path)
{
	for (size_t len = 1; pattern->negated && len < path.len; len++)
		if (path.data[len - 1] == '/' && fits(pattern, (struct span){ path.data, len }))
			return false;
	return fits(pattern, path) != pattern->negated;
}

void glob_free(struct glob *pattern)
{
	if (!pattern)
		return;
	pcre2_match_data_free(pattern->found);
	pcre2_code_free(pattern->code);
	free(pattern);
}
