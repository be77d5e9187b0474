#include "session/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "session/lock.h"

enum { ENTRY_SIZE_MAX = 64 * 1024 };

/* An entry is the session's path, a NUL, and the working directory. */
void registry_enter_in(struct registration *registration, const char *folder,
		       const char *session_path, const char *directory)
{
	char *path = folder ? dirs_join(span_of(folder), "XXXXXX") : NULL;
	int fd = path && file_make_dirs(folder, 0700) == 0 ? mkstemp(path) : -1;

	*registration = (struct registration){ path, fd };
	if (fd < 0)
		return;
	struct buf entry = { 0 };
	buf_printf(&entry, "%s%c%s", session_path, '\0', directory);
	/* Locked before it has content: an empty entry is one being made, and is left alone. */
	if (lock_try(fd, 0) == 0)
		file_write_all(fd, buf_span(&entry));
	buf_release(&entry);
}

void registry_enter(struct registration *registration, const char *session_path,
		    const char *directory)
{
	char *folder = dirs_state(REGISTRY_RUNNING);

	registry_enter_in(registration, folder, session_path, directory);
	free(folder);
}

void registry_leave(struct registration *registration)
{
	if (!registration->path)
		return;
	if (registration->fd >= 0)
		unlink(registration->path);
	file_close(&registration->fd);
	free(registration->path);
	registration->path = NULL;
}

static void read_entry(const char *path, json_t *running)
{
	struct buf entry = { 0 };
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	pid_t pid;

	if (fd >= 0 && file_read_all(fd, &entry, ENTRY_SIZE_MAX) == 0 &&
	    strlen(entry.data) < entry.len) {
		if (!lock_is_held(fd, 0, &pid))
			unlink(path);
		else /* a session that is registered twice is listed once */
			json_object_set_new_nocheck(
				running, entry.data,
				json_pack("{s:o, s:i}", "cwd",
					  json_string_nocheck(entry.data + strlen(entry.data) + 1),
					  "pid", (int)pid));
	}
	file_close(&fd);
	buf_release(&entry);
}

json_t *registry_list_new(char *folder)
{
	struct list names = dirs_list(folder);
	json_t *running = json_object();

	for (size_t i = 0; i < names.count; i++) {
		char *path = dirs_join(span_of(folder), names.items[i]);

		read_entry(path, running);
		free(path);
	}
	list_release_with_items(&names);
	free(folder);
	return running;
}

void registry_note_waiting(const char *session_path, bool waits)
{
	char *name = xformat(REGISTRY_WAITING "/%016" PRIx64, span_hash(span_of(session_path)));
	char *link = dirs_state(name);

	if (link && !waits)
		unlink(link);
	else if (link &&
		 (file_make_parent_dirs(link, 0700) < 0 || symlink(session_path, link) < 0) &&
		 errno != EEXIST)
		complain("'pi-ctl list' will not show this session: cannot create %s: %s", link,
			 strerror(errno));
	free(link);
	free(name);
}
