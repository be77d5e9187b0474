#include "session/waits.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "session/dir.h"
#include "session/lock.h"

enum { CHAIN_MAX = 16, PATH_SIZE_MAX = 8192 };

static char *own_note;

static void remove_own_note(void)
{
	unlink(own_note);
}

/* The file stays open, as that keeps its lock. */
static void write_note(const char *agent, const char *awaited)
{
	char *folder = session_dir_path(agent, DIR_WAITS);

	own_note = xformat("%s/%ld", folder, (long)getpid());
	mkdir(folder, 0700);
	int fd = open(own_note, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd >= 0 && file_write_all(fd, span_of(awaited)) == 0)
		lock_try(fd, 0);
	atexit(remove_own_note);
	free(folder);
}

static bool waits_for(const char *session, const char *agent, int links_left)
{
	char *path = session_dir_path(session, DIR_WAITS);
	DIR *folder = links_left ? opendir(path) : NULL;
	bool waits = false;

	for (const struct dirent *entry; folder && !waits && (entry = readdir(folder));) {
		int fd = openat(dirfd(folder), entry->d_name,
				O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
		struct buf awaited = { 0 };

		if (fd >= 0 && lock_is_held(fd, 0, NULL) &&
		    file_read_all(fd, &awaited, PATH_SIZE_MAX) == 0)
			waits = !strcmp(buf_text(&awaited), agent) ||
				waits_for(buf_text(&awaited), agent, links_left - 1);
		file_close(&fd);
		buf_release(&awaited);
	}
	if (folder)
		closedir(folder);
	free(path);
	return waits;
}

bool waits_begin(const char *session, struct buf *error)
{
	const char *agent = getenv("PI_SESSION_FILE"), *tool_of = getenv(TOOL_OF_VARIABLE);

	if (!agent || !getenv("PI_LOOP_PID"))
		return true;
	if (!strcmp(agent, session)) {
		/* A listener or a service may well wait for its own agent. */
		if (!tool_of || strcmp(tool_of, session) != 0)
			return true;
		buf_printf(error,
			   "%s is waiting for this command, so the two would wait for each other "
			   "for ever",
			   session);
		return false;
	}
	/* First the note, so that of two who begin at once at least one sees the other. */
	write_note(agent, session);
	if (!waits_for(session, agent, CHAIN_MAX))
		return true;
	buf_printf(error,
		   "%s is waiting for this agent, so the two would wait for each other for ever",
		   session);
	return false;
}
