#include "search/survey.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/platform.h"
#include "base/utf8.h"

enum { ENTRIES_MAX = 500 * 1000 };

/* A line of an ignore file. */
struct ignore {
	struct glob *glob;
	size_t folder_len; /* of the path that it is relative to, with its slash */
	bool is_exception, is_for_names;
};

struct walk {
	struct survey *survey;
	struct buf path; /* ends in a slash */
	size_t top_len;
	struct ignore *ignores; /* the last that matches decides */
	size_t count, capacity, first;
	bool is_in_repository;
};

static void note_link(struct survey *survey, const char *path, const char *below)
{
	struct stat target;

	if (stat(path, &target) < 0)
		return;
	survey->has_links_to_files |= S_ISREG(target.st_mode);
	if (!S_ISDIR(target.st_mode))
		return;
	while (*below) {
		bool is_odd = *below == '\n' || *below == '\r' || !utf8_char_len(span_of(below));
		size_t len = is_odd ? 1 : utf8_char_len(span_of(below));

		if (strchr("\\*?[]{} ", *below))
			buf_add_char(&survey->links_to_folders, '\\');
		buf_add(&survey->links_to_folders,
			is_odd ? span_of("?") : (struct span){ below, len });
		below += len;
	}
	buf_add_char(&survey->links_to_folders, '\n');
}

static void read_ignores(struct walk *walk, const char *file, size_t folder_len)
{
	struct buf text = { 0 };

	if (file)
		file_read(file, &text, FILE_SIZE_MAX);
	for (struct span rest = utf8_skip_bom(buf_span(&text)), line;
	     span_next_line(&rest, &line);) {
		line = span_trim(line);
		bool is_exception = span_starts_with(line, "!");
		char *pattern = span_copy(span_from(line, is_exception));
		struct ignore ignore = { *pattern && *pattern != '#' ? glob_compile(pattern, false)
								     : NULL,
					 folder_len, is_exception,
					 strcspn(pattern, "/") + 1 >= strlen(pattern) };

		if (ignore.glob && walk->count == walk->capacity)
			walk->ignores = xgrow(walk->ignores, walk->capacity++, sizeof(ignore));
		if (ignore.glob)
			walk->ignores[walk->count++] = ignore;
		free(pattern);
	}
	buf_release(&text);
}

static void read_ignores_of(struct walk *walk, size_t folder_len)
{
	for (const char *const *name =
		     WORDS(".git/info/exclude", ".gitignore", ".ignore", ".rgignore");
	     *name; name++) {
		char *file = xformat("%.*s%s", (int)folder_len, walk->path.data, *name);

		read_ignores(walk, file, folder_len);
		free(file);
	}
}

/* walk->path is taken for a folder, whose own name starts at `name_start`. */
static bool is_ignored(const struct walk *walk, size_t name_start)
{
	for (size_t i = walk->count; i-- > walk->first;) {
		const struct ignore *ignore = &walk->ignores[i];

		if (glob_matches(ignore->glob,
				 span_from(buf_span(&walk->path),
					   ignore->is_for_names ? name_start : ignore->folder_len)))
			return !ignore->is_exception;
	}
	return false;
}

/* The names of all but the plain files. Reads the folder's ignore files, if it has any. */
static struct list read_folder(struct walk *walk)
{
	DIR *folder = opendir(walk->path.data);
	struct list names = { 0 };
	bool has_ignores = false;

	for (struct dirent *entry;
	     folder && (entry = readdir(folder)) && ++walk->survey->entries <= ENTRIES_MAX;) {
		bool is_dotted = entry->d_name[0] == '.';

		has_ignores |=
			is_dotted && is_one_of(entry->d_name, ".git|.gitignore|.ignore|.rgignore");
		if (is_dotted && walk->is_in_repository && walk->path.len > walk->top_len &&
		    !strcmp(entry->d_name, ".git"))
			walk->first = walk->count;
		if (!platform_is_plain_file(entry) &&
		    !(is_dotted && is_one_of(entry->d_name, ".|..|.git")))
			list_add(&names, xstrdup(entry->d_name));
	}
	if (folder)
		closedir(folder);
	if (has_ignores)
		read_ignores_of(walk, walk->path.len);
	list_sort(&names);
	return names;
}

static void visit(struct walk *walk)
{
	size_t len = walk->path.len, count = walk->count, first = walk->first;
	struct list names = read_folder(walk);

	for (size_t i = 0; i < names.count; i++) {
		struct stat status;

		buf_set_len(&walk->path, len);
		buf_add_text(&walk->path, names.items[i]);
		buf_add_char(&walk->path, '/');
		if (is_ignored(walk, len))
			continue;
		buf_set_len(&walk->path, walk->path.len - 1);
		if (lstat(walk->path.data, &status) < 0)
			continue;
		if (S_ISLNK(status.st_mode))
			note_link(walk->survey, walk->path.data,
				  walk->path.data + walk->top_len - 1);
		if (!S_ISDIR(status.st_mode))
			continue;
		buf_add_char(&walk->path, '/');
		list_add(&walk->survey->folders, xstrdup(walk->path.data + walk->top_len));
		visit(walk);
	}
	list_release_with_items(&names);
	while (walk->count > count)
		glob_free(walk->ignores[--walk->count].glob);
	walk->first = first;
}

bool survey_folder(struct survey *survey, const char *folder)
{
	size_t root_len = dirs_repository(folder).len;
	struct walk walk = { .survey = survey, .is_in_repository = root_len };
	char *users_own = dirs_config("../git/ignore"),
	     *tidy = users_own ? path_tidy(users_own) : NULL;

	buf_printf(&walk.path, "%s/", strcmp(folder, "/") ? folder : "");
	walk.top_len = walk.path.len;
	read_ignores(&walk, tidy, walk.top_len);
	for (size_t len = root_len + 1; len < walk.top_len; len++)
		if (walk.path.data[len - 1] == '/')
			read_ignores_of(&walk, len);
	visit(&walk);
	while (walk.count)
		glob_free(walk.ignores[--walk.count].glob);
	free(walk.ignores);
	free(tidy);
	free(users_own);
	buf_release(&walk.path);
	return survey->entries <= ENTRIES_MAX;
}
