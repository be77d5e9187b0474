#include "paste.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/list.h"
#include "base/path.h"
#include "base/utf8.h"
#include "message/image.h"

/* The stand-ins for these, and the characters for long pastes, are from the end of Unicode's last
 * private plane. libedit keeps those in its history file, as it does not keep noncharacters. */
#define SIGNS "@!/"

enum {
	FIRST_STAND_IN = 0x10eff0,
	FIRST_FOLD = 0x10f000,
	FOLDS_MAX = 4000,
	SHORT_LINES = 10,
	SHORT_BYTES = 1000,
	IMAGE_START_SIZE = 4096,
	DROP_MAX = 16 * 1024,
	MENTION_MAX = 4096,
};

/* The long pastes, with their stand-ins. They stay, since Up can recall any line. */
static struct list folds;

static void add_stand_in(struct buf *line, char sign)
{
	utf8_add_codepoint(line, FIRST_STAND_IN + (uint32_t)(strchr(SIGNS, sign) - SIGNS));
}

/* A ! or / means something only at the start of the line. */
static bool is_sign(struct span text, size_t at)
{
	return text.data[at] == '@' || (!at && (text.data[0] == '!' || text.data[0] == '/'));
}

void paste_add_as_text(struct buf *line, struct span text)
{
	for (size_t i = 0; i < text.len; i++) {
		if (is_sign(text, i))
			add_stand_in(line, text.data[i]);
		else if (!text.data[i])
			buf_add_text(line, UTF8_REPLACEMENT);
		else if (!span_starts_with(span_from(text, i), "\r\n"))
			buf_add_char(line, text.data[i] == '\r' ? '\n' : text.data[i]);
	}
}

/* Takes a dropped file's path off *text. A terminal writes it quoted, or with backslashes. */
static char *next_dropped_path(struct span *text)
{
	struct buf word = { 0 };
	char quote = 0;
	size_t i = 0;

	for (; i < text->len && (quote || !isspace((unsigned char)text->data[i])); i++) {
		char byte = text->data[i];

		if (byte == quote || (!quote && (byte == '\'' || byte == '"')))
			quote = quote ? 0 : byte;
		else
			buf_add_char(&word, byte == '\\' && !quote && i + 1 < text->len
						    ? text->data[++i]
						    : byte);
	}
	*text = span_trim(span_from(*text, i));
	return buf_detach(&word);
}

/* Appends the @PATH that attaches the file, if that is an image. */
static bool add_image(struct buf *mentions, const char *dropped)
{
	char *path = path_from_model(dropped);
	struct stat status;
	char start[IMAGE_START_SIZE];
	bool is_file = *dropped != '@' && *path == '/' && !strpbrk(path, "\"\n") &&
		       stat(path, &status) == 0 && S_ISREG(status.st_mode);
	int fd = is_file ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	ssize_t len = fd < 0 ? 0 : read(fd, start, sizeof(start));
	bool is_image = len > 0 && image_type((struct span){ start, (size_t)len });

	if (is_image)
		buf_printf(mentions, strpbrk(path, " \t\\") ? "@\"%s\" " : "@%s ", path);
	file_close(&fd);
	free(path);
	return is_image;
}

static bool take_drop(struct buf *line, struct span text)
{
	char *whole = span_copy(span_trim(text));
	struct buf mentions = { 0 };
	bool is_drop = add_image(&mentions, whole);

	for (struct span rest = is_drop ? span_of("") : span_of(whole); rest.len;) {
		char *path = next_dropped_path(&rest);

		if (!(is_drop = add_image(&mentions, path)))
			rest.len = 0;
		free(path);
	}
	if (is_drop)
		buf_add(line, buf_span(&mentions));
	buf_release(&mentions);
	free(whole);
	return is_drop;
}

static size_t count_lines(struct span text)
{
	size_t count = 0;

	for (struct span line; span_next_line(&text, &line);)
		count++;
	return count;
}

void paste_take(struct buf *line, struct span text)
{
	const char *typed = buf_text(line);
	bool starts_word = !line->len || isspace((unsigned char)typed[line->len - 1]);
	struct buf pasted = { 0 };

	if (starts_word && *typed != '!' && text.len < DROP_MAX && take_drop(line, text))
		return;
	paste_add_as_text(&pasted, text);
	if (folds.count < FOLDS_MAX &&
	    (text.len > SHORT_BYTES || count_lines(buf_span(&pasted)) > SHORT_LINES)) {
		utf8_add_codepoint(line, FIRST_FOLD + (uint32_t)folds.count);
		list_add(&folds, buf_detach(&pasted));
	}
	buf_add(line, buf_span(&pasted));
	buf_release(&pasted);
}

static const char *fold_of(uint32_t codepoint)
{
	return codepoint - FIRST_FOLD < folds.count ? folds.items[codepoint - FIRST_FOLD] : NULL;
}

void paste_unfold(struct buf *out, struct span line)
{
	while (line.len) {
		uint32_t codepoint = utf8_next(&line);

		if (fold_of(codepoint))
			buf_add_text(out, fold_of(codepoint));
		else
			utf8_add_codepoint(out, codepoint);
	}
}

static void add_real_character(struct buf *out, uint32_t codepoint)
{
	uint32_t sign = codepoint - FIRST_STAND_IN;

	utf8_add_codepoint(out, sign < strlen(SIGNS) ? (uint32_t)SIGNS[sign] : codepoint);
}

static void add_marker(struct buf *out, uint32_t number, struct span text)
{
	size_t lines = count_lines(text), characters = 0;

	for (; lines == 1 && text.len; characters++)
		utf8_next(&text);
	buf_printf(out, "[paste #%u, %zu %s]", number, lines > 1 ? lines : characters,
		   lines > 1 ? "lines" : "characters");
}

void paste_show(struct buf *out, struct span line)
{
	while (line.len) {
		uint32_t codepoint = utf8_next(&line);

		if (fold_of(codepoint))
			add_marker(out, codepoint - FIRST_FOLD + 1, span_of(fold_of(codepoint)));
		else
			add_real_character(out, codepoint);
	}
}

char *paste_reveal(struct span line)
{
	struct buf whole = { 0 }, text = { 0 };

	paste_unfold(&whole, line);
	for (struct span rest = buf_span(&whole); rest.len;)
		add_real_character(&text, utf8_next(&rest));
	buf_release(&whole);
	return buf_detach(&text);
}

/* The word that starts `text`, without the punctuation at its end. */
static struct span first_word(struct span text)
{
	size_t len = 1;

	while (len < text.len && !isspace((unsigned char)text.data[len]))
		len++;
	while (len > 1 && ispunct((unsigned char)text.data[len - 1]))
		len--;
	return (struct span){ text.data, len };
}

/* An edit may have made the word longer or shorter. An @ alone is like no other word. */
static bool starts_alike(struct span a, struct span b)
{
	if (a.len > 1 && b.len > 1)
		a.len = b.len = a.len < b.len ? a.len : b.len;
	return span_equal(a, b);
}

/* Appends the words that start with a pasted @ in an unfolded line, as they are sent. */
static void list_pasted_mentions(struct span line, struct list *words)
{
	while (line.len) {
		struct span word = { line.data, 1 };

		if (utf8_next(&line) != FIRST_STAND_IN)
			continue;
		while (word.len < MENTION_MAX && word.data + word.len < line.data + line.len &&
		       !isspace((unsigned char)word.data[word.len]))
			word.len++;
		list_add(words, paste_reveal(word));
	}
}

void paste_add_edited(struct buf *line, struct span edited, struct span before)
{
	char *text_before = paste_reveal(before);
	struct buf unfolded = { 0 };
	struct list pasted = { 0 };

	paste_unfold(&unfolded, before);
	list_pasted_mentions(buf_span(&unfolded), &pasted);
	for (size_t i = 0; i < edited.len; i++) {
		char byte = edited.data[i];
		struct span word = is_sign(edited, i) ? first_word(span_from(edited, i)) : NO_SPAN;
		/* An edit can bring any line of a paste to the front. */
		bool is_text = word.len && byte != '@' && *buf_text(&unfolded) != byte &&
			       span_find(span_of(text_before), word);

		for (size_t k = 0; byte == '@' && !is_text && k < pasted.count; k++)
			is_text = starts_alike(word, first_word(span_of(pasted.items[k])));
		if (is_text)
			add_stand_in(line, byte);
		else
			buf_add_char(line, byte);
	}
	list_release_with_items(&pasted);
	buf_release(&unfolded);
	free(text_before);
}
