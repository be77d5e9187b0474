#include "places.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"
#include "files.h"
#include "session/told.h"

/* Where a search takes files from; any of these together. */
enum {
	SEARCH_TOP = 1,    /* NAME.md directly in the folder */
	SEARCH_BELOW = 2,  /* NAME.md in its subfolders */
	SEARCH_SKILLS = 4, /* SKILL.md at any depth; its folder is then searched no further */
};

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

static void search_folder(struct search *search, const char *folder, const struct level *parent);

static void search_entries(struct search *search, const struct level *level)
{
	struct list names = dirs_list(level->prefix);

	list_sort(&names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i], *suffix = strrchr(name, '.');

		if (*name == '.' || !strcmp(name, "node_modules"))
			continue;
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
	}
	list_release_with_items(&names);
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

/* Adds paths, in order of name, which the list owns. `path` may be one file itself. */
static void search(const char *path, int where, struct list *found)
{
	struct search search = { where, found, json_object() };

	if (file_is_folder(path))
		search_folder(&search, path, NULL);
	else
		list_add(found, xstrdup(path));
	json_decref(search.visited);
}

static const struct {
	const char *name; /* of the setting and of the folder */
	int in_own_folder, in_listed_folder;
} kinds[] = {
	[SKILL] = { "skills", SEARCH_SKILLS | SEARCH_TOP, SEARCH_SKILLS | SEARCH_TOP },
	[TEMPLATE] = { "prompts", SEARCH_TOP, SEARCH_TOP | SEARCH_BELOW },
};

/* The project's places, or the user's. */
struct scope {
	const char *name;
	const json_t *entries; /* its "skills" or "prompts" setting */
	json_t *found;
};

/* A new absolute path, without "." and "..", for one that is typed relative to `base`. */
static char *resolve(const char *base, const char *typed)
{
	char *whole = dirs_absolute_in(base, typed), *path = path_tidy(whole);

	free(whole);
	return path;
}

static bool fits(const char *pattern, const char *absolute_path)
{
	struct glob *glob = glob_compile(pattern, false);
	bool matches = glob && glob_matches(glob, span_of(absolute_path + 1));

	glob_free(glob);
	return matches;
}

static char sign_of(const char *entry)
{
	return entry && *entry && strchr("!-+", *entry) ? *entry : '\0';
}

/* `entry` is GLOB, !GLOB, -PATH or +PATH. A glob may also name just the last component, and a
 * SKILL.md goes by its folder too. */
static bool entry_names(const char *entry, const char *base, const char *path)
{
	const char *typed = entry + (sign_of(entry) != '\0'), *slash = strrchr(path, '/');
	char *whole = resolve(base, typed), *folder = span_copy(dirs_parent(span_of(path)));
	bool is_glob = *entry != '-' && *entry != '+';
	bool names = !strcmp(whole, path) ||
		     (is_glob && (fits(whole, path) || fits(typed, path))) ||
		     (*folder && !strcmp(slash, "/SKILL.md") && entry_names(entry, base, folder));

	free(folder);
	free(whole);
	return names;
}

/* Whether an entry with this sign names the file. */
static bool is_listed(const json_t *entries, char sign, const char *base, const char *path)
{
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const char *entry = json_string_value(json_array_get(entries, i));

		if (entry && sign_of(entry) == sign && entry_names(entry, base, path))
			return true;
	}
	return false;
}

static bool is_left_out(const json_t *entries, const char *base, const char *path)
{
	return is_listed(entries, '-', base, path) ||
	       (is_listed(entries, '!', base, path) && !is_listed(entries, '+', base, path));
}

static void add_found(json_t *found, const char *path, const char *source, const char *scope,
		      const char *origin)
{
	json_array_append_new(found,
			      json_pack("{s:o, s:s, s:s, s:s}", "path", json_string_nocheck(path),
					"source", source, "scope", scope, "origin", origin));
}

/* Returns whether there is such a place. */
static bool add_place(const struct scope *scope, const char *base, const char *typed, int where,
		      const char *source)
{
	char *place = resolve(base, typed);
	bool exists = access(place, F_OK) == 0;
	struct list paths = { 0 };

	if (exists)
		search(place, where, &paths);
	for (size_t i = 0; i < paths.count; i++)
		if (!is_left_out(scope->entries, base, paths.items[i]))
			add_found(scope->found, paths.items[i], source, scope->name, "top-level");
	list_release_with_items(&paths);
	free(place);
	return exists;
}

/* `base` is the folder of the scope's settings.json. */
static void add_pi_places(const struct scope *scope, const char *base, enum command_kind kind)
{
	for (size_t i = 0; i < json_array_size(scope->entries); i++) {
		const char *entry = json_string_value(json_array_get(scope->entries, i));

		if (!strchr("!-+", *entry) &&
		    !add_place(scope, base, entry, kinds[kind].in_listed_folder, "local"))
			complain_once(
				"%s/settings.json: ignored \"%s\" in %s: no such file or folder",
				base, entry, kinds[kind].name);
	}
	add_place(scope, base, kinds[kind].name, kinds[kind].in_own_folder, "auto");
}

/* Takes the path of an .agents/skills, or NULL, and frees it. */
static void add_shared_skills(const struct scope *scope, char *path)
{
	const char *base = path ? dirname(path) : NULL;

	if (base && !files_is_planted(base))
		add_place(scope, base, "skills", SEARCH_SKILLS | SEARCH_BELOW, "auto");
	free(path);
}

/* Adds the files that one entry of a package's manifest names. glob() has no **, so the folder
 * before that is searched, and its files are matched. */
static void search_package(const char *root, const char *entry, int where, struct list *paths)
{
	char *start = resolve(root, entry), *any_depth = strstr(start, "/**");
	struct list below = { 0 };
	glob_t matches = { 0 };

	if (any_depth)
		*any_depth = '\0';
	glob(start, 0, NULL, &matches);
	for (size_t i = 0; i < matches.gl_pathc; i++)
		search(matches.gl_pathv[i], where, &below);
	for (size_t i = 0; i < below.count; i++)
		if (!any_depth || entry_names(entry, root, below.items[i]))
			list_add(paths, xstrdup(below.items[i]));
	list_release_with_items(&below);
	globfree(&matches);
	free(start);
}

/* A filter with plain patterns keeps only what those match, and an empty one keeps nothing. */
static bool passes_filter(const json_t *filter, const char *root, const char *path)
{
	bool keeps_the_rest = !filter || json_array_size(filter);

	for (size_t i = 0; i < json_array_size(filter); i++)
		keeps_the_rest &= sign_of(json_string_value(json_array_get(filter, i))) != '\0';
	return !is_left_out(filter, root, path) &&
	       (keeps_the_rest || is_listed(filter, '\0', root, path) ||
		is_listed(filter, '+', root, path));
}

static void add_package(json_t *found, const json_t *package, enum command_kind kind)
{
	const json_t *manifest = json_object_get(package, "manifest");
	const json_t *entries = json_object_get(manifest, kinds[kind].name);
	const json_t *filter =
		json_object_get(json_object_get(package, "filter"), kinds[kind].name);
	const char *root = json_get_string(package, "root", "");
	struct list paths = { 0 };

	if (!manifest)
		search_package(root, kinds[kind].name, kinds[kind].in_listed_folder, &paths);
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const char *entry = json_string_value(json_array_get(entries, i));

		if (entry && !sign_of(entry))
			search_package(root, entry, kinds[kind].in_listed_folder, &paths);
	}
	for (size_t i = 0; i < paths.count; i++)
		if (!is_left_out(entries, root, paths.items[i]) &&
		    passes_filter(filter, root, paths.items[i]))
			add_found(found, paths.items[i], json_get_string(package, "source", ""),
				  json_get_string(package, "scope", ""), "package");
	list_release_with_items(&paths);
}

json_t *places_find(enum command_kind kind)
{
	const struct pi_setup *setup = pi_setup_here();
	json_t *found = json_array();
	struct scope project = { "project", json_object_get(setup->project, kinds[kind].name),
				 found };
	struct scope user = { "user", json_object_get(setup->user, kinds[kind].name), found };
	char *project_base = setup->trust == TRUST_YES ? resolve(setup->cwd, ".pi") : NULL;
	char *pi_dir = dirs_pi("");
	char *user_base = pi_dir ? resolve(setup->cwd ? setup->cwd : "/", pi_dir) : NULL;

	if (project_base)
		add_pi_places(&project, project_base, kind);
	for (size_t i = 0;
	     project_base && kind == SKILL && i < json_array_size(setup->skill_folders); i++)
		add_shared_skills(&project, xstrdup(json_string_value(
						    json_array_get(setup->skill_folders, i))));
	if (user_base)
		add_pi_places(&user, user_base, kind);
	if (kind == SKILL)
		add_shared_skills(&user, dirs_home(".agents/skills"));
	for (void *at = json_object_iter(setup->packages); at;
	     at = json_object_iter_next(setup->packages, at))
		add_package(found, json_object_iter_value(at), kind);
	free(user_base);
	free(pi_dir);
	free(project_base);
	return found;
}
