#include "background.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/dirs.h"
#include "base/utf8.h"
#include "message/message.h"
#include "pi/mask.h"
#include "proc/job.h"
#include "session/dir.h"

enum { LOG_MAX = LOG_MAX_MIB * 1024 * 1024, TAIL_MAX = 8 * 1024 };

static bool write_log(struct background *background, struct span bytes)
{
	size_t room = LOG_MAX - background->logged;
	struct span fitting = { bytes.data, bytes.len < room ? bytes.len : room };

	buf_add(&background->tail, fitting);
	if (background->tail.len > 2 * TAIL_MAX)
		buf_drop_front(&background->tail, background->tail.len - 2 * TAIL_MAX);
	background->logged += fitting.len;
	if (file_write_all(background->log_fd, fitting) < 0)
		background->log_errno = errno;
	return !background->log_errno && fitting.len == bytes.len;
}

/* What may be the start of a secret is held back until more output comes. */
static bool take_output(struct command *command, struct span bytes)
{
	struct background *background = CONTAINER_OF(command, struct background, command);
	struct buf *held = &background->held;

	buf_add(held, bytes);
	mask_whole_secrets(held);
	struct span settled = mask_settled(buf_span(held));
	bool fits = write_log(background, settled);

	buf_drop_front(held, settled.len);
	return fits;
}

/* A log in the session's folder is removed with the session. A sandbox hides that folder, but its
 * /tmp is the session's too. */
static char *name_log(void)
{
	const char *session = getenv("PI_SESSION_FILE");
	char *folder = session && *session ? session_dir_path(session, DIR_LOGS) : NULL;
	char *path = folder && (mkdir(folder, 0700) == 0 || errno == EEXIST)
			     ? dirs_join(span_of(folder), "XXXXXX")
			     : dirs_temporary("pi-log-XXXXXX");

	free(folder);
	return path;
}

bool background_begin(struct background *background, struct call *call, const char *kind)
{
	bool is_job = !strcmp(kind, "job");
	struct buf text = { 0 };

	background->log_path = name_log();
	if ((background->log_fd = mkstemp(background->log_path)) < 0) {
		call_fail_on(call, "create", background->log_path);
		free(background->log_path);
		return false;
	}
	background->command.take_output = take_output;
	/* The usual timeout is for a model that waits. A service is meant to have no end. */
	background->timeouts.longest = is_job ? call->timeouts->longest : 0;
	call->timeouts = &background->timeouts;
	call->wants_deltas = false;
	buf_printf(&text, "Started the %s %s. Its log: %s\n%s", kind, call->id,
		   background->log_path,
		   is_job ? "A message will tell you when it ends. To wait for that, end your "
			    "turn; do not poll."
			  : "It may be ended once you have given your answer.");
	call_set_detail_new(call, "log", json_text(span_of(background->log_path)));
	sink_add_json_new(call->out,
			  json_pack("{s:s, s:s, s:s, s:o, s:O, s:b, s:s}", "type", "result",
				    "toolCallId", call->id, "toolName", call->name, "content",
				    message_text_content(buf_span(&text)), "details", call->details,
				    "isError", false, "continues", kind));
	call->continues = true;
	buf_release(&text);
	return true;
}

bool background_end(struct background *background, struct call *call)
{
	struct command *command = &background->command;

	if (command->job && kill(-command->job->pid, SIGKILL) == 0 &&
	    command->end == COMMAND_EXITED)
		buf_add_text(&call->text,
			     "[The command exited, so what it left running was killed. "
			     "Keep the work in the foreground, without &.]\n");
	mask_text(&background->held);
	write_log(background, buf_span(&background->held));
	struct span tail = utf8_tail(buf_span(&background->tail), TAIL_MAX), line;

	if (tail.len < background->logged) {
		if (span_find(span_trim(tail), span_of("\n")))
			span_next_line(&tail, &line);
		buf_printf(&call->text, "[The end of %s]\n", background->log_path);
	}
	if (background->log_errno)
		buf_printf(&call->text, "[Ended, because its log could not be written: %s]\n",
			   strerror(background->log_errno));
	else if (command->end == COMMAND_NOT_NEEDED)
		buf_printf(&call->text,
			   "[Ended, because its log reached the limit of %d MiB. Redirect or "
			   "filter its output.]\n",
			   LOG_MAX_MIB);
	capture_add(&command->output, tail);
	file_close(&background->log_fd);
	free(background->log_path);
	buf_release(&background->tail);
	buf_release(&background->held);
	return command->end != COMMAND_NOT_NEEDED;
}
