#include "review.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/program.h"

/* Text that no glob spells out, so that only a wildcard can match it. */
#define ANY_TEXT "\1\1\1\1\1\1\1\1 /\1\1\1\1\1\1\1\1"
#define ANY_CHARACTER '\2'

/* Something that the glob matches, with `stretch` for each star. The caller frees it. */
static char *sample_of(const char *glob, const char *stretch)
{
	struct buf sample = { 0 };

	for (const char *at = glob; *at; at++) {
		const char *bracket_end = *at == '[' && at[1] ? strchr(at + 2, ']') : NULL;

		if (*at == '*')
			buf_add_text(&sample, stretch);
		else if (*at == '?' || bracket_end)
			buf_add_char(&sample, ANY_CHARACTER);
		else
			buf_add_char(&sample, *(at += *at == '\\' && at[1]));
		at = bracket_end ? bracket_end : at;
	}
	return buf_detach(&sample);
}

static bool glob_covers(const char *wide, const char *narrow)
{
	char *shortest = sample_of(narrow, ""), *longest = sample_of(narrow, ANY_TEXT);
	bool covers = !strcmp(wide, narrow) ||
		      (path_matches(wide, shortest) && path_matches(wide, longest));

	free(shortest);
	free(longest);
	return covers;
}

static bool covers_tools(const struct rule *earlier, const struct rule *later)
{
	bool is_server = !fnmatch("mcp__*", later->tool, 0) && fnmatch("mcp__*__*", later->tool, 0);
	char *tools = xformat("%s%s", later->tool, is_server ? "__*" : "");
	char *shortest = sample_of(tools, ""), *longest = sample_of(tools, ANY_TEXT);
	bool covers = rule_is_for(earlier, shortest) && rule_is_for(earlier, longest);

	free(shortest);
	free(longest);
	free(tools);
	return covers;
}

static bool covers(const struct rule *earlier, const struct rule *later)
{
	if (earlier->verdict >= later->verdict || !covers_tools(earlier, later))
		return false;
	if (!earlier->pattern)
		return true;
	/* No pattern allows an opaque line, so a rule without one still has those. */
	if (!later->pattern)
		return !strcmp(earlier->pattern, "*") && !later->is_for_commands;
	if (!strcmp(earlier->pattern, "*"))
		return true;
	bool covers_commands = earlier->is_for_commands && !later->is_for_lines &&
			       glob_covers(earlier->pattern, later->pattern);
	bool covers_paths = earlier->path_glob && later->path_glob &&
			    glob_covers(earlier->path_glob, later->path_glob);

	return (covers_commands || !later->is_for_commands) && (covers_paths || !later->path_glob);
}

static bool is_own_restriction(const struct rule *rule)
{
	return rule->place && rule->verdict != ALLOW;
}

bool review_order(const struct rules *rules, struct buf *error)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *later = &rules->all[i];

		for (const struct rule *earlier = rules->all;
		     is_own_restriction(later) && earlier < later; earlier++) {
			if (!covers(earlier, later))
				continue;
			buf_printf(
				error,
				"%s: '%.200s' can never apply, because '%.200s' (%s) comes first "
				"and matches all that it does; move the stricter rule up",
				later->place, later->text, earlier->text,
				earlier->place ? earlier->place : "built in");
			return false;
		}
	}
	return true;
}

static bool names_a_tool(const struct rule *rule, const struct list *tools)
{
	bool does = !tools && (is_one_of(rule->tool, BUILT_IN_TOOLS) ||
			       strpbrk(rule->tool, "*?[") || !fnmatch("mcp__*", rule->tool, 0));

	for (size_t i = 0; tools && i < tools->count && !does; i++) {
		char *tool = rules_spell_tool(tools->items[i]);

		/* A rule on reading or writing also applies to the files that a command names. */
		does = rule_is_for(rule, tool) || (!strcmp(tool, "bash") && rule->pattern &&
						   is_one_of(rule->tool, "read|write|edit"));
		free(tool);
	}
	return does || !strcmp(rule->tool, "*");
}

void review_tools(const struct rules *rules, const struct list *tools)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct rule *rule = &rules->all[i];

		if (is_own_restriction(rule) && !names_a_tool(rule, tools))
			complain(tools ? "%s: '%.200s' names no tool that is on offer, so it has "
					 "no effect in this run"
				       : "%s: '%.200s' names no built-in tool; check the name",
				 rule->place, rule->text);
	}
}
