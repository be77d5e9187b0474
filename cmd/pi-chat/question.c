#include "question.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "term/glyph.h"

/* A longer prompt is shown in full above the line, which only shows so many rows. */
enum { PROMPT_MAX = 160, READ_SIZE = 4096 };

/* Reading is left to question_show(), which runs after the events that came first. */
static void wake_only(struct watch *watch, short revents)
{
	(void)revents;
	watch->paused = true;
}

bool question_open_terminal(struct question *question, struct buf *error)
{
	int master = posix_openpt(O_RDWR | O_NOCTTY);
	int terminal = -1;
	struct termios modes;

	/* We hold both sides, or the master would report a hang-up whenever no hook is asking. */
	if (master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0)
		terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
	if (terminal < 0 || tcgetattr(terminal, &modes) < 0) {
		buf_printf(error, "cannot open a pseudo-terminal: %s", strerror(errno));
		file_close(&master);
		file_close(&terminal);
		return false;
	}
	modes.c_lflag &= ~(tcflag_t)(ECHO | ISIG);
	modes.c_oflag &= ~(tcflag_t)OPOST;
	tcsetattr(terminal, TCSANOW, &modes);
	fcntl(master, F_SETFL, O_NONBLOCK);
	*question = (struct question){
		.master = { .fd = master, .events = POLLIN, .ready = wake_only },
		.terminal = terminal,
	};
	reactor_add(&question->master);
	return true;
}

static void show_first(struct question *question, struct screen *screen, size_t len)
{
	if (span_trim((struct span){ buf_text(&question->said), len }).len)
		screen_note(screen, NOTE_QUESTION, (struct span){ question->said.data, len });
	buf_drop_front(&question->said, len);
}

void question_withdraw(struct question *question, struct screen *screen)
{
	show_first(question, screen, question->said.len);
	question->open = false;
}

/* pi-loop, which leads the session, lends the terminal to a stage that reads it. */
static bool has_reader(const struct question *question)
{
	pid_t foreground = tcgetpgrp(question->master.fd);

	return foreground > 0 && foreground != tcgetsid(question->master.fd);
}

/* Only a question's first line can be its record, so no text of the model's can pass for one. */
static void take_record(struct question *question)
{
	struct span rest = buf_span(&question->said), line = NO_SPAN;

	span_next_line(&rest, &line);
	json_t *record = json_parse(line, NULL);
	bool is_record = json_member_is(record, "type", "question");
	question->shows_call = is_record && json_get_flag(record, "showsCall");
	if (is_record)
		buf_drop_front(&question->said, question->said.len - rest.len);
	json_decref(record);
}

void question_show(struct question *question, struct screen *screen)
{
	struct buf *said = &question->said;
	char bytes[READ_SIZE];

	if (!question->terminal)
		return;
	/* Events that were sent before the question can arrive after it. */
	question->open |= question->unanswered && has_reader(question);
	ssize_t count = read(question->master.fd, bytes, sizeof(bytes));
	question->master.paused = count == 0 || (count < 0 && errno != EAGAIN);
	if (count <= 0)
		return;
	/* What an earlier hook left unread must not answer for this one. */
	if (!question->open)
		tcflush(question->terminal, TCIFLUSH);
	glyph_add_unstyled(said, (struct span){ bytes, (size_t)count });
	if (span_trim(buf_span(said)).len) {
		if (!question->open)
			take_record(question);
		question->open = question->unanswered = true;
	}

	size_t lines = said->len;
	while (lines && said->data[lines - 1] != '\n')
		lines--;
	show_first(question, screen, said->len - lines > PROMPT_MAX ? said->len : lines);
}

void question_answer(struct question *question, struct screen *screen, struct span answer)
{
	struct buf line = { 0 };
	struct termios modes;

	/* As one plain line, or the hook would read a part of the answer as all of it. */
	utf8_add_printable(&line, answer);
	file_write_all(question->master.fd, buf_span(&line));
	buf_release(&line);
	/* A hook that reads single keys would find the newline in its next question. */
	if (!answer.len || tcgetattr(question->terminal, &modes) < 0 || modes.c_lflag & ICANON)
		file_write_all(question->master.fd, span_of("\n"));
	buf_add(&question->said, answer);
	question->unanswered = false;
	question_withdraw(question, screen);
}

void question_overtake(struct question *question, struct screen *screen)
{
	if (question->open && !has_reader(question))
		question_withdraw(question, screen);
}

void question_close_terminal(struct question *question, struct screen *screen)
{
	if (!question->terminal)
		return;
	question_show(question, screen);
	question_withdraw(question, screen);
	reactor_remove(&question->master);
	file_close(&question->master.fd);
	close(question->terminal);
	buf_release(&question->said);
	*question = (struct question){ 0 };
}
