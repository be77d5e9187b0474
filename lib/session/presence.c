#include "session/presence.h"

#include <errno.h>

#include "session/lock.h"

/* Bytes of FILE.d/lock. */
enum {
	LOCK_RUN,            /* held for a whole run */
	LOCK_START_OR_END,   /* held briefly to start or end a run, or to keep either from happening
			      */
	LOCK_SPOOL,          /* held to add to the spool */
	LOCK_SERVER,         /* held for the life of a server */
	LOCK_STOPPED_TAKING, /* held by a run that will take no more messages */
};

bool presence_lock(const struct session_dir *dir, struct buf *error)
{
	/* Without a lock file that we can write, no run of ours can start either. */
	if (lock_wait(dir->lock_fd, LOCK_START_OR_END) == 0 || errno == EBADF)
		return true;
	buf_printf(error, "cannot lock %s/" DIR_LOCK ": %s", dir->path, strerror(errno));
	return false;
}

void presence_unlock(const struct session_dir *dir)
{
	lock_release(dir->lock_fd, LOCK_START_OR_END);
}

bool presence_is_running(const struct session_dir *dir, pid_t *pid)
{
	return lock_is_held(dir->lock_fd, LOCK_RUN, pid);
}

int presence_while_idle(const struct session_dir *dir, struct buf *error)
{
	if (!presence_lock(dir, error))
		return EXIT_ERROR;
	if (!presence_is_running(dir, NULL))
		return EXIT_OK;
	presence_unlock(dir);
	buf_printf(error, "an agent is running on %s; end it first with 'pi-ctl abort'",
		   dir->session_path);
	return EXIT_BUSY;
}

int presence_begin_run(const struct session_dir *dir, struct buf *error)
{
	if (!presence_lock(dir, error))
		return EXIT_ERROR;
	if (lock_try(dir->lock_fd, LOCK_RUN) == 0)
		return EXIT_OK;
	presence_unlock(dir);
	buf_printf(error,
		   "an agent is already running on %s; send it a message with 'pi-queue push', or "
		   "wait with 'pi-ctl wait'",
		   dir->session_path);
	return EXIT_BUSY;
}

void presence_end_run(const struct session_dir *dir)
{
	presence_resume_taking(dir);
	lock_release(dir->lock_fd, LOCK_RUN);
	presence_unlock(dir);
}

void presence_stop_taking(const struct session_dir *dir)
{
	lock_try(dir->lock_fd, LOCK_STOPPED_TAKING);
}

void presence_resume_taking(const struct session_dir *dir)
{
	lock_release(dir->lock_fd, LOCK_STOPPED_TAKING);
}

bool presence_has_stopped_taking(const struct session_dir *dir)
{
	return lock_is_held(dir->lock_fd, LOCK_STOPPED_TAKING, NULL);
}

bool presence_begin_serving(const struct session_dir *dir)
{
	return lock_try(dir->lock_fd, LOCK_SERVER) == 0;
}

void presence_end_serving(const struct session_dir *dir)
{
	lock_release(dir->lock_fd, LOCK_SERVER);
}

bool presence_is_served(const struct session_dir *dir)
{
	return lock_is_held(dir->lock_fd, LOCK_SERVER, NULL);
}

bool presence_lock_spool(const struct session_dir *dir)
{
	return lock_wait(dir->lock_fd, LOCK_SPOOL) == 0;
}

void presence_unlock_spool(const struct session_dir *dir)
{
	lock_release(dir->lock_fd, LOCK_SPOOL);
}
