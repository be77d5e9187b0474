#include "store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/program.h"
#include "proc/process.h"
#include "session/lock.h"

#define DAY_REFS "refs/days/"
/* Holds `top` and `prefix`. It is also the store's lock, and its time is that of the last run. */
#define PLACE_FILE "place"
/* These outweigh the project's own, so every file is stored byte for byte. */
#define ATTRIBUTES "* -text -filter -ident -working-tree-encoding\n"

extern char **environ;

enum { SECONDS_A_DAY = 86400 };

static FILE *file_with(struct span content)
{
	FILE *file = tmpfile();

	if (!file || file_write_all(fileno(file), content) < 0)
		die(EXIT_ERROR, "cannot write a temporary file: %s", strerror(errno));
	rewind(file);
	return file;
}

static void take_content(FILE *file, struct buf *out)
{
	if (out && (lseek(fileno(file), 0, SEEK_SET) < 0 ||
		    file_read_all(fileno(file), out, SIZE_MAX / 2) < 0))
		die(EXIT_ERROR, "cannot read a temporary file: %s", strerror(errno));
	fclose(file);
}

static bool run_git(const char *const *words, struct span input, struct buf *output,
		    struct buf *complaint)
{
	FILE *in = file_with(input), *out = file_with(NO_SPAN), *err = file_with(NO_SPAN);
	struct list argv = { 0 };
	int status;

	list_add_words(&argv, WORDS("git", "-c", "core.fsync=objects,index", "-c",
				    "core.fsyncMethod=batch", "-c", "core.protectNTFS=false"));
	list_add_words(&argv, words);
	pid_t pid = spawn(&(struct spawn){ .argv = argv.items,
					   .fds = { fileno(in), fileno(out), fileno(err) } });
	if (pid < 0 || waitpid(pid, &status, 0) < 0)
		die(EXIT_ERROR, "checkpoints need the program git: %s", strerror(errno));
	fclose(in);
	take_content(out, output);
	take_content(err, complaint);
	list_release(&argv);
	return !status;
}

void git(const char *const *words, struct span input, struct buf *output)
{
	struct buf complaint = { 0 };

	if (!run_git(words, input, output, &complaint))
		die(EXIT_ERROR, "git failed on the snapshots in %s: %s", getenv("GIT_DIR"),
		    buf_text(&complaint));
	buf_release(&complaint);
}

char *git_id(const char *const *words, struct span input)
{
	struct buf id = { 0 };

	git(words, input, &id);
	buf_set_len(&id, span_trim(buf_span(&id)).len);
	return buf_detach(&id);
}

bool git_succeeds(const char *const *words)
{
	return run_git(words, NO_SPAN, NULL, NULL);
}

void items_add(struct buf *items, const char *lead, const char *path)
{
	buf_add_text(items, lead);
	buf_add(items, (struct span){ path, strlen(path) + 1 });
}

void index_update(struct buf *entries)
{
	if (entries->len)
		git(WORDS("update-index", "-z", "--index-info"), buf_span(entries), NULL);
	buf_release(entries);
}

static void forget_git_variables(void)
{
	for (char **variable = environ; *variable;) {
		char *name = span_copy((struct span){ *variable, strcspn(*variable, "=") });
		bool is_gits = span_starts_with(span_of(name), "GIT_") && getenv(name);

		if (is_gits)
			unsetenv(name);
		variable = is_gits ? environ : variable + 1;
		free(name);
	}
}

/* With no settings but the store's own, no hook or filter is defined. */
static void enter(const struct store *store)
{
	setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
	setenv("GIT_CONFIG_NOSYSTEM", "1", 1);
	setenv("GIT_DIR", store->path, 1);
	unsetenv("GIT_WORK_TREE");
	char *ready = xformat("%s/info/attributes", store->path);
	if (access(ready, F_OK) < 0)
		git(WORDS("init", "--bare", "--template=", "--object-format=sha1"), NO_SPAN, NULL);
	free(ready);
	setenv("GIT_WORK_TREE", store->top, 1);
	if (chdir(store->top) < 0)
		die(EXIT_ERROR, "cannot enter %s: %s", store->top, strerror(errno));
}

void store_put_info(const struct store *store, const char *name, struct span content)
{
	char *path = xformat("%s/info", store->path);
	int folder = file_make_dirs(path, 0700) == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	if (folder < 0 || file_replace_at(folder, name, content, false) < 0)
		die(EXIT_ERROR, "cannot write in %s: %s", path, strerror(errno));
	close(folder);
	free(path);
}

static char *path_of(const char *name)
{
	char *rest = xformat("checkpoints/%s", name), *path = dirs_state(rest);

	if (!path)
		die(EXIT_ERROR, "nowhere to keep checkpoints: set HOME or XDG_STATE_HOME");
	free(rest);
	return path;
}

static void lock(struct store *store, int flags)
{
	store->path = path_of(store->name);
	char *place = xformat("%s/" PLACE_FILE, store->path);
	char *stale = xformat("%s/index.lock", store->path);

	if (flags & O_CREAT)
		file_make_dirs(store->path, 0700);
	store->lock_fd = open(place, O_RDWR | O_CLOEXEC | flags, 0600);
	if (store->lock_fd < 0 && errno == ENOENT && !(flags & O_CREAT))
		die(EXIT_ERROR, "the snapshots are gone from %s; they are kept for %d days",
		    store->path, STORE_KEEPS_DAYS);
	if (store->lock_fd < 0 || lock_wait(store->lock_fd, 0) < 0)
		die(EXIT_ERROR, "cannot lock %s: %s", place, strerror(errno));
	unlink(stale);
	free(stale);
	free(place);
}

void store_open(struct store *store, const char *name)
{
	struct buf place = { 0 };

	*store = (struct store){ .name = xstrdup(name) };
	lock(store, 0);
	if (file_read_all(store->lock_fd, &place, FILE_SIZE_MAX) < 0 ||
	    strlen(buf_text(&place)) == place.len)
		die(EXIT_ERROR, "%s is damaged; remove it", store->path);
	store->prefix = xstrdup(place.data + strlen(place.data) + 1);
	store->top = buf_detach(&place);
	forget_git_variables();
	enter(store);
}

static long day_of(time_t moment)
{
	return (long)(moment / SECONDS_A_DAY);
}

void store_keep(const char *object, const char *other)
{
	long day = day_of(time(NULL));
	char *updates = xformat("update " DAY_REFS "%ld/%s %s\nupdate " DAY_REFS "%ld/%s %s\n", day,
				object, object, day, other, other);

	git(WORDS("update-ref", "--stdin"), span_of(updates), NULL);
	free(updates);
}

static void prune_snapshots(long oldest_day)
{
	struct buf refs = { 0 }, deletions = { 0 };

	git(WORDS("for-each-ref", "--format=%(refname)", DAY_REFS), NO_SPAN, &refs);
	for (struct span rest = buf_span(&refs), ref; span_next_line(&rest, &ref);)
		if (strtol(ref.data + strlen(DAY_REFS), NULL, 10) < oldest_day)
			buf_printf(&deletions, "delete %.*s\n", (int)ref.len, ref.data);
	if (deletions.len) {
		git(WORDS("update-ref", "--stdin"), buf_span(&deletions), NULL);
		git(WORDS("repack", "-a", "-d", "--no-write-bitmap-index"), NO_SPAN, NULL);
		git(WORDS("prune"), NO_SPAN, NULL);
	}
	buf_release(&deletions);
	buf_release(&refs);
}

static void prune_stores(long oldest_day)
{
	char *all = path_of("");
	DIR *stores = opendir(all);

	for (struct dirent *entry; stores && (entry = readdir(stores));) {
		char *path = xformat("%s%s", all, entry->d_name);
		char *place = xformat("%s/" PLACE_FILE, path);
		struct stat status;

		if (entry->d_name[0] != '.' && stat(place, &status) == 0 &&
		    day_of(status.st_mtime) < oldest_day)
			file_remove_tree(path);
		free(place);
		free(path);
	}
	if (stores)
		closedir(stores);
	free(all);
}

/* In a worktree or submodule .git is a file, and git knows where the repository's files are. */
static char *project_file(const char *top, const char *name)
{
	char *dot_git = xformat("%s/.git", top), *path = xformat("%s/%s", dot_git, name);
	struct buf found = { 0 };

	if (access(path, F_OK) < 0 && errno == ENOTDIR &&
	    run_git(WORDS("--git-dir", dot_git, "rev-parse", "--git-path", name), NO_SPAN, &found,
		    NULL)) {
		free(path);
		path = span_copy(span_trim(buf_span(&found)));
	}
	buf_release(&found);
	free(dot_git);
	return path;
}

/* Git gets only the project's index, not its settings, which could name commands. */
void store_list_tracked_ignored(const struct store *store, struct buf *paths)
{
	char *directory = xformat("./%s", store->prefix);

	setenv("GIT_INDEX_FILE", store->project_index, 1);
	run_git(WORDS("--literal-pathspecs", "ls-files", "-z", "--cached", "--ignored",
		      "--exclude-standard", "--", directory),
		NO_SPAN, paths, NULL);
	unsetenv("GIT_INDEX_FILE");
	free(directory);
}

/* The patterns to ignore that are in no .gitignore: the user's, then the repository's. */
static void read_excludes(const char *top, struct buf *patterns)
{
	char *own = project_file(top, "info/exclude");
	struct buf file = { 0 };
	struct stat status;

	if (run_git(WORDS("config", "-z", "--global", "--includes", "--path", "core.excludesFile"),
		    NO_SPAN, &file, NULL))
		file_read(buf_text(&file), patterns, FILE_SIZE_MAX);
	buf_add_char(patterns, '\n');
	if (lstat(own, &status) == 0 && S_ISREG(status.st_mode))
		file_read(own, patterns, FILE_SIZE_MAX);
	buf_release(&file);
	free(own);
}

static void open_at(struct store *store, const char *directory, size_t top_len)
{
	const char *below = directory + top_len + (directory[top_len] == '/');
	struct buf place = { 0 }, excludes = { 0 };
	struct stat before;

	store->top = span_copy((struct span){ directory, top_len });
	store->prefix = xformat("%s%s", below, *below ? "/" : "");
	items_add(&place, "", store->top);
	items_add(&place, "", store->prefix);
	store->name = xformat("%016" PRIx64, span_hash(buf_span(&place)));
	lock(store, O_CREAT);
	if (fstat(store->lock_fd, &before) < 0 ||
	    file_write_all(store->lock_fd, buf_span(&place)) < 0)
		die(EXIT_ERROR, "cannot write in %s: %s", store->path, strerror(errno));
	forget_git_variables();
	store->project_index = project_file(store->top, "index");
	read_excludes(store->top, &excludes);
	enter(store);
	store_put_info(store, "exclude", buf_span(&excludes));
	store_put_info(store, "attributes", span_of(ATTRIBUTES));
	long today = day_of(time(NULL));
	if (!before.st_size || day_of(before.st_mtime) != today) {
		prune_snapshots(today - STORE_KEEPS_DAYS);
		prune_stores(today - STORE_KEEPS_DAYS);
	}
	buf_release(&excludes);
	buf_release(&place);
}

void store_open_here(struct store *store)
{
	char *directory = realpath(".", NULL);

	if (!directory)
		die(EXIT_ERROR, "cannot find the working directory: %s", strerror(errno));
	struct span repository = dirs_repository(directory);
	open_at(store, directory, repository.len ? repository.len : strlen(directory));
	/* A repository that ignores the whole directory is not its project. */
	if (*store->prefix && git_succeeds(WORDS("check-ignore", "--no-index", directory))) {
		store_close(store);
		open_at(store, directory, strlen(directory));
	}
	free(directory);
}

void store_close(struct store *store)
{
	file_close(&store->lock_fd);
	free(store->name);
	free(store->path);
	free(store->top);
	free(store->prefix);
	free(store->project_index);
}
