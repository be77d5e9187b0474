#include "mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "message/message.h"

json_t *mailbox_list(const struct session_dir *dir, const char *queues)
{
	json_t *ids = spool_list(dir, queues);

	if (!ids)
		die(EXIT_ERROR, "cannot read spool/ in the session's folder: %s", strerror(errno));
	return ids;
}

json_t *mailbox_read(const struct session_dir *dir, const char *id)
{
	struct buf text = { 0 };
	json_t *message = NULL;

	if (spool_read(dir, id, &text) == 0) {
		message = json_parse(buf_span(&text), NULL);
		if (message_fault(message))
			die(EXIT_ERROR,
			    "spool/%s in the session's folder is not a message; remove it", id);
	} else if (errno != ENOENT) {
		die(EXIT_ERROR, "cannot read the queued message %s: %s", id, strerror(errno));
	}
	buf_release(&text);
	return message;
}

bool mailbox_ring(const struct session_dir *dir, const char *queue)
{
	struct stat status;
	int fd = openat(dir->fd, queue, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
	/* A ring is a NUL, which the reader leaves out of any line that it lands in. A full pipe
	 * wakes the reader without it. */
	bool heard = fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) &&
		     (write(fd, "", 1) == 1 || errno == EAGAIN);

	file_close(&fd);
	return heard;
}
