#include "scan.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/path.h"
#include "look.h"
#include "repository.h"
#include "session/dir.h"
#include "unchanged.h"

/* The part of the directory in which one repository says what is ignored. It is read a level at a
 * time, so that git is asked once for each level. */
struct area {
	struct repository repository;
	const char *folder;             /* the area's top: empty, or ending in a slash */
	size_t *to_read, to_read_count; /* the folders, by their places in the listing */
	struct buf to_judge;            /* the paths to ask git about */
	json_t *ignored;                /* the set of paths that were left unkept for that reason */
};

static void scan_area(struct scan *scan, const char *folder, const char *repository_top);

/* The file or folder of any session, since its agent may be running. */
static bool is_of_a_session(const struct scan *scan, const char *path)
{
	const char *suffix = strstr(path, ".jsonl");

	if (!suffix)
		return false;
	char *session = xformat("%.*s.jsonl", (int)(suffix - path), path);
	char *lock = session_dir_path(session, DIR_LOCK);

	return (!strcmp(path, session) || path_is_within(lock, path)) &&
	       faccessat(scan->store->directory_fd, lock, F_OK, 0) == 0;
}

/* The folder as the scan before the command saw it, under this name or another. */
static const struct item *folder_before(struct scan *scan, const struct item *folder,
					const struct item *known)
{
	if (known && S_ISDIR(known->mode) && known->identity == folder->identity)
		return known;
	const struct item *moved = listing_find_identity(scan->known, folder->identity);

	if (moved && items_are_one(moved, folder))
		return moved;
	return known && S_ISDIR(known->mode) && !known->unkept ? known : NULL;
}

/* Some files in a folder that is not looked into are listed all the same, as when git tracks them.
 * They stay in view when the folder moves. */
static void follow_moved_files(struct scan *scan, const char *old_folder, const char *folder)
{
	for (size_t at = 0; at < scan->known->count; at++) {
		const struct item *known = &scan->known->items[at];

		if (!S_ISDIR(known->mode) && path_is_within(known->path, old_folder))
			scan_path(scan, xformat("%s%s", folder, known->path + strlen(old_folder)),
				  known->unkept ? 0 : KEPT_SIZE_MAX);
	}
}

static void read_later(struct area *area, size_t folder)
{
	area->to_read = xgrow(area->to_read, area->to_read_count, sizeof(folder));
	area->to_read[area->to_read_count++] = folder;
}

/* The mode is 0 if the entry is gone, or is left out. */
static struct item look_at_entry(struct scan *scan, int folder, const char *name, const char *path,
				 const struct item *known)
{
	struct stat status;

	if (json_object_get(scan->left_out, path) || is_of_a_session(scan, path))
		return (struct item){ 0 };
	if (known && unchanged_includes(known))
		return look_recall(known);
	if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || look_is_at_output(&status))
		return (struct item){ 0 };
	struct item item = look_describe(scan->store, path, &status, known);

	if (S_ISDIR(item.mode))
		look_store_file_or_folder(scan->store, &item);
	return item;
}

static void add_entry(struct scan *scan, struct area *area, int folder, const char *name,
		      const char *path)
{
	const struct item *known = listing_find(scan->known, path);
	struct item item = look_at_entry(scan, folder, name, path, known);
	bool is_folder = S_ISDIR(item.mode), needs_verdict = false;
	const struct item *before =
		is_folder && scan->follows ? folder_before(scan, &item, known) : NULL;

	if (!item.mode)
		return;
	if (is_folder && !strcmp(name, ".git")) {
		item.unkept = true;
	} else if (is_folder) {
		needs_verdict = !before;
		item.unkept = !before || before->unkept;
	} else if (item.size <= KEPT_IGNORED_SIZE_MAX) {
		look_store(scan->store, &item);
	} else {
		needs_verdict = item.unkept && item.size <= KEPT_SIZE_MAX &&
				!(scan->follows && known && known->unkept);
	}
	item.path = known ? known->path : xstrdup(path);
	listing_add(&scan->found, &item);
	if (needs_verdict)
		strings_add(&area->to_judge, "./", path + strlen(area->folder));
	else if (is_folder && !item.unkept)
		read_later(area, scan->found.count - 1);
	if (before && before->unkept && before != known)
		follow_moved_files(scan, before->path, path);
}

/* A folder that has not changed has the names that it had. Gives those, if the earlier scan lists
 * them all next. */
static const struct item *recall_entries(const struct scan *scan, const char *folder, size_t count)
{
	const struct listing *known = scan->known;
	size_t len = strlen(folder);

	if (!count || count > known->count - known->next)
		return NULL;
	for (const struct item *item = known->items + known->next; count--; item++)
		if (!item->mode || strncmp(item->path, folder, len) != 0 ||
		    strchr(item->path + len, '/'))
			return NULL;
	return known->items + known->next;
}

/* `folder` is empty, or ends in a slash. Takes and returns its item's entry_count. */
static uint32_t read_folder(struct scan *scan, struct area *area, const char *folder,
			    uint32_t count)
{
	int fd = openat(scan->store->directory_fd, *folder ? folder : ".",
			O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	const struct item *recalled = recall_entries(scan, folder, count);
	struct buf path = { 0 };

	if (strcmp(folder, area->folder) != 0 &&
	    fstatat(fd, ".git", &(struct stat){ 0 }, AT_SYMLINK_NOFOLLOW) == 0) {
		close(fd);
		scan_area(scan, folder, folder);
		return 0;
	}
	DIR *entries = fd < 0 || recalled ? NULL : fdopendir(fd);

	for (size_t i = 0; recalled && i < count; i++)
		add_entry(scan, area, fd, recalled[i].path + strlen(folder), recalled[i].path);
	if (!entries) {
		file_close(&fd);
		return count;
	}
	count = 0;
	for (struct dirent *entry; (entry = readdir(entries)); buf_clear(&path)) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		buf_add_text(&path, folder);
		buf_add_text(&path, entry->d_name);
		add_entry(scan, area, fd, entry->d_name, buf_text(&path));
		count++;
	}
	closedir(entries);
	return count;
}

/* Asks git about the paths that wait for a verdict. They are among the items from `first` on, in
 * the same order. */
static void judge(struct scan *scan, struct area *area, size_t first)
{
	struct buf ignored = { 0 };

	if (area->to_judge.len)
		repository_pick_ignored(&area->repository, area->folder, &area->to_judge, &ignored);
	const char *next_ignored = buf_text(&ignored);
	FOR_EACH_STRING (asked, &area->to_judge) {
		char *path = xformat("%s%s", area->folder, asked + strlen("./"));

		while (strcmp(scan->found.items[first].path, path) != 0)
			first++;
		struct item *item = &scan->found.items[first];
		if (!strcmp(asked, next_ignored)) {
			next_ignored += strlen(next_ignored) + 1;
			json_object_set_new_nocheck(area->ignored, path, json_true());
		} else if (!S_ISDIR(item->mode)) {
			look_store(scan->store, item);
		} else if (faccessat(scan->store->directory_fd, path, R_OK | X_OK, 0) == 0) {
			item->unkept = false;
			read_later(area, first);
		}
	}
	buf_clear(&area->to_judge);
}

/* As in git, a file that the repository tracks is not ignored, whatever the patterns say. */
static void add_tracked_files(struct scan *scan, struct area *area)
{
	struct buf tracked = { 0 }, path = { 0 };

	repository_list_tracked(&area->repository, area->folder, &tracked);
	FOR_EACH_STRING (name, &tracked) {
		buf_clear(&path);
		buf_add_text(&path, area->folder);
		buf_add_text(&path, name);
		struct span part = buf_span(&path);
		while (part.len && !json_object_getn(area->ignored, part.data, part.len))
			part = dirs_parent(part);
		if (part.len)
			scan_path(scan, path.data, KEPT_SIZE_MAX);
	}
}

/* The names in a folder of the project. A link to a folder has none. */
static struct list names_in(const struct scan *scan, const char *path)
{
	if (!S_ISDIR(look_at(scan->store, path, NULL).mode))
		return (struct list){ 0 };
	return dirs_list(look_absolute(scan->store, path));
}

/* Git's folder is not looked into, but its hooks are files like any other. */
static void add_hooks(struct scan *scan, const char *folder)
{
	struct list names = names_in(scan, xformat("%s.git/hooks", folder));

	for (size_t i = 0; i < names.count; i++)
		if (!strstr(names.items[i], ".sample"))
			scan_path(scan, xformat("%s.git/hooks/%s", folder, names.items[i]),
				  KEPT_SIZE_MAX);
}

static void scan_area(struct scan *scan, const char *folder, const char *repository_top)
{
	struct area area = { repository_open(scan->store, repository_top), folder,
			     .ignored = json_object() };
	size_t first = scan->found.count;

	read_folder(scan, &area, folder, 0);
	for (size_t done = 0; judge(scan, &area, first), done < area.to_read_count;) {
		first = scan->found.count;
		for (size_t level_end = area.to_read_count; done < level_end; done++) {
			struct item below = scan->found.items[area.to_read[done]];
			uint32_t count = read_folder(scan, &area, xformat("%s/", below.path),
						     below.entry_count);

			scan->found.items[area.to_read[done]].entry_count = count;
		}
	}
	if (json_object_size(area.ignored) && !scan->follows)
		add_tracked_files(scan, &area);
	add_hooks(scan, folder);
	repository_add_state(&area.repository, scan->known, &scan->found);
}

static void leave_out(struct scan *scan, const char *path)
{
	char *real = path ? path_resolve(path, NULL) : NULL;
	size_t len = strlen(scan->store->directory);

	if (real && path_is_within(real, scan->store->directory) && real[len])
		json_object_set_new_nocheck(scan->left_out, real + len + 1, json_true());
}

void scan_directory(struct scan *scan)
{
	scan->left_out = json_object();
	leave_out(scan, dirs_state(""));
	leave_out(scan, getenv("HOME"));
	for (size_t i = 0; i < json_array_size(scan->own_files); i++)
		leave_out(scan, json_string_value(json_array_get(scan->own_files, i)));
	unchanged_begin(scan->store, scan->known);
	scan_area(scan, "", repository_find_top(scan->store));
	unchanged_end();
}

void scan_path(struct scan *scan, const char *path, uint64_t size_max)
{
	struct item *item = listing_find(&scan->found, path);

	if (!item) {
		struct item new =
			look_at(scan->store, xstrdup(path), listing_find(scan->known, path));

		listing_add(&scan->found, &new);
		item = &scan->found.items[scan->found.count - 1];
	}
	if (item->size <= size_max)
		look_store(scan->store, item);
}

void scan_known_paths(struct scan *scan)
{
	for (size_t at = 0; at < scan->known->count; at++) {
		const struct item *known = &scan->known->items[at];

		if (!item_is_repository_state(known))
			scan_path(scan, known->path, known->unkept ? 0 : KEPT_SIZE_MAX);
	}
}

void scan_whole_folder(struct scan *scan, const char *path)
{
	struct list names = names_in(scan, path);

	for (size_t i = 0; i < names.count; i++) {
		char *below = xformat("%s/%s", path, names.items[i]);

		scan_path(scan, below, UINT64_MAX);
		scan_whole_folder(scan, below);
	}
}
