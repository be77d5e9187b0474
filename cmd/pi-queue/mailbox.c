#include "mailbox.h"

#include <errno.h>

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

	if (spool_read(dir, id, &text)) {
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
