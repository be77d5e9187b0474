#include "search.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "files.h"
#include "pattern.h"
#include "json/json.h"

struct search {
	int where;
	struct list *found;
	json_t *visited; /* a set of folders, since links can lead in circles */
};

/* A folder that is being searched. */
struct level {
	const char *prefix; /* its path, with a slash */
	struct buf ignore_rules;
	const struct level *parent;
};

static bool is_ignored(const struct level *level, const char *path, bool is_folder)
{
	return level &&
	       pattern_is_ignored(buf_span(&level->ignore_rules), path + strlen(level->prefix),
				  is_folder, is_ignored(level->parent, path, is_folder));
}

static void read_ignore_files(struct level *level)
{
	for (const char *const *name = WORDS(".gitignore", ".ignore", ".fdignore"); *name; name++) {
		char *path = xformat("%s%s", level->prefix, *name);

		files_read(path, &level->ignore_rules);
		buf_add_char(&level->ignore_rules, '\n');
		free(path);
	}
}

static bool is_folder(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* A link to nothing counts, so that reading it reports it. */
static bool take_file(struct search *search, const struct level *level, const char *name)
{
	char *path = xformat("%s%s", level->prefix, name);
	struct stat status;
	bool taken =
		lstat(path, &status) == 0 && !is_folder(path) && !is_ignored(level, path, false);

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
		char *path = xformat("%s%s", level->prefix, name);

		if (is_folder(path)) {
			if (search->where & (SEARCH_BELOW | SEARCH_SKILLS) &&
			    !is_ignored(level, path, true))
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
	buf_release(&level.ignore_rules);
	free(prefix);
}

void search(const char *path, int where, struct list *found)
{
	struct search search = { where, found, json_object() };

	if (is_folder(path))
		search_folder(&search, path, NULL);
	else
		list_add(found, xstrdup(path));
	json_decref(search.visited);
}
