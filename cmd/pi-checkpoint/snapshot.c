#include "snapshot.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/path.h"
#include "session/dir.h"

#define REMOVED "0 0000000000000000000000000000000000000000\t"
/* No file has this id, so the entry counts as changed or deleted, and never reaches a tree. */
#define PLACEHOLDER "100644 0000000000000000000000000000000000000001\t"
#define LEFT_ALONE "! "

enum { STATUS_LEN = sizeof("?? ") - 1, MANY_NAMES_LEN = 8192 };

struct survey {
	bool is_first;
	json_t *left_alone; /* a set of files and folders */
	struct stat outputs[2];
	struct buf removed, changed, notes;
};

const char *snapshot_id(const json_t *snapshot, const char *part)
{
	const char *id = json_get_string(snapshot, part, "");

	if (!git_succeeds(WORDS("cat-file", "-e", "--end-of-options", id)))
		die(EXIT_ERROR, "that snapshot is gone; they are kept for %d days",
		    STORE_KEEPS_DAYS);
	return id;
}

static void read_notes(const json_t *snapshot, struct buf *notes)
{
	git(WORDS("cat-file", "blob", snapshot_id(snapshot, "notes")), NO_SPAN, notes);
}

static void leave_alone(struct survey *survey, struct span path)
{
	path.len -= path.len && path.data[path.len - 1] == '/';
	json_object_setn_new_nocheck(survey->left_alone, path.data, path.len, json_true());
}

static bool is_left_alone(const struct survey *survey, const char *path)
{
	for (struct span part = span_of(path); part.len; part = dirs_parent(part))
		if (json_object_getn(survey->left_alone, part.data, part.len))
			return true;
	return false;
}

/* Frees path, which may be NULL. */
static void leave_own_alone(struct survey *survey, const struct store *store, char *path)
{
	char *real = path ? path_resolve(path, NULL) : NULL;
	const char *below =
		real && path_is_within(real, store->top) ? real + strlen(store->top) : "";

	if (*below)
		leave_alone(survey, span_of(below + (*below == '/')));
	free(real);
	free(path);
}

/* A file of any session, since its agent may be running. */
static bool is_of_a_session(const char *path)
{
	const char *end = strstr(path, ".jsonl");

	if (!end)
		return false;
	end += strlen(".jsonl");
	char *session = span_copy((struct span){ path, (size_t)(end - path) });
	char *lock = session_dir_path(session, DIR_LOCK), *folder = session_dir_path(session, NULL);
	bool is = (!*end || path_is_within(path, folder)) && access(lock, F_OK) == 0;
	free(folder);
	free(lock);
	free(session);
	return is;
}

/* As in `pi-loop >log`, which goes on growing after the run. */
static bool is_our_output(const struct survey *survey, const struct stat *status)
{
	for (size_t i = 0; i < COUNT_OF(survey->outputs); i++)
		if (survey->outputs[i].st_ino == status->st_ino &&
		    survey->outputs[i].st_dev == status->st_dev)
			return true;
	return false;
}

static bool is_storable(const char *path, struct stat *status)
{
	return lstat(path, status) == 0 && (S_ISREG(status->st_mode) || S_ISLNK(status->st_mode));
}

static bool is_unusual(mode_t mode)
{
	return S_ISREG(mode) && (mode & 07777) != 0644 && (mode & 07777) != 0755;
}

static void note_mode(struct buf *notes, const char *path, mode_t mode)
{
	if (is_unusual(mode)) {
		buf_printf(notes, "%06o", (unsigned)mode);
		items_add(notes, " ", path);
	}
}

/* `state` is the second letter of git's status, which compares the file with the index. */
static void survey_file(struct survey *survey, char state, const char *path)
{
	struct stat status;
	bool wanted = state != 'D' && !is_left_alone(survey, path) && !is_of_a_session(path);

	wanted = wanted && is_storable(path, &status);
	if (wanted && (is_our_output(survey, &status) ||
		       (state != ' ' && S_ISREG(status.st_mode) && access(path, R_OK) < 0))) {
		if (!survey->is_first)
			return;
		leave_alone(survey, span_of(path));
		wanted = false;
	}
	if (!wanted && state != '?')
		items_add(&survey->removed, REMOVED, path);
	if (wanted && state != ' ')
		items_add(&survey->changed, "", path);
	if (wanted)
		note_mode(&survey->notes, path, status.st_mode);
}

/* Git looks into a nested repository only once the index has a path in it, so it is given one. */
static void read_status(const struct store *store, const struct survey *survey, struct buf *status)
{
	char *directory = xformat("./%s", store->prefix);
	json_t *entered = json_object();

	for (bool again = true; again;) {
		struct buf placeholders = { 0 };

		buf_clear(status);
		git(WORDS("--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames",
			  "--untracked-files=all", "--ignored=matching", "--", directory),
		    NO_SPAN, status);
		FOR_EACH_ITEM (item, status) {
			const char *path = item + STATUS_LEN;

			if (*item != '?' || path[strlen(path) - 1] != '/' ||
			    is_left_alone(survey, path) || json_object_get(entered, path))
				continue;
			json_object_set_new_nocheck(entered, path, json_true());
			buf_printf(&placeholders, PLACEHOLDER "%s", path);
			items_add(&placeholders, "", ".pi-checkpoint");
		}
		again = placeholders.len;
		index_update(&placeholders);
	}
	json_decref(entered);
	free(directory);
}

/* Git's status takes no file in our index for an ignored one. So a stored file that has come to be
 * ignored is left alone here, and one that the project tracks in spite of a pattern is put in. */
static void follow_ignore_rules(struct survey *survey, const struct store *store)
{
	struct buf stored = { 0 }, tracked = { 0 }, placeholders = { 0 };
	struct stat status;

	git(WORDS("ls-files", "-z", "--cached", "--ignored", "--exclude-standard"), NO_SPAN,
	    &stored);
	FOR_EACH_ITEM (path, &stored)
		leave_alone(survey, span_of(path));
	store_list_tracked_ignored(store, &tracked);
	FOR_EACH_ITEM (path, &tracked) {
		bool is_stored = json_object_del(survey->left_alone, path) == 0;

		if (!is_stored && is_storable(path, &status))
			items_add(&placeholders, PLACEHOLDER, path);
	}
	index_update(&placeholders);
	buf_release(&tracked);
	buf_release(&stored);
}

static void leave_alone_as_before(struct survey *survey, const json_t *before)
{
	struct buf notes = { 0 };

	read_notes(before, &notes);
	FOR_EACH_ITEM (note, &notes)
		if (*note == *LEFT_ALONE)
			leave_alone(survey, span_of(note + strlen(LEFT_ALONE)));
	buf_release(&notes);
}

/* Releases both lists. Returns the tree's id. */
static char *write_tree(struct buf *removed, struct buf *changed)
{
	index_update(removed);
	/* Many files go into one pack, as if they were big, rather than into a file each. */
	if (changed->len)
		git(WORDS("-c",
			  changed->len > MANY_NAMES_LEN ? "core.bigFileThreshold=1"
							: "core.bigFileThreshold=512m",
			  "update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
		    buf_span(changed), NULL);
	buf_release(changed);
	return git_id(WORDS("write-tree"), NO_SPAN);
}

json_t *snapshot_take(const struct store *store, const json_t *before, const char *session_path)
{
	struct survey survey = { .is_first = !before, .left_alone = json_object() };
	struct buf status = { 0 };
	const char *path;
	json_t *unused;

	fstat(STDOUT_FILENO, &survey.outputs[0]);
	fstat(STDERR_FILENO, &survey.outputs[1]);
	if (before)
		leave_alone_as_before(&survey, before);
	else
		follow_ignore_rules(&survey, store);
	leave_own_alone(&survey, store, xstrdup(session_path));
	leave_own_alone(&survey, store, session_dir_path(session_path, NULL));
	leave_own_alone(&survey, store, dirs_state(""));
	read_status(store, &survey, &status);
	FOR_EACH_ITEM (item, &status) {
		if (*item != '!')
			survey_file(&survey, item[1], item + STATUS_LEN);
		else if (!before)
			leave_alone(&survey, span_of(item + STATUS_LEN));
	}
	json_object_foreach (survey.left_alone, path, unused)
		items_add(&survey.notes, LEFT_ALONE, path);

	char *tree = write_tree(&survey.removed, &survey.changed);
	char *notes = git_id(WORDS("hash-object", "-w", "--stdin"), buf_span(&survey.notes));
	json_t *snapshot = json_pack("{s:s, s:s}", "tree", tree, "notes", notes);
	store_keep(tree, notes);
	free(tree);
	free(notes);
	buf_release(&status);
	buf_release(&survey.notes);
	json_decref(survey.left_alone);
	return snapshot;
}

/* An item of the listing is "MODE blob ID\tPATH", and a note of a mode is "MODE PATH". */
static json_t *list_files(const char *tree, const struct buf *notes)
{
	struct buf listing = { 0 };
	json_t *files = json_object();

	git(WORDS("ls-tree", "-r", "-z", tree), NO_SPAN, &listing);
	FOR_EACH_ITEM (item, &listing)
		json_object_set_new_nocheck(
			files, strchr(item, '\t') + 1,
			json_textf("%.6s %.40s", item, item + strlen("100644 blob ")));
	FOR_EACH_ITEM (note, notes) {
		json_t *file = json_object_get(files, strchr(note, ' ') + 1);

		if (file && *note != *LEFT_ALONE)
			json_object_set_new_nocheck(
				files, strchr(note, ' ') + 1,
				json_textf("%.6s%s", note, strchr(json_string_value(file), ' ')));
	}
	buf_release(&listing);
	return files;
}

json_t *snapshot_files(const json_t *snapshot)
{
	struct buf notes = { 0 };

	read_notes(snapshot, &notes);
	json_t *files = list_files(snapshot_id(snapshot, "tree"), &notes);
	buf_release(&notes);
	return files;
}

static bool lies_beyond_a_link(const char *path)
{
	char *folder = span_copy(dirs_parent(span_of(path)));
	char *real = path_resolve(folder, NULL), *written = path_tidy(folder);
	bool beyond = !real || !written || strcmp(real, written) != 0;

	free(written);
	free(real);
	free(folder);
	return beyond;
}

json_t *snapshot_files_now(json_t *paths)
{
	struct buf present = { 0 }, notes = { 0 };
	struct stat status;
	const char *path;
	json_t *unused;

	json_object_foreach (paths, path, unused) {
		if (lies_beyond_a_link(path) || !is_storable(path, &status))
			continue;
		items_add(&present, "", path);
		note_mode(&notes, path, status.st_mode);
	}
	git(WORDS("read-tree", "--empty"), NO_SPAN, NULL);
	char *tree = write_tree(&(struct buf){ 0 }, &present);
	json_t *files = list_files(tree, &notes);
	free(tree);
	buf_release(&notes);
	return files;
}
