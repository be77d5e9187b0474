#include "output/screen.h"

#include <ctype.h>
#include <stdlib.h>

#include "edit/lines.h"

enum { ESCAPE = 0x1b, MOVE_MAX = 500, LONG_RUN = 20, STRING_MAX = 4096 };

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

static size_t count_characters(struct span text)
{
	size_t count = 0;

	for (size_t i = 0; i < text.len; i++)
		count += starts_character(text.data[i]);
	return count;
}

static struct span reachable(const struct screen *screen)
{
	struct span text = buf_span(&screen->text);

	return span_from(text, text.len > SCREEN_REACH ? text.len - SCREEN_REACH : 0);
}

/* An offset in what is reachable, like all others here. */
static size_t cursor(const struct screen *screen)
{
	size_t len = reachable(screen).len;

	return screen->behind < len ? len - screen->behind : 0;
}

/* Goes *count characters along a line, and leaves in *count how many it lacked. */
static size_t advance(struct span text, size_t at, size_t *count)
{
	for (; at < text.len && text.data[at] != '\n'; at++) {
		if (starts_character(text.data[at]) && !*count)
			break;
		*count -= starts_character(text.data[at]);
	}
	return at;
}

static size_t line_start(const struct screen *screen)
{
	return lines_back(reachable(screen), cursor(screen), 0);
}

static size_t column(const struct screen *screen)
{
	size_t start = line_start(screen);

	return screen->padding + count_characters((struct span){ reachable(screen).data + start,
								 cursor(screen) - start });
}

static void move_to(struct screen *screen, size_t line, size_t to_column)
{
	struct span text = reachable(screen);

	screen->behind = text.len - advance(text, line, &to_column);
	screen->padding = to_column < MOVE_MAX ? to_column : MOVE_MAX;
}

/* Puts bytes in the place of `count` characters at the cursor, or fewer if the line ends. */
static void replace(struct screen *screen, size_t count, struct span bytes)
{
	struct span text = reachable(screen);
	size_t at = cursor(screen), end = advance(text, at, &count);
	size_t start = screen->text.len - (text.len - at), rest = text.len - end;

	buf_reserve(&screen->text, bytes.len);
	memmove(screen->text.data + start + bytes.len, screen->text.data + start + (end - at),
		rest);
	memcpy(screen->text.data + start, bytes.data, bytes.len);
	buf_set_len(&screen->text, start + bytes.len + rest);
	screen->behind = rest;
}

/* The frame that ends at `end`. */
static struct span frame_before(struct span text, size_t end)
{
	size_t start = end;

	while (start && text.data[start - 1] != '\r' && text.data[start - 1] != '\n')
		start--;
	return (struct span){ text.data + start, end - start };
}

/* Takes text up to and past its next letter, and returns that, or 0. */
static int next_letter(struct span *text)
{
	int letter = 0;

	for (; text->len && !letter; *text = span_from(*text, 1))
		letter = isalpha((unsigned char)text->data[0]) ? text->data[0] : 0;
	return letter;
}

/* The number before a frame's first % or, failing that, its only /. Otherwise -1. */
static double progress_of(struct span frame)
{
	const char *sign = memchr(frame.data, '%', frame.len),
		   *slash = memchr(frame.data, '/', frame.len);

	if (!sign && slash && !memchr(slash + 1, '/', frame.len - (size_t)(slash + 1 - frame.data)))
		sign = slash;
	const char *start = sign;

	while (start && start > frame.data &&
	       (isdigit((unsigned char)start[-1]) || start[-1] == '.'))
		start--;
	return start != sign ? strtod(start, NULL) : -1;
}

/* Rows of a table may have the same words too. So a frame must also show progress, or be on a line
 * that is plainly redrawn. */
static bool replaces(const struct screen *screen, struct span before, struct span frame)
{
	double progress = progress_of(before);
	bool goes_on = screen->is_redrawn || (progress >= 0 && progress <= progress_of(frame));
	int ours, theirs;

	do {
		ours = next_letter(&before);
		theirs = next_letter(&frame);
	} while (ours && ours == theirs);
	return goes_on && ours == theirs;
}

/* Moves the frames between two offsets, each with its carriage return, to `folded`. */
static void fold_frames(struct screen *screen, size_t first, size_t end)
{
	struct span text = reachable(screen);
	size_t start = screen->text.len - text.len + first;

	for (size_t i = first; i < end; i++) {
		screen->frames_folded += text.data[i] == '\r';
		buf_add_char(&screen->folded, text.data[i] == '\r' ? '\n' : text.data[i]);
	}
	memmove(screen->text.data + start, text.data + end, text.len - end);
	buf_set_len(&screen->text, screen->text.len - (end - first));
}

/* Folds the frames before the last one once they make a long run. */
static void end_frame(struct screen *screen)
{
	struct span text = reachable(screen), last = frame_before(text, text.len);
	size_t start = text.len - last.len, first = start;

	if (!screen->has_frames || !start ||
	    !replaces(screen, frame_before(text, start - 1), last)) {
		screen->alike = 0;
		return;
	}
	if (++screen->alike < LONG_RUN)
		return;
	for (size_t count = screen->alike == LONG_RUN ? LONG_RUN : 1;
	     count && first && text.data[first - 1] == '\r'; count--)
		first -= 1 + frame_before(text, first - 1).len;
	fold_frames(screen, first, start);
}

static void start_frame(struct screen *screen)
{
	end_frame(screen);
	size_t last_len = frame_before(reachable(screen), reachable(screen).len).len;

	buf_add_char(&screen->text, '\r');
	size_t end = reachable(screen).len;

	if (screen->erased && screen->alike >= LONG_RUN && last_len < end)
		fold_frames(screen, end - 1 - last_len, end);
	screen->has_frames = true;
	screen->returned = screen->erased = false;
}

void screen_end(struct screen *screen)
{
	if (screen->has_frames && !screen->behind)
		end_frame(screen);
	screen->has_frames = screen->returned = screen->erased = false;
	screen->is_redrawn = false;
	screen->alike = 0;
}

static void put(struct screen *screen, struct span bytes)
{
	if (screen->returned)
		start_frame(screen);
	for (; screen->padding; screen->padding--)
		replace(screen, 0, span_of(" "));
	if (screen->behind)
		replace(screen, count_characters(bytes), bytes);
	else
		buf_add(&screen->text, bytes);
}

static void new_line(struct screen *screen)
{
	screen_end(screen);
	struct span text = reachable(screen);
	size_t at = cursor(screen);

	if (!memchr(text.data + at, '\n', text.len - at)) {
		buf_add_char(&screen->text, '\n');
		screen->behind = 0;
	} else {
		screen->behind = text.len - lines_forward(text, at, 1);
	}
	screen->padding = 0;
}

static void move_left(struct screen *screen, size_t count)
{
	size_t now = column(screen);

	move_to(screen, line_start(screen), now > count ? now - count : 0);
}

static void erase_in_line(struct screen *screen, size_t part)
{
	enum { TO_END, TO_START };
	size_t now = column(screen);

	if (part != TO_END)
		move_to(screen, line_start(screen), 0);
	replace(screen, part == TO_START ? now + 1 : SIZE_MAX, span_of(""));
	for (size_t i = 0; part == TO_START && screen->behind && i <= now && i < MOVE_MAX; i++)
		replace(screen, 0, span_of(" "));
	move_to(screen, line_start(screen), now);
}

/* A program that moves the cursor means a carriage return as a terminal does. */
static void return_carriage(struct screen *screen)
{
	move_to(screen, line_start(screen), 0);
	if (screen->erased)
		erase_in_line(screen, 0);
	screen->has_frames = screen->returned = screen->erased = false;
}

static void obey(struct screen *screen, char command)
{
	if (screen->returned && command == 'K') {
		screen->erased = screen->is_redrawn = true;
		return;
	}
	if (screen->returned && command && strchr("ABCDEFGJsu", command))
		return_carriage(screen);
	struct span text = reachable(screen);
	size_t count = screen->number ? screen->number : 1;

	if (command == 'A' || command == 'F') {
		move_to(screen, lines_back(text, cursor(screen), count),
			command == 'A' ? column(screen) : 0);
	} else if (command == 'B' || command == 'E') {
		size_t line = lines_back(text, lines_forward(text, cursor(screen), count), 0);
		move_to(screen, line, command == 'B' ? column(screen) : 0);
	} else if (command == 'C' || command == 'G') {
		move_to(screen, line_start(screen),
			command == 'C' ? column(screen) + count : count - 1);
	} else if (command == 'D') {
		move_left(screen, count);
	} else if (command == 's') {
		screen->saved = column(screen);
	} else if (command == 'u' && !screen->has_number) {
		move_to(screen, line_start(screen), screen->saved);
	} else if (command == 'K') {
		erase_in_line(screen, screen->number);
	} else if (command == 'J' && !screen->number) {
		buf_set_len(&screen->text, screen->text.len - (text.len - cursor(screen)));
		screen->behind = 0;
	}
}

static void take_control(struct screen *screen, char byte)
{
	if (byte >= '0' && byte <= '9' && !screen->has_number && screen->number < MOVE_MAX) {
		screen->number = screen->number * 10 + (size_t)(byte - '0');
	} else if (byte >= ' ' && byte < '@') {
		screen->has_number = true;
	} else {
		screen->state = IN_TEXT;
		obey(screen, byte);
	}
}

/* A new line ends any sequence, so that one which is cut short swallows little. */
static void take_byte(struct screen *screen, char byte)
{
	if (byte == ESCAPE || byte == '\n' || byte == '\a') {
		screen->state = byte == ESCAPE ? IN_ESCAPE : IN_TEXT;
		screen->number = screen->has_number = 0;
		if (byte == '\n')
			new_line(screen);
	} else if (screen->state == IN_TEXT && byte == '\r') {
		screen->returned = !screen->behind && !screen->padding &&
				   !lines_at_start(reachable(screen), reachable(screen).len);
		screen->is_redrawn |= !screen->returned;
		if (!screen->returned)
			return_carriage(screen);
	} else if (screen->state == IN_TEXT) {
		move_left(screen, 1);
	} else if (screen->state == IN_CONTROL) {
		take_control(screen, byte);
	} else if (screen->state == IN_STRING) {
		screen->state = screen->number++ < STRING_MAX ? IN_STRING : IN_TEXT;
	} else if (screen->state == IN_ESCAPE && byte && strchr("[]PX^_", byte)) {
		screen->state = byte == '[' ? IN_CONTROL : IN_STRING;
	} else if (screen->state == IN_ESCAPE && (byte == '7' || byte == '8')) {
		take_control(screen, byte == '7' ? 's' : 'u');
	} else {
		screen->state = byte >= ' ' && byte <= '/' ? IN_CHARSET : IN_TEXT;
	}
}

/* At the end of the text, a new line is a character like any other. */
static size_t plain_len(const struct screen *screen, struct span bytes)
{
	const uint32_t special = 1U << '\a' | 1U << '\b' | 1U << '\r' | 1U << ESCAPE |
				 (screen->behind || screen->padding || screen->returned ||
						  screen->has_frames || screen->is_redrawn
					  ? 1U << '\n'
					  : 0);
	const unsigned char *at = (const unsigned char *)bytes.data;
	size_t len = 0;

	while (len < bytes.len && (at[len] >= ' ' || !(special >> at[len] & 1)))
		len++;
	return len;
}

void screen_write(struct screen *screen, struct span bytes)
{
	while (bytes.len) {
		size_t len = screen->state == IN_TEXT ? plain_len(screen, bytes) : 0;

		if (len)
			put(screen, (struct span){ bytes.data, len });
		else
			take_byte(screen, bytes.data[0]);
		bytes = span_from(bytes, len ? len : 1);
	}
}
