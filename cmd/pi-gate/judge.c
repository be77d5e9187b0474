#include "judge.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/utf8.h"
#include "shell.h"

#define ANY_FOLDERS "/**/"

enum { QUOTED_MAX = 200 };

static bool matches(const char *glob, const char *text)
{
	return !fnmatch(glob, text, 0);
}

/* The rule is NULL if none matched. */
static struct ruling rule_on(const struct rule *rule, const char *subject, const char *doubt)
{
	struct span quoted = utf8_head(span_of(subject), QUOTED_MAX);

	if (!rule && doubt)
		return (struct ruling){ ASK, xstrdup(doubt) };
	if (!rule)
		return (struct ruling){ ASK,
					xformat("No rule allows '%.*s%s'.", (int)quoted.len,
						quoted.data, subject[quoted.len] ? "..." : "") };
	if (rule->verdict == ALLOW)
		return (struct ruling){ ALLOW, NULL };
	return (struct ruling){ rule->verdict,
				xformat("The user's rule '%s' %s.", rule->text,
					rule->verdict == DENY ? "forbids this" : "asks first") };
}

/* Takes `other`. */
static void keep_stricter(struct ruling *ruling, struct ruling other)
{
	bool stricter = other.verdict > ruling->verdict;

	free(stricter ? ruling->reason : other.reason);
	if (stricter)
		*ruling = other;
}

/* Whether the glob matches whatever bash makes of the command's own globs. */
static bool surely_matches(const char *glob, const struct simple_command *command)
{
	size_t len = strlen(glob);

	if (!command->text[command->certain])
		return matches(glob, command->text);
	char *start = span_copy((struct span){ command->text, command->certain });
	bool sure =
		glob[len - 1] == '*' && (len < 2 || glob[len - 2] != '\\') && matches(glob, start);
	free(start);
	return sure;
}

/* What follows the last wildcard, or ~USER, of a glob or command. */
static struct span fixed_end(const char *text)
{
	const char *end = text + strlen(text);

	while (end > text && !strchr("*?]\\~", end[-1]))
		end--;
	return span_of(end > text && end[-1] == '~' ? end + strcspn(end, "/ ") : end);
}

/* Whether the glob could match once bash has expanded the command's own globs. It could, unless
 * their fixed starts or their fixed ends differ. */
static bool may_match(const char *glob, const struct simple_command *command)
{
	if (!command->text[command->certain])
		return false;
	size_t start = strcspn(glob, "*?[\\");
	struct span ours = fixed_end(glob), theirs = fixed_end(command->text);
	size_t end = ours.len < theirs.len ? ours.len : theirs.len;

	return !strncmp(glob, command->text, start < command->certain ? start : command->certain) &&
	       span_equal(span_from(ours, ours.len - end), span_from(theirs, theirs.len - end));
}

/* A rule that restricts also meets the whole line, as in `deny bash curl * | sh`. */
static struct ruling judge_simple(const struct rules *rules, const struct simple_command *command,
				  const bool *matches_line, const char *doubt)
{
	bool may_be_restricted = false;

	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];
		const char *glob = rule->command_glob;

		if (!rule_is_for(rule, "bash") || (may_be_restricted && rule->verdict == ALLOW))
			continue;
		if (!glob ||
		    (rule->verdict == ALLOW ? !doubt && surely_matches(glob, command)
					    : matches_line[i] || matches(glob, command->text)))
			return rule_on(rule, command->text, doubt);
		may_be_restricted |= rule->verdict != ALLOW && may_match(glob, command);
	}
	if (may_be_restricted && !doubt)
		doubt = "A glob or ~ in it may stand for something that a rule restricts.";
	return rule_on(NULL, command->text, doubt);
}

/* In an opaque line, a rule that restricts is looked for at the start of every word. */
static struct ruling judge_mentions(const struct rules *rules, const char *line, const char *doubt)
{
	char *spaced = xformat(" %s ", line);
	bool mentioned = false;

	for (size_t i = 0; i < rules->count && !mentioned; i++) {
		const struct rule *rule = &rules->all[i];

		if (!rule_is_for(rule, "bash"))
			continue;
		if (!rule->command_glob)
			break;
		char *glob = xformat("*[![:alnum:]_-]%s*", rule->command_glob);
		mentioned = rule->verdict != ALLOW && matches(glob, spaced);
		free(glob);
	}
	free(spaced);
	return mentioned ? rule_on(NULL, line, doubt) : (struct ruling){ ALLOW, NULL };
}

struct ruling judge_command(const struct rules *rules, struct span line)
{
	struct script script = shell_split(line);
	char *text = span_copy(line);
	char *doubt = script.opaque ? xformat("No pattern can allow a line with %s.", script.opaque)
				    : NULL;
	bool *matches_line = xcalloc(rules->count + 1, sizeof(*matches_line));
	struct ruling ruling = { ALLOW, NULL };

	for (size_t i = 0; i < rules->count; i++)
		matches_line[i] = rules->all[i].command_glob &&
				  strpbrk(rules->all[i].command_glob, ";&|<>$`'\"(") &&
				  matches(rules->all[i].command_glob, text);
	if (!script.count)
		ruling = judge_simple(rules, &(struct simple_command){ text, strlen(text) },
				      matches_line, doubt);
	for (size_t i = 0; i < script.count; i++)
		keep_stricter(&ruling,
			      judge_simple(rules, &script.commands[i], matches_line, doubt));
	if (doubt)
		keep_stricter(&ruling, judge_mentions(rules, text, doubt));
	free(matches_line);
	free(doubt);
	free(text);
	script_release(&script);
	return ruling;
}

/* Each ** between slashes, from the offset `from` on, may also stand for no folder. */
static bool matches_path(const char *glob, size_t from, const char *path)
{
	const char *stars = strstr(glob + from, ANY_FOLDERS);

	if (!stars)
		return matches(glob, path);
	size_t start = (size_t)(stars - glob);
	char *without = xformat("%.*s/%s", (int)start, glob, stars + strlen(ANY_FOLDERS));
	bool does = matches_path(glob, start + 1, path) || matches_path(without, start, path);
	free(without);
	return does;
}

/* A rule that restricts also meets the path before its links are followed. */
struct ruling judge_path(const struct rules *rules, const char *tool, const char *path,
			 const char *real, const char *doubt)
{
	struct stat status;
	bool is_folder = stat(real, &status) == 0 && S_ISDIR(status.st_mode);
	char *as_folder = xformat("%s%s", real, is_folder ? "/" : "");
	char *written = path_tidy(path);
	const struct rule *found = NULL;

	for (size_t i = 0; i < rules->count && !found; i++) {
		const struct rule *rule = &rules->all[i];
		const char *glob = rule->path_glob;

		if (!rule_is_for(rule, tool) || (glob && doubt && rule->verdict == ALLOW))
			continue;
		if (!glob || matches_path(glob, 0, real) || matches_path(glob, 0, as_folder) ||
		    (rule->verdict != ALLOW && written && matches_path(glob, 0, written)))
			found = rule;
	}
	char *subject = xformat("%s %s", tool, real);
	struct ruling ruling = rule_on(found, subject, doubt);
	free(subject);
	free(written);
	free(as_folder);
	return ruling;
}

struct ruling judge_tool(const struct rules *rules, const char *tool)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		if (rule_is_for(rule, tool) && (!rule->path_glob || !strcmp(rule->path_glob, "*")))
			return rule_on(rule, tool, NULL);
	}
	return rule_on(NULL, tool, NULL);
}
