#include "question.h"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "term/glyph.h"

/* Someone who was typing has stopped once no key came for this long. */
enum { PAUSE_MS = 1000 };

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

	buf_printf(&text, APPROVAL_QUESTION "%s, [n]o and why: ",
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
	buf_release(&line);
	file_close(&terminal);
	return answer;
}
