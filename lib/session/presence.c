#include "session/presence.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "session/lock.h"

/* Bytes of FILE.d/lock. */
enum {
	LOCK_RUN,             /* held for a whole run */
	LOCK_START_OR_END,    /* held briefly to start or end a run, or to prevent either */
	LOCK_SPOOL,           /* held to add to the spool */
	LOCK_SERVER,          /* held for the life of a server */
	LOCK_STOPPED_TAKING,  /* held by a run that will take no more messages */
	LOCK_MESSAGES = 1024, /* from here on, a byte for each message in the spool, by its hash */
};

enum { MESSAGE_BYTES = 1 << 30, NAP_MAX_MS = 16, PATIENCE_MS = 250, NOTICE_MS = 1000 };

/* These locks are held for moments. A process that keeps one was probably stopped, and is named.
 * False with errno set. */
static bool wait_for(const struct session_dir *dir, int byte)
{
	int64_t start = clock_monotonic_ms(), held_since = start;
	pid_t holder = 0, earlier_holder = 0, named = 0;

	for (int nap_ms = 1; lock_try(dir->lock_fd, byte) < 0; nap_ms += nap_ms < NAP_MAX_MS) {
		if (errno != EAGAIN && errno != EACCES)
			return false;
		int64_t now = clock_monotonic_ms();
		bool gives_up =
			now - start >= PATIENCE_MS && dir->gives_up && dir->gives_up(dir->waiter);

		lock_is_held(dir->lock_fd, byte, &holder);
		held_since = holder == earlier_holder ? held_since : now;
		earlier_holder = holder;
		if (holder && holder != named && (gives_up || now - held_since >= NOTICE_MS)) {
			complain("waiting for process %ld, which has locked %s; " IF_STOPPED,
				 (long)holder, dir->session_path);
			named = holder;
		}
		if (gives_up) {
			errno = EINTR;
			return false;
		}
		poll(NULL, 0, nap_ms);
	}
	return true;
}

/* Whoever removes a session holds its locks, so this is asked after taking one. */
static bool was_removed(const struct session_dir *dir)
{
	struct stat lock;

	return fstat(dir->lock_fd, &lock) == 0 && !lock.st_nlink;
}

bool presence_lock(const struct session_dir *dir, struct buf *error)
{
	/* Without a lock file that we can write, no run of ours can start either. */
	if (wait_for(dir, LOCK_START_OR_END) || errno == EBADF)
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
	if (was_removed(dir)) {
		buf_printf(error, "%s was removed; run the command again to start a new session",
			   dir->path);
		return EXIT_ERROR;
	}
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
	if (!wait_for(dir, LOCK_SPOOL))
		return false;
	errno = ENOENT;
	return !was_removed(dir);
}

void presence_unlock_spool(const struct session_dir *dir)
{
	lock_release(dir->lock_fd, LOCK_SPOOL);
}

static int byte_of(const char *message)
{
	return LOCK_MESSAGES + (int)(span_hash(span_of(message)) % MESSAGE_BYTES);
}

bool presence_claim_to_offer(const struct session_dir *dir, const char *message)
{
	return lock_try_shared(dir->lock_fd, byte_of(message)) == 0 ||
	       (errno != EAGAIN && errno != EACCES);
}

bool presence_claim_to_clear(const struct session_dir *dir, const char *message)
{
	return !presence_is_running(dir, NULL) || lock_try(dir->lock_fd, byte_of(message)) == 0;
}

void presence_drop_claims(const struct session_dir *dir)
{
	lock_release_from(dir->lock_fd, LOCK_MESSAGES);
}
