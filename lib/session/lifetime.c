#include "session/lifetime.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "session/open_calls.h"
#include "session/path.h"
#include "session/presence.h"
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
	struct open_calls open;

	if (presence_is_running(dir, NULL) || presence_is_served(dir))
		return "another agent is using it";
	if (queued)
		return queued < 0 ? "messages may be queued" : "messages are still queued";
	open_calls_read(&open, session, dir);
	bool waits = open.wait;
	open_calls_release(&open);
	return waits ? "calls wait for approval" : NULL;
}

static void remove_files(const struct session_dir *dir)
{
	const char *path = dir->session_path;
	char *parent = span_copy((struct span){ path, (size_t)(strrchr(path, '/') - path) });

	unlink(path);
	file_remove_tree(session_path_is_temporary(path) ? parent : dir->path);
	free(parent);
}

bool session_remove_if_unused(const struct session_dir *dir, const struct session *loaded,
			      enum removal removal, struct buf *kept_because)
{
	struct session read = { 0 };
	const struct session *session = loaded && loaded->path ? loaded : &read;
	bool removes = false;

	if (!presence_lock(dir, kept_because))
		return false;
	presence_lock_spool(dir);
	if (session == loaded ||
	    session_load(&read, dir->session_path, SESSION_RECENT, kept_because)) {
		const char *use = use_of(dir, session);

		buf_add_text(kept_because, use ? use : "");
		removes = !use && (removal == REMOVE_WITH_HISTORY || !session->entry_count ||
				   session_path_is_temporary(session->path));
	}
	session_close(&read);
	if (removes)
		remove_files(dir);
	presence_unlock_spool(dir);
	presence_unlock(dir);
	return removes;
}
