#include "question.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "session/session.h"
#include "term/glyph.h"

/* The calls that the user has allowed for the rest of a session. The file is in the user's state
 * folder and not beside the session, where a copy from someone else could bring its own. */
#define ALWAYS_FILE "always.jsonl"

/* Someone who was typing has stopped once no key came for this long. */
enum { PAUSE_MS = 1000 };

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
	char *file = id ? dirs_state(ALWAYS_FILE) : NULL;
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

static bool always_has(const struct proposed_call *call)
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

static void always_add(const struct proposed_call *call)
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

/* Dropping only what is there would let the rest of a half-typed sentence be the answer. */
static void await_pause(int terminal, struct termios modes)
{
	struct pollfd keys = { .fd = terminal, .events = POLLIN };
	char dropped[256];

	modes.c_lflag &= ~(tcflag_t)ICANON;
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	tcsetattr(terminal, TCSANOW, &modes);
	for (int wait_ms = 0; poll(&keys, 1, wait_ms) > 0; wait_ms = PAUSE_MS)
		if (read(terminal, dropped, sizeof(dropped)) <= 0)
			break;
}

static bool show(int terminal, const struct proposed_call *call, const char *why)
{
	struct buf text = { 0 }, harmless = { 0 };

	if (getenv(QUESTION_RECORDS_VARIABLE))
		buf_add_text(&text, QUESTION_RECORD);
	buf_add_char(&text, '\n');
	approval_add_preview(&text, call->tool, call->arguments, call->real);
	utf8_add_printable(&text, span_of(why));
	buf_add_char(&text, '\n');
	for (struct span rest = buf_span(&text); rest.len;)
		utf8_add_codepoint(&harmless, glyph_next(&rest).codepoint);
	bool shown = file_write_all(terminal, buf_span(&harmless)) == 0;
	buf_release(&harmless);
	buf_release(&text);
	return shown;
}

static bool prompt(int terminal, const struct proposed_call *call, struct buf *line)
{
	struct buf text = { 0 };
	char byte = 0;

	buf_printf(&text, "Allow? [y]es, [a]lways this %s, [n]o and why: ",
		   call->command.data ? "command"
		   : call->real       ? "path"
				      : "tool");
	if (tcflush(terminal, TCIFLUSH) == 0 && file_write_all(terminal, buf_span(&text)) == 0)
		while (read(terminal, &byte, 1) == 1 && byte != '\n')
			buf_add_char(line, byte);
	buf_release(&text);
	return byte == '\n';
}

enum approval question_ask(const struct proposed_call *call, const char *why, struct buf *objection)
{
	if (always_has(call))
		return APPROVAL_YES;
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
	enum approval answer = APPROVAL_NONE;
	struct buf line = { 0 };
	struct termios found;

	/* In the background, tcdrain() stops us until we are given the terminal. */
	if (terminal >= 0 && tcdrain(terminal) == 0 && tcgetattr(terminal, &found) == 0) {
		struct termios by_lines = found;

		by_lines.c_lflag |= ICANON;
		by_lines.c_iflag |= ICRNL;
		await_pause(terminal, found);
		if (tcsetattr(terminal, TCSANOW, &by_lines) == 0 && show(terminal, call, why) &&
		    prompt(terminal, call, &line))
			answer = approval_understand(buf_text(&line), objection);
		tcsetattr(terminal, TCSANOW, &found);
	}
	if (answer == APPROVAL_ALWAYS)
		always_add(call);
	buf_release(&line);
	file_close(&terminal);
	return answer;
}
