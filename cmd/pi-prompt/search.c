#include "search.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/glob.h"
#include "files.h"
#include "json/json.h"

struct search {
	int where;
	struct list *found;
	json_t *visited; /* a set of folders, since links can lead in circles */
};

/* A line of an ignore file. */
struct rule {
	struct glob *glob;
	bool ignores; /* false after a ! */
};

/* A folder that is being searched. */
struct level {
	const char *prefix; /* its path, with a slash */
	struct rule *rules;
	size_t rule_count;
	const struct level *parent;
};

/* The last rule that matches decides. The path of a folder ends in a slash. */
static bool is_ignored(const struct level *level, const char *path)
{
	for (; level; level = level->parent)
		for (size_t i = level->rule_count; i-- > 0;)
			if (glob_matches(level->rules[i].glob,
					 span_of(path + strlen(level->prefix))))
				return level->rules[i].ignores;
	return false;
}

static void add_rule(struct level *level, struct span line)
{
	char *text = span_copy(line);
	struct rule rule = { .ignores = *text != '!' };

	if (*text && *text != '#' && (rule.glob = glob_compile(text + !rule.ignores, false))) {
		level->rules = xgrow(level->rules, level->rule_count, sizeof(rule));
		level->rules[level->rule_count++] = rule;
	}
	free(text);
}

static void read_ignore_files(struct level *level)
{
	for (const char *const *name = WORDS(".gitignore", ".ignore", ".fdignore"); *name; name++) {
		char *path = xformat("%s%s", level->prefix, *name);
		struct buf text = { 0 };

		files_read(path, &text);
		for (struct span rest = buf_span(&text), line; span_next_line(&rest, &line);)
			add_rule(level, span_trim(line));
		buf_release(&text);
		free(path);
	}
}

/* A link to nothing counts, so that reading it reports it. */
static bool take_file(struct search *search, const struct level *level, const char *name)
{
	char *path = xformat("%s%s", level->prefix, name);
	struct stat status;
	bool taken = lstat(path, &status) == 0 && !file_is_folder(path) && !is_ignored(level, path);

	if (taken)
		list_add(search->found, xstrdup(path));
	free(path);
	return taken;
}

static bool is_first_visit(struct search *search, const char *folder)
{
	char *real = realpath(folder, NULL);
	bool first = real && !json_object_get(search->visited, real);

	if (first)
		json_object_set_new_nocheck(search->visited, real, json_true());
	free(real);
	return first;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, "node_modules") != 0;
}

static void search_folder(struct search *search, const char *folder, const struct level *parent);

static void search_entries(struct search *search, const struct level *level)
{
	struct dirent **entries = NULL;
	int count = scandir(level->prefix, &entries, is_visible, alphasort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name, *suffix = strrchr(name, '.');
		char *path = xformat("%s%s/", level->prefix, name);

		if (file_is_folder(path)) {
			if (search->where & (SEARCH_BELOW | SEARCH_SKILLS) &&
			    !is_ignored(level, path))
				search_folder(search, path, level);
		} else if (suffix && !strcmp(suffix, ".md") &&
			   search->where & (level->parent ? SEARCH_BELOW : SEARCH_TOP)) {
			take_file(search, level, name);
		}
		free(path);
		free(entries[i]);
	}
	free(entries);
}

static void search_folder(struct search *search, const char *folder, const struct level *parent)
{
	if (!is_first_visit(search, folder) || !files_may_follow(folder))
		return;
	char *prefix = dirs_join(span_of(folder), "");
	struct level level = { .prefix = prefix, .parent = parent };

	read_ignore_files(&level);
	if (!(search->where & SEARCH_SKILLS) || !take_file(search, &level, "SKILL.md"))
		search_entries(search, &level);
	while (level.rule_count)
		glob_free(level.rules[--level.rule_count].glob);
	free(level.rules);
	free(prefix);
}

void search(const char *path, int where, struct list *found)
{
	struct search search = { where, found, json_object() };

	if (file_is_folder(path))
		search_folder(&search, path, NULL);
	else
		list_add(found, xstrdup(path));
	json_decref(search.visited);
}
