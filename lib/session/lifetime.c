#include "session/lifetime.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "session/lock.h"
#include "session/open_calls.h"
#include "session/path.h"
#include "session/presence.h"
#include "session/private.h"
#include "session/registry.h"
#include "session/spool.h"

bool session_ensure(const char *path, const char *directory, struct buf *error)
{
	struct session_dir dir;
	struct session session = { 0 };
	bool exists = session_dir_open(&dir, path, true, error) && presence_lock(&dir, error) &&
		      (presence_is_running(&dir, NULL) ||
		       (session_load_to_write(&session, path, SESSION_RECENT, error) == EXIT_OK &&
			session_create(&session, directory, error)));

	session_close(&session);
	session_dir_close(&dir);
	return exists;
}

/* What would be lost with the session, or NULL. */
static const char *use_of(const struct session_dir *dir, const struct session *session)
{
	long queued = spool_count_messages(dir);
	char *private_path = session_private_path(dir->session_path);
	bool has_files = private_path && private_has_files(private_path);
	struct open_calls open;

	free(private_path);
	if (presence_is_running(dir, NULL) || presence_is_served(dir) ||
	    lock_is_held(session->fd, 0, NULL))
		return "another agent is using it";
	if (queued)
		return queued < 0 ? "messages may be queued" : "messages are still queued";
	if (has_files)
		return "its sandbox's home has files";
	open_calls_read(&open, session, dir);
	bool waits = open.wait;
	open_calls_release(&open);
	return waits ? "calls wait for approval" : NULL;
}

/* The lock goes last. A sender that comes after that makes a new lock, and its folder stays. */
static void remove_files(const struct session_dir *dir)
{
	const char *path = dir->session_path;
	char *private_path = session_private_path(path);
	struct list names = dirs_list(dir->path);

	registry_note_waiting(path, false);
	if (private_path)
		file_remove_tree(private_path);
	free(private_path);
	unlink(path);
	for (size_t i = 0; i < names.count; i++) {
		char *inside = session_dir_path(path, names.items[i]);

		if (strcmp(names.items[i], DIR_LOCK) != 0)
			file_remove_tree(inside);
		free(inside);
	}
	list_release_with_items(&names);
	unlinkat(dir->fd, DIR_LOCK, 0);
	rmdir(dir->path);
	if (session_path_is_temporary(path)) {
		char *parent = span_copy(dirs_parent(span_of(path)));

		file_remove_tree(parent);
		free(parent);
	}
}

bool session_is_unused(const struct session_dir *dir, const struct session *loaded,
		       enum removal removal, struct buf *kept_because)
{
	struct session read = { 0 };
	const struct session *session = loaded && loaded->path ? loaded : &read;
	bool is_unused = false;

	if (session == loaded ||
	    session_load(&read, dir->session_path, SESSION_RECENT, kept_because)) {
		const char *use = use_of(dir, session);
		bool is_disposable =
			!session->entry_count || session_path_is_temporary(session->path);

		buf_add_text(kept_because, use ? use : "");
		is_unused = !use && (removal == REMOVE_WITH_HISTORY || is_disposable);
	}
	session_close(&read);
	return is_unused;
}

bool session_remove_if_unused(const struct session_dir *dir, const struct session *loaded,
			      enum removal removal, struct buf *kept_because)
{
	if (!presence_lock(dir, kept_because))
		return false;
	bool is_locked = presence_lock_spool(dir) || errno != EINTR;
	bool removes = is_locked && session_is_unused(dir, loaded, removal, kept_because);

	if (removes)
		remove_files(dir);
	presence_unlock_spool(dir);
	presence_unlock(dir);
	return removes;
}
