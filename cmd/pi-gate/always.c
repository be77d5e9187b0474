#include "always.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "session/session.h"
#include "json/json.h"

#define FILE_NAME "always.jsonl"

/* The answers given to this process, which hold even without a session or a file. */
static struct buf own_lines;

/* A new reference, or NULL. Unlike its path, a session's id is not used again. */
static json_t *session_id(const char *path)
{
	struct buf ignored = { 0 };
	json_t *header = NULL;

	if (path)
		session_peek(path, &header, &ignored);
	json_t *id = json_incref(json_object_get(header, "id"));

	json_decref(header);
	buf_release(&ignored);
	return id;
}

/* Appends the call's line. Returns the file for it, the caller's to free, or NULL. */
static char *describe(struct buf *line, const struct proposed_call *call)
{
	const char *session = getenv("PI_SESSION_FILE");
	json_t *id = session_id(session);
	char *file = id ? dirs_state(FILE_NAME) : NULL;
	char *cwd = realpath(".", NULL);

	json_add_new(line,
		     json_pack("{s:o*, s:o*, s:o*, s:s, s:o*, s:o*}", "sessionFile",
			       id ? json_text(span_of(session)) : NULL, "sessionId", id, "cwd",
			       cwd ? json_text(span_of(cwd)) : NULL, "toolName", call->tool,
			       "command", call->command.data ? json_text(call->command) : NULL,
			       "path", call->real ? json_text(span_of(call->real)) : NULL));
	free(cwd);
	return file;
}

static bool has_line(struct span lines, struct span wanted)
{
	for (struct span line; span_next_line(&lines, &line);)
		if (span_equal(line, wanted))
			return true;
	return false;
}

bool always_has(const struct proposed_call *call)
{
	struct buf line = { 0 }, stored = { 0 };
	char *file = describe(&line, call);
	bool has = has_line(buf_span(&own_lines), buf_span(&line)) ||
		   (file && file_read(file, &stored, FILE_SIZE_MAX) == 0 &&
		    has_line(buf_span(&stored), buf_span(&line)));

	free(file);
	buf_release(&stored);
	buf_release(&line);
	return has;
}

void always_add(const struct proposed_call *call)
{
	struct buf line = { 0 };
	char *file = describe(&line, call);
	int fd = file && file_make_parent_dirs(file, 0700) == 0
			 ? open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)
			 : -1;

	buf_add_char(&line, '\n');
	buf_add(&own_lines, buf_span(&line));
	if (file && (fd < 0 || file_write_all(fd, buf_span(&line)) < 0))
		complain("%s: %s; the answer holds only for this run", file, strerror(errno));
	file_close(&fd);
	free(file);
	buf_release(&line);
}
