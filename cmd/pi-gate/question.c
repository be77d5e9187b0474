#include "question.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>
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

/* Where an answer holds: a new {sessionFile, sessionId, cwd}. */
static json_t *describe_session(void)
{
	const char *session = getenv("PI_SESSION_FILE");
	json_t *id = session_id(session);
	char *cwd = realpath(".", NULL);
	json_t *record = json_pack("{s:o*, s:o*, s:o*}", "sessionFile",
				   id ? json_text(span_of(session)) : NULL, "sessionId", id, "cwd",
				   cwd ? json_text(span_of(cwd)) : NULL);

	free(cwd);
	return record;
}

static json_t *describe_call(const struct proposed_call *call)
{
	return json_pack("{s:s, s:o*, s:o*}", "toolName", call->tool, "command",
			 call->command.data ? json_text(call->command) : NULL, "path",
			 call->real ? json_text(span_of(call->real)) : NULL);
}

/* The caller frees it. NULL if answers can't be stored. */
static char *file_for(const json_t *session)
{
	return json_object_get(session, "sessionId") ? dirs_state(ALWAYS_FILE) : NULL;
}

bool question_recall(const struct proposed_call *call, struct buf *rules)
{
	json_t *session = describe_session(), *wanted = describe_call(call);
	char *file = file_for(session);
	struct buf stored = { 0 };
	bool is_allowed = false;

	json_object_update(wanted, session);
	buf_add(&stored, buf_span(&own_lines));
	if (file)
		file_read(file, &stored, FILE_SIZE_MAX);
	for (struct span rest = buf_span(&stored), line; span_next_line(&rest, &line);) {
		json_t *answer = json_parse(line, NULL);
		json_t *own_rules = json_incref(json_object_get(answer, "rules"));

		is_allowed |= json_equal(answer, wanted);
		if (json_object_del(answer, "rules") == 0 && json_equal(answer, session))
			buf_add(rules, json_span(own_rules));
		json_decref(own_rules);
		json_decref(answer);
	}
	buf_release(&stored);
	free(file);
	json_decref(wanted);
	json_decref(session);
	return is_allowed;
}

void question_remember(const struct proposed_call *call, const char *rules)
{
	json_t *answer = describe_session();
	char *file = file_for(answer);
	int fd = file && file_make_parent_dirs(file, 0700) == 0
			 ? open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)
			 : -1;
	struct buf line = { 0 };

	json_object_update_new(answer,
			       rules ? json_pack("{s:s}", "rules", rules) : describe_call(call));
	json_add_new(&line, answer);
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

static bool prompt(int terminal, const struct proposed_call *call, const char *offer,
		   struct buf *line)
{
	struct buf text = { 0 };
	char byte = 0;

	buf_printf(&text, "Allow? [y]es, [a]lways this %s, %s%s[n]o and why: ",
		   call->command.data ? "command"
		   : call->real       ? "path"
				      : "tool",
		   offer ? offer : "", offer ? ", " : "");
	if (tcflush(terminal, TCIFLUSH) == 0 && file_write_all(terminal, buf_span(&text)) == 0)
		while (read(terminal, &byte, 1) == 1 && byte != '\n')
			buf_add_char(line, byte);
	buf_release(&text);
	return byte == '\n';
}

/* The label starts with its word, as in [p]refix. The letter will do, or the whole word. */
static bool takes_offer(const char *label, struct span answer)
{
	char *word = xformat("%c%.*s", label[1], (int)strcspn(label + 3, " "), label + 3);
	bool takes = (answer.len == 1 || answer.len == strlen(word)) &&
		     !strncasecmp(answer.data, word, answer.len);

	free(word);
	return takes;
}

enum approval question_ask(const struct proposed_call *call, const char *why,
			   const struct offer *offer, struct buf *objection)
{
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
		    prompt(terminal, call, offer->label, &line))
			answer = approval_understand(buf_text(&line), objection);
		tcsetattr(terminal, TCSANOW, &found);
	}
	bool is_wider = answer == APPROVAL_NO && offer->label &&
			takes_offer(offer->label, span_trim(buf_span(&line)));
	if (is_wider || answer == APPROVAL_ALWAYS)
		question_remember(call, is_wider ? offer->rules : NULL);
	buf_release(&line);
	file_close(&terminal);
	return is_wider ? APPROVAL_ALWAYS : answer;
}
