#include "rules.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <utf8proc.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "base/text_file.h"
#include "base/utf8.h"

#define GLOB_CHARACTERS "*?[\\"
#define TOOL_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-.*?[]!"
#define MCP "mcp__"

enum { QUOTED_MAX = 200, FILES_MAX = 64 };

static const char *const verdict_names[] = { [ALLOW] = "allow", [ASK] = "ask", [DENY] = "deny" };

static bool builtin_is_named(const char *name)
{
	return span_starts_with(span_of(name), "builtin:");
}

static struct span next_word(struct span *rest)
{
	struct span word = { rest->data, 0 };

	while (word.len < rest->len && !isspace((unsigned char)word.data[word.len]))
		word.len++;
	*rest = span_trim(span_from(*rest, word.len));
	return word;
}

char *rules_with_single_spaces(struct span text)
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

	bool ends_in_slash = pattern[strlen(pattern) - 1] == '/';
	struct stat status;

	if (*pattern == '*')
		return xformat("%s%s", pattern, ends_in_slash ? "*" : "");
	if (pattern[fixed])
		while (fixed && pattern[fixed - 1] != '/')
			fixed--;
	char *name = span_copy((struct span){ pattern, fixed });
	char *place = locate(name, folder, verdict);
	const char *rest = pattern + fixed;
	bool restricts_folder =
		verdict != ALLOW && !*rest && stat(place, &status) == 0 && S_ISDIR(status.st_mode);
	const char *end = ends_in_slash || restricts_folder ? "*" : "";

	for (const char *at = place; *at; at++)
		buf_printf(&glob, "%s%c", strchr(GLOB_CHARACTERS, *at) ? "\\" : "", *at);
	buf_printf(&glob, "%s%s%s", (*rest || *end) && place[1] ? "/" : "", rest, end);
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
	{ "^*", "a pattern is a glob, not a regular expression; leave out the ^" },
	{ "*\\\\", "it ends in a backslash, and a rule can't go on in the next line" },
	{ "*\xc2\xa0*", "it has a no-break space; write a plain one, or a * for it" },
	/* This one would match, but each ** doubles the time that it takes. */
	{ "*[*][*]/*[*][*]/*[*][*]/*[*][*]/*", "write fewer **, as a * also matches slashes" },
};

/* What a word processor or a web page puts in the place of quotes, blanks and dashes. */
static const char *find_lookalike(struct span line)
{
	for (uint32_t previous = ' ', next; line.len; previous = next) {
		next = utf8_next(&line);
		bool is_dash = (next >= 0x2010 && next <= 0x2015) || next == 0x2212;
		utf8proc_category_t kind = utf8proc_category((utf8proc_int32_t)next);

		if (kind == UTF8PROC_CATEGORY_PI || kind == UTF8PROC_CATEGORY_PF ||
		    next == 0x201a || next == 0x201e)
			return "it has typographic quotes; write the pattern without quotes";
		if (is_dash && previous == ' ')
			return "it has a typographic dash; write - or --";
		if (utf8_misleads(previous, next) ||
		    (kind == UTF8PROC_CATEGORY_ZS && next > 0xa0) || next == 0x2800)
			return "it has an invisible character; type the line again";
	}
	return NULL;
}

static bool looks_like_path(const char *pattern)
{
	return !strchr(pattern, ' ') &&
	       (strchr(pattern, '/') || strspn(pattern + strspn(pattern, "*"), ".~"));
}

static bool has_shell_syntax(const char *pattern)
{
	bool has = false, in_brackets = false;

	for (; *pattern; pattern++) {
		in_brackets = *pattern == '[' || (in_brackets && *pattern != ']');
		has |= !in_brackets && strchr(";&|<>$`'\"(", *pattern);
	}
	return has;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_rule(struct rule *rule, struct span line, const char *folder)
{
	const char *lookalike = rule->place ? find_lookalike(line) : NULL;

	if (lookalike)
		return lookalike;
	struct span verdict = next_word(&line);

	while (!span_is(verdict, verdict_names[rule->verdict]))
		if (rule->verdict++ == DENY)
			return "a rule starts with allow, ask, deny or include";
	char *tool = span_copy(next_word(&line));
	bool is_a_path = tool[strspn(tool, "*")] == '.';

	rule->tool = rules_spell_tool(tool);
	free(tool);
	if (!*rule->tool || rule->tool[strspn(rule->tool, TOOL_CHARACTERS)])
		return "the second word must be one tool's name, or a glob such as *";
	rule->is_for_commands = rule_is_for(rule, "bash");
	if (!line.len)
		return is_a_path ? "name a tool, or *, before the pattern" : NULL;
	rule->pattern = rules_with_single_spaces(line);
	for (size_t i = 0; rule->place && i < COUNT_OF(mistakes); i++)
		if (!fnmatch(mistakes[i].glob, rule->pattern, 0))
			return mistakes[i].advice;
	rule->is_for_lines = rule->verdict != ALLOW && has_shell_syntax(rule->pattern);
	bool is_for_bash_alone = !strcmp(rule->tool, "bash");
	char *pattern = span_copy(line);

	if (!is_for_bash_alone || (rule->verdict != ALLOW && looks_like_path(pattern)))
		rule->path_glob = make_path_glob(pattern, folder, rule->verdict);
	rule->is_for_commands &= is_for_bash_alone || !looks_like_path(pattern) ||
				 (rule->verdict == ALLOW && *pattern != '*');
	free(pattern);
	return NULL;
}

static bool add_rule(struct rules *rules, const char *place, struct span line, struct buf *error)
{
	rules->all = xgrow(rules->all, rules->count, sizeof(*rules->all));
	struct rule *rule = &rules->all[rules->count++];

	*rule = (struct rule){ .text = rules_with_single_spaces(line),
			       .place = builtin_is_named(place) ? NULL : xstrdup(place) };
	const char *fault = parse_rule(rule, line, rules->folder);
	if (fault)
		buf_printf(error, "%s: %s: %.200s", place, fault, rule->text);
	return !fault;
}

/* `from` is the file that has the line. */
static bool include(struct rules *rules, const char *from, const char *place, struct span name,
		    struct buf *error)
{
	char *typed = span_copy(name), *path = dirs_expand(typed);
	struct buf why = { 0 };

	if (!path || (*path != '/' && !builtin_is_named(path))) {
		const char *slash = strrchr(from, '/');

		free(path);
		path = xformat("%.*s%s", slash ? (int)(slash + 1 - from) : 0, from, typed);
	}
	bool is_loaded = rules->files.count < FILES_MAX && rules_load(rules, path, &why);

	if (!is_loaded && rules->files.count < FILES_MAX)
		buf_printf(error, "%s: %s", place, buf_text(&why));
	else if (!is_loaded)
		buf_printf(error, "%s: over %d files are included; does one include itself?", place,
			   FILES_MAX);
	buf_release(&why);
	free(path);
	free(typed);
	return is_loaded;
}

bool rules_parse(struct rules *rules, const char *name, struct span text, struct buf *error)
{
	bool is_good = true;
	struct span line;

	for (size_t number = 1; is_good && span_next_line(&text, &line); number++) {
		char *place = xformat("%s, line %zu", name, number);
		struct span rest = line = without_comment(line);

		if (span_is(next_word(&rest), "include") && rest.len)
			is_good = include(rules, name, place, rest, error);
		else if (line.len)
			is_good = add_rule(rules, place, line, error);
		free(place);
	}
	return is_good;
}

bool rules_read_text(const char *name, struct buf *text, struct buf *error)
{
	return builtin_is_named(name) ? builtin_add_text(name, text, error)
				      : text_file_read(name, text, error);
}

bool rules_load(struct rules *rules, const char *name, struct buf *error)
{
	struct buf text = { 0 };

	if (!builtin_is_named(name))
		list_add(&rules->files, xstrdup(name));
	bool is_loaded = rules_read_text(name, &text, error) &&
			 rules_parse(rules, name, buf_span(&text), error);
	buf_release(&text);
	return is_loaded;
}

void rules_truncate(struct rules *rules, size_t count)
{
	while (rules->count > count) {
		struct rule *rule = &rules->all[--rules->count];

		free(rule->text);
		free(rule->place);
		free(rule->tool);
		free(rule->pattern);
		free(rule->path_glob);
	}
}

void rules_release(struct rules *rules)
{
	rules_truncate(rules, 0);
	free(rules->all);
	list_release_with_items(&rules->files);
}

char *rules_spell_tool(const char *name)
{
	char *spelled = lower_case(xstrdup(name));
	bool in_brackets = false;

	for (char *at = spelled; *at; at++) {
		in_brackets = *at == '[' || (in_brackets && *at != ']');
		if (!in_brackets && (*at == '-' || *at == '.'))
			*at = '_';
	}
	return spelled;
}

/* The tools of a server are called mcp__SERVER__TOOL. Both mcp__SERVER and SERVER name them all. */
static bool names_server_of(const char *glob, const char *tool)
{
	bool is_plain_name = !strpbrk(glob, GLOB_CHARACTERS) && !is_one_of(glob, BUILT_IN_TOOLS);
	bool does = false;

	if (strncmp(tool, MCP, strlen(MCP)) != 0)
		return false;
	for (const char *end = tool + strlen(MCP); !does && (end = strstr(end, "__")); end++) {
		char *server = span_copy((struct span){ tool, (size_t)(end - tool) });

		does = !fnmatch(glob, server, 0) ||
		       (is_plain_name && !strcmp(glob, server + strlen(MCP)));
		free(server);
	}
	return does;
}

bool rule_is_for(const struct rule *rule, const char *tool)
{
	return !fnmatch(rule->tool, tool, 0) || names_server_of(rule->tool, tool);
}

struct ruling rule_on(const struct rule *rule, const char *subject)
{
	struct span quoted = utf8_head(span_of(subject), QUOTED_MAX);

	if (!rule)
		return (struct ruling){ ASK,
					xformat("No rule allows '%.*s%s'.", (int)quoted.len,
						quoted.data, subject[quoted.len] ? "..." : "") };
	if (rule->verdict == ALLOW)
		return (struct ruling){ ALLOW, NULL };
	return (struct ruling){ rule->verdict,
				xformat("The %s rule '%s' %s.", rule->place ? "user's" : "built-in",
					rule->text,
					rule->verdict == DENY ? "forbids this" : "asks first") };
}

void ruling_doubt(struct ruling *ruling, const char *reason)
{
	if (ruling->verdict == ALLOW)
		*ruling = (struct ruling){ ASK, xstrdup(reason) };
}

void ruling_keep_stricter(struct ruling *ruling, struct ruling other)
{
	bool stricter = other.verdict > ruling->verdict;

	free(stricter ? ruling->reason : other.reason);
	if (stricter)
		*ruling = other;
}
