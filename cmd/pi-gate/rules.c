#include "rules.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"

#define GLOB_CHARACTERS "*?[\\"
#define TOOL_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-.*?[]!"

static const char *const verdict_names[] = { [ALLOW] = "allow", [ASK] = "ask", [DENY] = "deny" };

static struct span next_word(struct span *rest)
{
	struct span word = { rest->data, 0 };

	while (word.len < rest->len && !isspace((unsigned char)word.data[word.len]))
		word.len++;
	*rest = span_trim(span_from(*rest, word.len));
	return word;
}

static char *with_single_spaces(struct span text)
{
	struct buf out = { 0 };

	while (text.len) {
		buf_add(&out, next_word(&text));
		buf_add_text(&out, text.len ? " " : "");
	}
	return buf_detach(&out);
}

static struct span without_comment(struct span line)
{
	for (size_t i = 0; i < line.len; i++)
		if (line.data[i] == '#' && (!i || isspace((unsigned char)line.data[i - 1])))
			line.len = i;
	return span_trim(line);
}

/* A rule that allows does not follow links, since a tool may have made them. */
static char *locate(const char *name, const char *folder, enum verdict verdict)
{
	char *home = dirs_home("");
	char *real_home = home ? path_resolve(home, NULL) : NULL;
	bool in_home = real_home && name[0] == '~' && (!name[1] || name[1] == '/');
	char *absolute = *name == '/'
				 ? xstrdup(name)
				 : xformat("%s/%s", in_home ? real_home : folder, name + in_home);
	char *place = verdict == ALLOW ? NULL : path_resolve(absolute, NULL);

	if (!place)
		place = path_tidy(absolute);
	free(absolute);
	free(real_home);
	free(home);
	return place;
}

/* The folders before the pattern's first wildcard become an absolute path. */
static char *make_path_glob(const char *pattern, const char *folder, enum verdict verdict)
{
	size_t fixed = strcspn(pattern, GLOB_CHARACTERS);
	struct buf glob = { 0 };

	if (*pattern == '*')
		return xstrdup(pattern);
	if (pattern[fixed])
		while (fixed && pattern[fixed - 1] != '/')
			fixed--;
	char *name = span_copy((struct span){ pattern, fixed });
	char *place = locate(name, folder, verdict);
	const char *rest = pattern[fixed] || pattern[fixed - 1] != '/' ? pattern + fixed : "*";

	for (const char *at = place; *at; at++)
		buf_printf(&glob, "%s%c", strchr(GLOB_CHARACTERS, *at) ? "\\" : "", *at);
	buf_printf(&glob, "%s%s", *rest && place[1] ? "/" : "", rest);
	free(place);
	free(name);
	return buf_detach(&glob);
}

/* Patterns that look right but would never match, so that a deny would fail in silence. */
static const struct {
	const char *glob, *advice;
} mistakes[] = {
	{ "[\"']*", "write the pattern without quotes" },
	{ "* [\"']*", "write the pattern without quotes" },
	{ "$*/*", "variables are not expanded; write the path, or ~ for the home directory" },
	{ "*{*,*}*", "braces are not expanded; write a rule for each choice" },
	{ "*\xc2\xa0*", "it has a no-break space; write a plain one, or a * for it" },
	/* This one would match, but each ** doubles the time that it takes. */
	{ "*[*][*]/*[*][*]/*[*][*]/*[*][*]/*", "write fewer **, as a * also matches slashes" },
};

/* Returns what is wrong with the line, or NULL. */
static const char *parse_rule(struct rule *rule, struct span line, const char *folder)
{
	*rule = (struct rule){ .text = with_single_spaces(line) };
	if (memchr(line.data, '\0', line.len))
		return "it has a NUL byte";
	struct span verdict = next_word(&line);

	while (!span_is(verdict, verdict_names[rule->verdict]))
		if (rule->verdict++ == DENY)
			return "a rule starts with allow, ask or deny";
	rule->tool = lower_case(span_copy(next_word(&line)));
	if (!*rule->tool || rule->tool[strspn(rule->tool, TOOL_CHARACTERS)])
		return "the second word must be one tool's name, or a glob such as *";
	if (!line.len)
		return rule->tool[strspn(rule->tool, "*")] == '.'
			       ? "name a tool, or *, before the pattern"
			       : NULL;
	rule->command_glob = with_single_spaces(line);
	for (size_t i = 0; i < COUNT_OF(mistakes); i++)
		if (!fnmatch(mistakes[i].glob, rule->command_glob, 0))
			return mistakes[i].advice;
	char *pattern = span_copy(line);
	rule->path_glob = make_path_glob(pattern, folder, rule->verdict);
	free(pattern);
	return NULL;
}

bool rules_parse(struct rules *rules, struct span text, const char *folder, struct buf *error)
{
	struct span line;

	*rules = (struct rules){ 0 };
	for (size_t number = 1; span_next_line(&text, &line); number++) {
		line = without_comment(line);
		if (!line.len)
			continue;
		rules->all = xgrow(rules->all, rules->count, sizeof(*rules->all));
		struct rule *rule = &rules->all[rules->count++];
		const char *fault = parse_rule(rule, line, folder);

		if (fault) {
			buf_printf(error, "line %zu: %s: %.200s", number, fault, rule->text);
			return false;
		}
	}
	return true;
}

bool rule_is_for(const struct rule *rule, const char *tool)
{
	char *lower = lower_case(xstrdup(tool));
	bool is_for = !fnmatch(rule->tool, lower, 0);

	free(lower);
	return is_for;
}

void rules_release(struct rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		free(rules->all[i].text);
		free(rules->all[i].tool);
		free(rules->all[i].command_glob);
		free(rules->all[i].path_glob);
	}
	free(rules->all);
}
