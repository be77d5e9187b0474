#include "base/path.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"

enum { LINKS_MAX = 40 };

static char *decode_url_path(const char *at)
{
	struct buf path = { 0 };

	for (; *at; at++) {
		bool escape = at[0] == '%' && isxdigit((unsigned char)at[1]) &&
			      isxdigit((unsigned char)at[2]) && strncmp(at, "%00", 3) != 0;
		buf_add_char(&path,
			     escape ? (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16) : *at);
		at += escape ? 2 : 0;
	}
	return buf_detach(&path);
}

/* Models put @ before the path of a file that is there, but names such as @types are real. */
static bool starts_with_mention(const char *path)
{
	struct stat status;

	if (path[0] != '@' || lstat(path, &status) == 0)
		return false;
	char *first = span_copy((struct span){ path, strcspn(path, "/") });
	bool is_mention = lstat(first, &status) < 0 &&
			  (is_one_of(first, "@|@.|@..|@~") || lstat(path + 1, &status) == 0);
	free(first);
	return is_mention;
}

char *path_from_model(const char *path)
{
	path += starts_with_mention(path);
	if (span_starts_with(span_of(path), "file:///"))
		return decode_url_path(path + strlen("file://"));
	char *expanded = dirs_expand(*path ? path : ".");
	return expanded ? expanded : xstrdup(path);
}

struct walk {
	struct buf at; /* without a last slash, so empty at the root */
	bool follows_links;
	int links_followed;
	struct list *links;
};

static void go_up(struct walk *walk)
{
	if (walk->at.len)
		buf_set_len(&walk->at, (size_t)(strrchr(walk->at.data, '/') - walk->at.data));
}

static bool go(struct walk *walk, const char *path);

static bool follow_link(struct walk *walk)
{
	char target[PATH_MAX];
	ssize_t len = readlink(walk->at.data, target, sizeof(target) - 1);

	if (len < 0)
		return errno == EINVAL || errno == ENOENT || errno == ENOTDIR || errno == EACCES;
	errno = ELOOP;
	if (++walk->links_followed > LINKS_MAX)
		return false;
	target[len] = '\0';
	if (walk->links)
		list_add(walk->links, xstrdup(walk->at.data));
	go_up(walk);
	return go(walk, target);
}

static bool go(struct walk *walk, const char *path)
{
	if (*path == '/')
		buf_set_len(&walk->at, 0);
	while (*(path += strspn(path, "/"))) {
		struct span name = { path, strcspn(path, "/") };

		path += name.len;
		if (span_is(name, "..")) {
			go_up(walk);
		} else if (!span_is(name, ".")) {
			buf_add_char(&walk->at, '/');
			buf_add(&walk->at, name);
			if (walk->follows_links && !follow_link(walk))
				return false;
		}
	}
	return true;
}

static char *walk_to(const char *path, bool follows_links, struct list *links)
{
	struct walk walk = { .links = links };
	char *start = *path == '/' ? xstrdup("/") : realpath(".", NULL);
	bool arrived = start && go(&walk, start);

	walk.follows_links = follows_links;
	arrived = arrived && go(&walk, path);
	char *end = arrived ? xstrdup(walk.at.len ? walk.at.data : "/") : NULL;
	free(start);
	buf_release(&walk.at);
	return end;
}

char *path_resolve(const char *path, struct list *links)
{
	return walk_to(path, true, links);
}

char *path_tidy(const char *path)
{
	return walk_to(path, false, NULL);
}

/* Each ** between slashes, from the offset `from` on, may also stand for no folder. */
static bool matches_from(const char *glob, size_t from, const char *path)
{
	static const char any_folders[] = "/**/";
	const char *stars = strstr(glob + from, any_folders);

	if (!stars)
		return !fnmatch(glob, path, 0);
	size_t start = (size_t)(stars - glob);
	char *without = xformat("%.*s/%s", (int)start, glob, stars + strlen(any_folders));
	bool does = matches_from(glob, start + 1, path) || matches_from(without, start, path);
	free(without);
	return does;
}

bool path_matches(const char *glob, const char *path)
{
	return matches_from(glob, 0, path);
}

bool path_return_to(const char *folder)
{
	return !folder || chdir(folder) == 0 || errno != ENOENT;
}

bool path_is_within(const char *path, const char *folder)
{
	size_t len = strcmp(folder, "/") ? strlen(folder) : 0;

	return !strncmp(path, folder, len) && (!path[len] || path[len] == '/');
}

bool path_is_home_or_root(const char *path)
{
	char *given = dirs_home(""), *home = given ? realpath(given, NULL) : NULL;
	bool is = !strcmp(path, "/") || (home && !strcmp(path, home));

	free(home);
	free(given);
	return is;
}

char *path_follow_git(const char *dot_git)
{
	static const char prefix[] = "gitdir:";
	struct buf text = { 0 };
	struct stat status;
	char *real = NULL;

	if (stat(dot_git, &status) < 0 || !S_ISREG(status.st_mode))
		return path_resolve(dot_git, NULL);
	if (file_read(dot_git, &text, FILE_SIZE_MAX) == 0 &&
	    span_starts_with(buf_span(&text), prefix)) {
		char *named = span_copy(span_trim(span_from(buf_span(&text), strlen(prefix))));
		char *beside = dirs_join(dirs_parent(span_of(dot_git)), named);

		real = path_resolve(*named == '/' ? named : beside, NULL);
		free(beside);
		free(named);
	}
	buf_release(&text);
	return real;
}

const char *path_search_list(void)
{
	return getenv("PATH") ? getenv("PATH") : "/usr/local/bin:/usr/bin:/bin";
}

char *path_next_program(const char *name, const char **folders)
{
	while (*(*folders += strspn(*folders, ":"))) {
		struct span folder = { *folders, strcspn(*folders, ":") };
		char *path = dirs_join(folder, name);
		struct stat status;

		*folders += folder.len;
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return path;
		free(path);
	}
	errno = ENOENT;
	return NULL;
}

char *path_find_program(const char *name)
{
	const char *folders = path_search_list();

	return strchr(name, '/') ? xstrdup(name) : path_next_program(name, &folders);
}

bool path_passes_through(const char *path, const char *const *folders)
{
	struct list steps = { 0 };
	char *real = *path == '/' ? path_resolve(path, &steps) : NULL;
	bool passes = !real;

	if (real)
		list_add(&steps, real);
	for (; *folders; folders++)
		for (size_t i = 0; i < steps.count; i++)
			passes |= path_is_within(steps.items[i], *folders);
	list_release_with_items(&steps);
	return passes;
}

char *path_find_program_outside(const char *name, const char *const *folders)
{
	const char *rest = path_search_list();
	char *path;

	while ((path = path_next_program(name, &rest)) && path_passes_through(path, folders))
		free(path);
	return path;
}

void path_add_quoted(struct buf *out, const char *word)
{
	if (!*word)
		buf_add_text(out, "''");
	for (; *word; word++) {
		if (*word == '\n') /* the shell would drop it after a backslash */
			buf_add_text(out, "'\n'");
		else
			buf_printf(out, strchr(" \t!\"#$&'()*;<>?[\\]`{|}~", *word) ? "\\%c" : "%c",
				   *word);
	}
}

const char *path_as_typed(const char *path)
{
	static struct buf word;

	buf_clear(&word);
	path_add_quoted(&word, path);
	return buf_text(&word);
}
