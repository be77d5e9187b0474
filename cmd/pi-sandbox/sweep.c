#include "sweep.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/program.h"
#include "git_config.h"
#include "session/lock.h"
#include "session/private.h"
#include "snapshot.h"
#include "tree.h"

#define MADE_INSIDE "it was made during a sandboxed run, and could run a command outside"

#define REBASE_STEPS "rebase-merge/git-rebase-todo"

static const char repository_files[] = "config config.worktree commondir hooks " REBASE_STEPS;

/* A trigger is noted by its path, with a file's content, or with where a .git leads. */
void sweep_note(const struct sandbox *box, struct buf *before)
{
	const struct triggers *found = &box->triggers;

	for (size_t i = 0; i < found->git_dirs.count; i++) {
		for (const char *const *name = words_of(repository_files); *name; name++) {
			char *path = xformat("%s/%s", found->git_dirs.items[i], *name);
			struct buf content = { 0 };

			tree_read_file(path, &content);
			if (tree_has(found->git_dirs.items[i], *name))
				pairs_add(before, path, buf_span(&content));
			buf_release(&content);
		}
	}
	for (size_t i = 0; i < found->git_files.count; i++) {
		const char *target = path_follow_git(found->git_files.items[i]);

		pairs_add(before, found->git_files.items[i], span_of(target ? target : ""));
	}
	for (size_t i = 0; i < found->pi_folders.count; i++)
		if (tree_list(found->pi_folders.items[i], TREE_ALL).count)
			pairs_add(before, found->pi_folders.items[i], NO_SPAN);
}

/* To the state folder, or, from another file system, to another name beside it. */
bool sweep_set_aside(const char *path, const char *why)
{
	if (lstat(path, &(struct stat){ 0 }) < 0 && (errno == ENOENT || errno == ENOTDIR))
		return true;
	char *folder = sandbox_state_path(SANDBOX_SET_ASIDE "/XXXXXX");
	bool has_folder = file_make_parent_dirs(folder, 0700) == 0 && mkdtemp(folder);
	char *aside = xformat("%s/%s", folder, tree_name(path));
	int parent = tree_make_parent(path);

	if (!has_folder || renameat(parent, tree_name(path), AT_FDCWD, aside) < 0) {
		rmdir(folder);
		aside = tree_rename_aside(parent, tree_name(path));
	}
	if (aside)
		complain("set aside %s as %s: %s", path, aside, why);
	else if (errno != ENOENT)
		complain("cannot set aside %s (%s); look at it before you go on: %s", path,
			 strerror(errno), why);
	file_close(&parent);
	return aside || errno == ENOENT;
}

/* Sets aside a new folder's entries, but for those that match a `harmless` pattern. */
static bool sweep_folder(struct span before, const char *folder, const char *harmless)
{
	struct stat status;
	bool good = true;

	if (pairs_get(before, folder).data || lstat(folder, &status) < 0)
		return true;
	if (!S_ISDIR(status.st_mode) || access(folder, R_OK | X_OK) < 0)
		return sweep_set_aside(folder, MADE_INSIDE);
	struct list entries = tree_list(folder, TREE_ALL);
	for (size_t i = 0; i < entries.count; i++) {
		const char *name = tree_name(entries.items[i]);

		if (!name_matches(name, harmless) && !strstr(name, ".set-aside-"))
			good &= sweep_set_aside(entries.items[i], MADE_INSIDE);
	}
	return good;
}

bool sweep_pi_folder(struct span before, const char *path)
{
	return sweep_folder(before, path, "prompts skills *.md");
}

/* Git's own leads from REPOSITORY/worktrees/NAME to REPOSITORY, which must be swept too. */
static bool is_own_commondir(const char *git_dir, struct span content, const struct triggers *found)
{
	char *worktrees = tree_parent(git_dir);

	return span_is(content, "../..\n") && !strcmp(tree_name(worktrees), "worktrees") &&
	       list_has(&found->git_dirs, tree_parent(worktrees));
}

static bool may_stay(const struct git_setting *setting, const struct git_config *old,
		     const char *git_dir, const struct list *writable)
{
	for (size_t i = 0; i < old->count; i++)
		if (!strcmp(old->settings[i].key, setting->key) &&
		    !strcmp(old->settings[i].value, setting->value))
			return true;
	if (strcmp(setting->key, "core.worktree") != 0)
		return git_setting_is_harmless(setting);
	/* A submodule has one. Leading elsewhere, it would make git write outside the project. */
	char *tree = path_resolve(
		*setting->value == '/' ? setting->value : xformat("%s/%s", git_dir, setting->value),
		NULL);
	return tree && path_passes_through(tree, writable->items);
}

/* The whole file is set aside, and one with its harmless part takes its place. */
static bool replace_file(const char *path, struct buf *kept, const char *why)
{
	struct buf snapshot = { 0 };

	pairs_add(&snapshot, path, span_of(xformat("%06o%s", S_IFREG | 0644, buf_text(kept))));
	return sweep_set_aside(path, why) && snapshot_restore(buf_span(&snapshot));
}

/* 'git rebase --continue' runs each step that starts with "exec" or "x". */
static bool sweep_rebase(const char *path, struct span old_text, struct span text)
{
	char *old_lines = xformat("\n%s\n", span_copy(old_text));
	struct buf kept = { 0 };
	bool has_new_command = false;

	for (struct span line; span_next_line(&text, &line);) {
		char *step = span_copy(span_trim(line));

		if (name_matches(step, "exec* x*") && !strstr(old_lines, xformat("\n%s\n", step)))
			has_new_command = true;
		else
			buf_printf(&kept, "%s\n", step);
	}
	return !has_new_command ||
	       replace_file(path, &kept,
			    "it gained exec steps during a sandboxed run; its other steps stay");
}

static bool sweep_config(const char *path, struct span old_text, struct span text,
			 const struct list *writable)
{
	char *git_dir = tree_parent(path);
	struct git_config old = { 0 }, now = { 0 };
	struct buf kept = { 0 };
	struct list removed = { 0 };

	git_config_parse(&old, old_text, writable->items);
	if (!git_config_parse(&now, text, writable->items)) {
		buf_add(&kept, old_text);
		list_add(&removed, "lines that git can't read");
	}
	for (size_t i = 0; i < now.count; i++) {
		if (may_stay(&now.settings[i], &old, git_dir, writable))
			git_setting_add(&kept, &now.settings[i]);
		else
			list_add(&removed, now.settings[i].key);
	}
	return !removed.count ||
	       replace_file(path, &kept,
			    xformat("it gained %s during a sandboxed run; its other settings stay",
				    list_join(&removed, ", ")));
}

/* The folder that the sandbox made to protect; see git.c. Git, too, removes it when it is empty. */
static void remove_empty_worktrees(const char *git_dir)
{
	char *folder = xformat("%s/worktrees", git_dir);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd >= 0 && !lock_is_held(fd, 0, NULL))
		rmdir(folder);
	file_close(&fd);
}

static bool sweep_repository(struct span before, const char *git_dir, const struct triggers *found,
			     const struct list *writable)
{
	bool good = sweep_folder(before, xformat("%s/hooks", git_dir), "*.sample");

	for (const char *const *name =
		     WORDS("commondir", "config", "config.worktree", REBASE_STEPS);
	     *name; name++) {
		char *path = xformat("%s/%s", git_dir, *name);
		struct span old = pairs_get(before, path);
		struct buf text = { 0 };
		bool is_file = tree_read_file(path, &text);

		if (!old.data)
			old = span_of("");
		else if (span_equal(old, buf_span(&text)))
			continue;
		if (is_file && !strcmp(*name, REBASE_STEPS))
			good &= sweep_rebase(path, old, buf_span(&text));
		else if (is_file && strcmp(*name, "commondir") != 0)
			good &= sweep_config(path, old, buf_span(&text), writable);
		else if (!is_file || !is_own_commondir(git_dir, buf_span(&text), found))
			good &= sweep_set_aside(path, MADE_INSIDE);
	}
	remove_empty_worktrees(git_dir);
	return good;
}

/* A new .git may lead only to a repository that is swept: not, say, to one in the private /tmp. */
static bool sweep_git_file(struct span before, const char *path, const struct triggers *found)
{
	const char *target = path_follow_git(path);

	return !target || span_is(pairs_get(before, path), target) ||
	       list_has(&found->git_dirs, target) || sweep_set_aside(path, MADE_INSIDE);
}

bool sweep_all(struct span before, const struct list *writable)
{
	struct triggers found = { 0 };
	bool good = true;

	triggers_find(&found, writable, true);
	for (size_t i = 0; i < found.git_dirs.count; i++)
		good &= sweep_repository(before, found.git_dirs.items[i], &found, writable);
	for (size_t i = 0; i < found.git_files.count; i++)
		good &= sweep_git_file(before, found.git_files.items[i], &found);
	for (size_t i = 0; i < found.pi_folders.count; i++)
		good &= sweep_pi_folder(before, found.pi_folders.items[i]);
	return good;
}
