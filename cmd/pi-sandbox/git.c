#include "git.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "base/program.h"
#include "git_config.h"
#include "scripts.h"
#include "session/lock.h"
#include "subfolder.h"
#include "toolchains.h"
#include "tree.h"

/* The user's settings that decide what a commit holds, or how git's output looks. */
static const char carried_keys[] =
	"user.name user.email author.* committer.* init.defaultbranch core.autocrlf core.eol "
	"core.quotepath safe.directory filter.lfs.* pull.rebase pull.ff merge.conflictstyle "
	"diff.algorithm protocol.file.allow core.hookspath";

/* The working directory's repository: its work tree, git's folder for that, and the folder that
 * commits go to. The last is NULL if tools may not write there. */
static char *top, *git_dir, *storage;
static struct git_config config;

static bool leads_to(const char *path, const char *expected)
{
	return path && !strcmp(path, expected);
}

/* The real path of the .git file that a linked worktree's own repository folder names, or NULL. */
static char *worktree_git_file(const char *folder)
{
	struct buf text = { 0 };

	if (!tree_read_file(xformat("%s/gitdir", folder), &text))
		return NULL;
	return tree_resolve(folder, span_copy(span_trim(buf_span(&text))));
}

/* A tool can write a .git file that names any repository. So the repository must name this work
 * tree in return, as git's own do. Returns the folder that commits go to, or NULL. */
static char *find_storage(const char *dot_git)
{
	const char *work_tree = git_config_get(&config, "core.worktree");
	char *worktrees = tree_parent(git_dir);
	char *common = tree_parent(worktrees);

	if (!strcmp(git_dir, dot_git))
		return git_dir;
	if (!tree_has(git_dir, "commondir"))
		return work_tree && leads_to(tree_resolve(git_dir, work_tree), top) ? git_dir
										    : NULL;

	bool names_us = leads_to(worktree_git_file(git_dir), dot_git);
	bool is_in_repository = !strcmp(tree_name(worktrees), "worktrees") &&
				tree_has(common, "objects") && tree_has(common, "HEAD");
	return names_us && is_in_repository ? common : NULL;
}

void git_grant_repository(struct sandbox *box)
{
	struct span found = dirs_repository(box->directory);
	char *dot_git = found.len ? dirs_join(found, ".git") : NULL;

	if (dot_git) {
		top = span_copy(found);
		git_dir = path_follow_git(dot_git);
	}
	if (!box->is_trial)
		git_config_read(&config, git_dir, sandbox_writable(box));
	if (!dot_git || !git_dir || !tree_has(git_dir, "HEAD") || !top[1] ||
	    (box->home && path_is_within(box->home, top)))
		return;
	if (view_access(&box->view, top) != WRITE)
		view_grant(&box->view, top, READ);
	if ((storage = find_storage(dot_git)) && view_access(&box->view, storage) != WRITE)
		sandbox_grant_write(box, storage);
}

/* A hook may be a link to a script in the project. Husky's hooks, in .husky/_, run those above. */
static void protect_hooks(struct sandbox *box, const char *folder)
{
	struct list links = tree_list(folder, TREE_LINKS);

	sandbox_protect(box, folder);
	for (size_t i = 0; i < links.count; i++)
		sandbox_protect(box, links.items[i]);
	if (!strcmp(tree_name(folder), "_"))
		sandbox_protect(box, tree_parent(folder));
}

static void protect_named_files(struct sandbox *box, const struct git_config *named,
				const char *work_tree)
{
	for (size_t i = 0; i < named->count; i++) {
		const struct git_setting *setting = &named->settings[i];
		const char *file = setting->file, *path = NULL;

		if (file && (!i || !leads_to(setting[-1].file, file)))
			sandbox_protect(box, file);
		if (!strcmp(setting->key, "core.hookspath")) {
			if ((path = tree_resolve(work_tree, setting->value)) &&
			    strcmp(path, work_tree) != 0)
				protect_hooks(box, path);
		} else if (name_matches(setting->key, "include.path includeif.*.path")) {
			if (file && (path = tree_resolve(tree_parent(file), setting->value)))
				sandbox_protect(box, path);
		} else if (!git_setting_is_harmless(setting) && strchr(setting->value, '/')) {
			scripts_protect(box, setting->value + (*setting->value == '!'), false);
		}
	}
}

/* Git takes a linked worktree for deleted if it cannot see its .git file. */
static void show_worktree(struct sandbox *box, const char *folder)
{
	char *dot_git = worktree_git_file(folder);

	if (dot_git && !strcmp(tree_name(dot_git), ".git") && !file_is_folder(dot_git) &&
	    leads_to(path_follow_git(dot_git), folder))
		view_show(&box->view, dot_git);
}

/* A worktree that is added outside later does look deleted, and git would prune it with its index.
 * So the folder of worktrees is read-only. Each worktree that is there now has a place of its own,
 * which stays writable. The sweep removes the folder if it is empty, and nobody holds the lock. */
static void protect_worktrees(struct sandbox *box, const char *repository)
{
	char *folder = xformat("%s/worktrees", repository);
	struct stat like;

	if (view_access(&box->view, folder) != WRITE || stat(repository, &like) < 0)
		return;
	bool is_new = mkdir(folder, 0700) == 0;
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC); /* stays open */

	if (is_new && (fchmod(fd, like.st_mode & 07777) < 0 ||
		       (geteuid() == 0 && fchown(fd, like.st_uid, like.st_gid) < 0)))
		complain("cannot give %s the permissions of its repository", folder);
	if (fd < 0)
		return;
	lock_try_shared(fd, 0);
	view_restrict(&box->view, folder, READ);
	view_grant(&box->view, folder, READ)->is_mount_only = true;
}

static void protect_repository(struct sandbox *box, const char *folder)
{
	struct git_config own = { 0 };
	struct buf text = { 0 };

	for (const char *const *name = WORDS("config", "config.worktree", "commondir", "gitdir");
	     *name; name++)
		if (tree_has(folder, *name))
			sandbox_protect(box, xformat("%s/%s", folder, *name));
	show_worktree(box, folder);
	if (tree_has(folder, "objects"))
		protect_worktrees(box, folder);
	if (tree_has(folder, "hooks"))
		protect_hooks(box, xformat("%s/hooks", folder));
	/* Few repositories name other files, and git takes a millisecond for each. */
	if (leads_to(git_dir, folder) || !tree_read_file(xformat("%s/config", folder), &text) ||
	    !text.len ||
	    (!strstr(lower_case(text.data), "hookspath") && !strstr(text.data, "include")))
		return;
	git_config_read(&own, folder, sandbox_writable(box));
	const char *work_tree = git_config_get(&own, "core.worktree");
	work_tree = tree_resolve(folder, work_tree                           ? work_tree
					 : strcmp(tree_name(folder), ".git") ? "."
									     : "..");
	protect_named_files(box, &own, work_tree ? work_tree : folder);
}

void git_protect_all(struct sandbox *box)
{
	const struct triggers *found = &box->triggers;

	for (size_t i = 0; i < found->git_dirs.count; i++)
		protect_repository(box, found->git_dirs.items[i]);
	for (size_t i = 0; i < found->git_files.count; i++)
		if (!tree_read_link(found->git_files.items[i]))
			sandbox_protect(box, found->git_files.items[i]);
	/* An empty .pi has nothing to protect, and as a mount it would be in the way of git clean.
	 */
	for (size_t i = 0; i < found->pi_folders.count; i++)
		if (tree_list(found->pi_folders.items[i], TREE_ALL).count)
			sandbox_protect(box, found->pi_folders.items[i]);
	protect_named_files(box, &config, top ? top : box->directory);
}

/* Git can't read a hidden file, such as a session in the project, and so must pass over it. */
static void add_hidden_places(const struct sandbox *box, struct buf *patterns)
{
	const char *root = top ? top : box->directory;

	FOR_EACH_PLACE (place, &box->view) {
		if (place->access != HIDDEN || !path_is_within(place->path, root))
			continue;
		buf_add_char(patterns, '\n');
		git_add_pattern(patterns, place->path + strlen(root));
	}
}

/* The user's own file of that name, or the file that `key` names in its place. */
static struct buf read_user_file(struct sandbox *box, const char *name, const char *key)
{
	const char *named = git_config_get(&config, key);
	char *path = named ? dirs_expand(named) : dirs_config(xformat("../git/%s", name));
	struct buf text = { 0 };

	if (path && !named)
		path = path_tidy(path);
	if (path && !path_passes_through(path, sandbox_writable(box)) &&
	    tree_read_file(path_resolve(path, NULL), &text) && named)
		view_show(&box->view, path);
	return text;
}

static void show_identity(struct sandbox *box)
{
	char *inside = box->home ? xformat("%s/.config/git", box->home) : NULL;
	char *folder = sandbox_private(box, "git");
	struct buf patterns = read_user_file(box, "ignore", "core.excludesfile");
	struct buf attributes = read_user_file(box, "attributes", "core.attributesfile");
	struct buf text = { 0 };

	for (size_t i = 0; i < config.count; i++)
		if (!strcmp(config.settings[i].scope, "global") &&
		    name_matches(config.settings[i].key, carried_keys))
			git_setting_add(&text, &config.settings[i]);
	/* To note a new branch's upstream, git would write the repository's protected config. */
	if (git_dir)
		buf_add_text(&text, "[branch]\n\tautoSetupMerge = false\n");
	add_hidden_places(box, &patterns);
	sandbox_write(folder, "config", buf_span(&text), 0600);
	sandbox_write(folder, "ignore", buf_span(&patterns), 0600);
	sandbox_write(folder, "attributes", buf_span(&attributes), 0600);
	if (inside && !path_passes_through(inside, sandbox_writable(box)) &&
	    !view_shows(&box->view, path_resolve(inside, NULL)))
		view_grant(&box->view, inside, READ)->source = folder;
}

void git_show_hooks(struct sandbox *box)
{
	struct git_setting *named = git_config_find(&config, "core.hookspath");
	char *folder = named ? dirs_expand(named->value) : NULL;

	/* A tool may have written the repository's config, but not the user's. */
	if (!folder || *folder != '/' || is_one_of(named->scope, "local|worktree"))
		return;
	struct list paths = tree_list(folder, TREE_LINKS);

	named->value = folder; /* under Landlock, ~ is another folder */
	toolchains_show_fixed(box, folder);
	for (size_t i = 0; i < paths.count; i++)
		toolchains_show_fixed(box, paths.items[i]);
}

void git_furnish(struct sandbox *box)
{
	const char *hooks = git_config_get(&config, "core.hookspath");

	if (box->is_trial)
		return;
	show_identity(box);
	if (storage && view_access(&box->view, top) != WRITE)
		subfolder_guard(box, top, git_dir,
				hooks ? dirs_absolute_in(top, hooks)
				      : xformat("%s/hooks", storage));
}
