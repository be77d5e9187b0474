#include "pattern.h"

#include <fnmatch.h>
#include <stdlib.h>

/* What follows the first component; NULL if that is the last. */
static const char *next_component(const char *path)
{
	const char *slash = strchr(path, '/');
	return slash ? slash + 1 : NULL;
}

static bool components_match(const char *pattern, const char *path)
{
	char *one_pattern = span_copy((struct span){ pattern, strcspn(pattern, "/") });
	char *one_name = span_copy((struct span){ path, strcspn(path, "/") });
	bool matches = fnmatch(one_pattern, one_name, 0) == 0;

	free(one_pattern);
	free(one_name);
	return matches;
}

/* After a mismatch, only the latest ** takes one more folder, so the time is never exponential. */
bool pattern_matches(const char *pattern, const char *path)
{
	const char *after_stars = NULL, *retry = NULL;

	while (path) {
		if (pattern && !strcmp(pattern, "**"))
			return true;
		if (pattern && !strncmp(pattern, "**/", 3)) {
			after_stars = pattern += 3;
			retry = path;
		} else if (pattern && components_match(pattern, path)) {
			pattern = next_component(pattern);
			path = next_component(path);
		} else if (retry) {
			pattern = after_stars;
			path = retry = next_component(retry);
		} else {
			return false;
		}
	}
	return !pattern;
}

static bool rule_matches(struct span rule, const char *path, bool is_folder)
{
	bool wants_folder = rule.len && rule.data[rule.len - 1] == '/';

	rule.len -= wants_folder;
	bool anchored = memchr(rule.data, '/', rule.len);
	char *pattern = xformat("%s%.*s", anchored ? "" : "**/", (int)rule.len, rule.data);
	bool matches =
		(is_folder || !wants_folder) && pattern_matches(pattern + (*pattern == '/'), path);

	free(pattern);
	return matches;
}

bool pattern_is_ignored(struct span ignore_file, const char *path, bool is_folder, bool before)
{
	bool ignored = before;

	for (struct span rule; span_next_line(&ignore_file, &rule);) {
		bool negated = span_starts_with(rule = span_trim(rule), "!");

		if (rule.len && rule.data[0] != '#' &&
		    rule_matches(span_from(rule, negated), path, is_folder))
			ignored = !negated;
	}
	return ignored;
}
