#include "record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/program.h"
#include "session/private.h"
#include "snapshot.h"
#include "sweep.h"
#include "tree.h"

/* A record is a list of pairs, with these keys. */
#define KEY_PRIVATE "private"
#define KEY_SESSION "session"   /* missing if the private folder goes with the sandbox */
#define KEY_TRIGGERS "triggers" /* from sweep_note() */
#define KEY_WRITABLE "writable" /* repeated */
#define KEY_ABSENT "absent"     /* repeated */
#define KEY_COPY "copy"         /* repeated: the snapshot of a protected file or folder */

static struct buf own_record;
static char *own_path;

static void add_copies(const struct view *view)
{
	FOR_EACH_PLACE (place, view) {
		const struct place *around = view_around(view, place);
		struct buf snapshot = { 0 };

		if (place->access != READ || place->is_mount_only || !around ||
		    around->access != WRITE)
			continue;
		if (!snapshot_take(place->path, &snapshot))
			die(EXIT_USAGE,
			    "Landlock can't protect %s: it is unreadable, or too large to copy",
			    place->path);
		pairs_add(&own_record, KEY_COPY, buf_span(&snapshot));
		buf_release(&snapshot);
	}
}

void record_open(const struct sandbox *box, bool copies)
{
	char *draft = sandbox_state_path(SANDBOX_RECORDS "/.XXXXXX");
	struct buf triggers = { 0 };

	pairs_add(&own_record, KEY_PRIVATE, span_of(box->private_folder));
	if (box->session)
		pairs_add(&own_record, KEY_SESSION, span_of(box->session));
	for (size_t i = 0; i < box->writable.count; i++)
		pairs_add(&own_record, KEY_WRITABLE, span_of(box->writable.items[i]));
	for (size_t i = 0; i < box->absent.count; i++)
		pairs_add(&own_record, KEY_ABSENT, span_of(box->absent.items[i]));
	sweep_note(box, &triggers);
	pairs_add(&own_record, KEY_TRIGGERS, buf_span(&triggers));
	if (copies)
		add_copies(&box->view);

	/* The descriptor stays open, for the lock. */
	int fd = file_make_parent_dirs(draft, 0700) == 0 ? mkstemp(draft) : -1;
	own_path = sandbox_state_path(
		xformat(SANDBOX_RECORDS "/%ld%s", (long)getpid(), tree_name(draft)));
	if (fd < 0 || lockf(fd, F_LOCK, 0) < 0 || file_write_all(fd, buf_span(&own_record)) < 0 ||
	    rename(draft, own_path) < 0)
		die(EXIT_USAGE, "cannot write %s: %s", draft, strerror(errno));
}

/* A folder that has moved, or that a link has replaced, is no longer the one that was granted. */
static struct list writable_folders(struct span record)
{
	struct list folders = { 0 };
	struct span value;

	for (const char *key; pairs_next(&record, &key, &value);) {
		char *real = strcmp(key, KEY_WRITABLE) ? NULL : realpath(span_copy(value), NULL);

		if (real && span_is(value, real))
			list_add(&folders, real);
	}
	return folders;
}

static bool is_unchanged(const char *path, struct span snapshot)
{
	const char *real = path_resolve(path, NULL);
	struct buf now = { 0 };
	bool same = real && !strcmp(real, path) && snapshot_take(path, &now) &&
		    span_equal(buf_span(&now), snapshot);

	buf_release(&now);
	return same;
}

/* Puts back each protected file that changed, and leaves a note of it for the run. */
static bool compare(struct span record, const struct list *writable)
{
	char *private_folder = span_copy(pairs_get(record, KEY_PRIVATE));
	struct span snapshot;
	bool same = true;

	for (const char *key; pairs_next(&record, &key, &snapshot);) {
		const char *path = snapshot.data; /* the key of its first pair */

		if (strcmp(key, KEY_COPY) != 0 || !snapshot.len ||
		    !tree_is_within(path, writable) || is_unchanged(path, snapshot))
			continue;
		same = false;
		close(tree_make_parent(path));
		bool restored =
			sweep_set_aside(path,
					"it is protected, and changed during a sandboxed run") &&
			snapshot_restore(snapshot);
		sandbox_note(private_folder, PRIVATE_CHANGED,
			     xformat("the protected file %s was changed, and %s", path,
				     restored ? "has been put back" : "could not be put back"));
	}
	return same;
}

static bool sweep(struct span record, const struct list *writable)
{
	bool good = sweep_all(pairs_get(record, KEY_TRIGGERS), writable);
	struct span value;

	for (const char *key; pairs_next(&record, &key, &value);)
		if (!strcmp(key, KEY_ABSENT) && tree_is_within(span_copy(value), writable))
			good &= sweep_set_aside(
				span_copy(value),
				"git's settings name it, and it was made during a sandboxed run");
	return good;
}

/* For a sandbox that has ended. Its record stays if there is something left to try again. */
static bool clear_up(struct span record, const char *path)
{
	char *private_folder = span_copy(pairs_get(record, KEY_PRIVATE));
	struct list writable = writable_folders(record);
	bool same = compare(record, &writable);

	if (!sweep(record, &writable))
		return false;
	bool has_session = pairs_get(record, KEY_SESSION).data;
	/* Under pi-loop's --sandbox, the run itself says where the files are. */
	bool must_tell = !has_session || !getenv(SANDBOX_PATH_VARIABLE);

	if (must_tell && private_has_files(private_folder))
		complain("files that were written to ~ are in %s/" PRIVATE_HOME, private_folder);
	else if (!has_session)
		file_remove_tree(private_folder);
	unlink(path);
	return same;
}

bool record_close(void)
{
	return clear_up(buf_span(&own_record), own_path);
}

static bool settle_running(struct span record, enum settling settling, const char *session)
{
	struct span owner = pairs_get(record, KEY_SESSION);
	struct list writable = writable_folders(record);
	const char *here = realpath(".", NULL), *pi_folder = here ? xformat("%s/.pi", here) : "";
	bool is_own = session && owner.data && span_is(owner, session);
	bool good = !is_own || settling < SETTLE_COMPARE || compare(record, &writable);

	if (is_own && settling == SETTLE_ALL)
		return sweep(record, &writable) && good;
	if (*pi_folder && tree_is_within(pi_folder, &writable))
		good &= sweep_pi_folder(pairs_get(record, KEY_TRIGGERS), pi_folder);
	return good;
}

bool record_settle(enum settling settling, const char *session)
{
	struct list paths = tree_list(sandbox_state_path(SANDBOX_RECORDS), TREE_FILES);
	bool good = true;

	for (size_t i = 0; i < paths.count; i++) {
		int fd = *tree_name(paths.items[i]) == '.'
				 ? -1
				 : open(paths.items[i], O_RDWR | O_CLOEXEC);
		bool is_dead = fd >= 0 && lockf(fd, F_TLOCK, 0) == 0;
		struct buf record = { 0 };
		bool is_read = fd >= 0 && file_read_all(fd, &record, SIZE_MAX) == 0 &&
			       access(paths.items[i], F_OK) == 0;

		if (is_read && is_dead)
			clear_up(buf_span(&record), paths.items[i]);
		else if (is_read)
			good &= settle_running(buf_span(&record), settling, session);
		file_close(&fd);
		buf_release(&record);
	}
	return good;
}
