#include "compose.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/text_file.h"
#include "message/attachment.h"
#include "message/message.h"
#include "paste.h"

/* The line that was typed for each text that was sent. Only the line tells a typed @ from a pasted
 * one. */
static json_t *typed_lines;

#define PUNCTUATION ".,:;?!)"

/* The regular file that a word names, with or without the punctuation after it, or NULL. */
static char *file_named(const char *word)
{
	char *path = dirs_expand(word);
	struct stat status;

	for (size_t len = path ? strlen(path) : 0; len; path[--len] = '\0') {
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
			return path;
		if (!strchr(PUNCTUATION, path[len - 1]))
			break;
	}
	free(path);
	return NULL;
}

/* The word that follows an @, without its quotes or the backslashes before spaces. */
static char *mentioned_word(const char *start)
{
	struct buf word = { 0 };
	bool quoted = *start == '"';

	for (const char *at = start + quoted; *at && !strchr(quoted ? "\"\n" : " \t\n", *at); at++)
		buf_add_char(&word, !quoted && at[0] == '\\' && at[1] == ' ' ? *++at : *at);
	char *revealed = paste_reveal(buf_span(&word));
	buf_release(&word);
	return revealed;
}

/* "@src/a.c", "@Makefile:10" and a folder's name do, but "@alice," does not. */
static bool looks_like_path(const char *word)
{
	size_t len = strlen(word);

	while (len && strchr(PUNCTUATION, word[len - 1]))
		len--;
	char *name = span_copy((struct span){ word, len });
	bool looks = strpbrk(name, "/.: ") || access(name, F_OK) == 0;
	free(name);
	return looks;
}

static bool attach_mentions(struct chat *chat, struct attachments *files, const char *line)
{
	json_t *seen = json_object();
	bool attached = true;

	for (const char *at = line; attached && (at = strchr(at, '@')); at++) {
		if (at > line && !isspace((unsigned char)at[-1]) && at[-1] != '(')
			continue;
		char *word = mentioned_word(at + 1), *path = file_named(word);

		if (!path && looks_like_path(word))
			screen_notef(&chat->screen, NOTE_QUESTION,
				     "@%s names no file, so nothing is attached for it", word);
		if (path && !json_object_get(seen, path)) {
			json_object_set_nocheck(seen, path, json_true());
			attached = attachments_read(files, path, screen_error(&chat->screen));
		}
		free(path);
		free(word);
	}
	json_decref(seen);
	return attached;
}

/* The line that a message's text was made from in this chat, borrowed; or NO_SPAN. */
static struct span typed_line_of(struct span text)
{
	struct span prompt = span_trim(attachments_skip(text));

	return json_span(json_object_getn(typed_lines, prompt.data, prompt.len));
}

/* Takes the messages that were typed in this chat out of the queues. Returns a new array of
 * pi-queue's records of them. */
static json_t *take_own_queued(struct chat *chat)
{
	json_t *queued = front_ask(&chat->front, WORDS("pi-queue", "list"), NULL), *item;
	json_t *taken = NULL;
	struct list words = { 0 };
	size_t index;

	list_add_words(&words, WORDS("pi-queue", "clear"));
	json_array_foreach (queued, index, item) {
		struct buf text = { 0 };

		message_add_text(&text, json_object_get(item, "message"));
		if (typed_line_of(buf_span(&text)).data)
			list_add(&words, json_get_string(item, "id", ""));
		buf_release(&text);
	}
	if (words.count > 2)
		taken = front_ask(&chat->front, words.items, screen_error(&chat->screen));
	list_release(&words);
	json_decref(queued);
	return taken;
}

/* Steals the message. Lines that an abort or a failure left queued go before it, or the model would
 * take them for the user's last word. */
static bool send_new(struct chat *chat, json_t *message, bool later)
{
	bool is_idle = !agent_is_working(&chat->agent);
	json_t *earlier = is_idle && chat->agent.queued ? take_own_queued(chat) : NULL;
	json_t *messages = json_array();

	for (size_t i = 0; i < json_array_size(earlier); i++)
		json_array_append(messages, json_object_get(json_array_get(earlier, i), "message"));
	json_array_append_new(messages, message);
	bool sent = !message || agent_say(&chat->agent, messages, later);
	json_decref(messages);
	json_decref(earlier);
	return sent;
}

/* The agent expands a template, as it knows what a sandbox may read. */
void compose_send(struct chat *chat, struct span line, bool later)
{
	struct attachments files = { 0 };
	char *typed = span_copy(line), *text = paste_reveal(line);
	bool attached = attach_mentions(chat, &files, typed);
	json_t *message = message_mark_typed(attachments_finish(&files, span_of(text)), line);
	struct span prompt = span_trim(span_of(text));

	if (!typed_lines)
		typed_lines = json_object();
	json_object_setn_new_nocheck(typed_lines, prompt.data, prompt.len, json_text(line));
	if (!attached)
		json_decref(message);
	if (!attached || !send_new(chat, message, later))
		chat_offer(chat, line);
	free(typed);
	free(text);
}

void compose_send_operands(struct chat *chat, const struct list *operands)
{
	const struct front *front = &chat->front;
	bool has_moved = strcmp(front->setup.directory, front->origin) != 0;
	struct attachments files = { 0 };
	struct buf text = { 0 };
	bool attached = true;

	for (const char *const *word = operands->items; word && *word && attached; word++) {
		char *path = attachments_operand_path(*word, has_moved ? front->origin : NULL);

		if (path)
			attached = attachments_read(&files, path, screen_error(&chat->screen));
		else
			buf_printf(&text, "%s%s", text.len ? " " : "", *word);
		free(path);
	}
	json_t *message = attachments_finish(&files, buf_span(&text));
	if (attached)
		send_new(chat, message_mark_typed(message, buf_span(&text)), false);
	else
		json_decref(message);
	buf_release(&text);
}

void compose_offer_prompt(struct chat *chat, struct span text)
{
	struct span typed = typed_line_of(text);
	struct buf line = { 0 };

	if (!typed.data)
		paste_add_as_text(&line, text);
	chat_offer(chat, typed.data ? typed : buf_span(&line));
	buf_release(&line);
}

/* Steals pi-queue's records. A follow-up that is alone in the line gets its /later back. */
static void offer_queued_new(struct chat *chat, json_t *items)
{
	bool is_alone = json_array_size(items) == 1 && !chat->draft.text.len;
	struct buf text = { 0 };

	for (size_t i = json_array_size(items); i--; buf_clear(&text)) {
		message_add_text(&text, json_object_get(json_array_get(items, i), "message"));
		compose_offer_prompt(chat, attachments_skip(buf_span(&text)));
	}
	if (is_alone && json_member_is(json_array_get(items, 0), "queue", "follow-up")) {
		buf_printf(&text, "/later %s", buf_text(&chat->draft.text));
		buf_clear(&chat->draft.text);
		chat_offer(chat, buf_span(&text));
	}
	buf_release(&text);
	json_decref(items);
}

void compose_unqueue(struct chat *chat)
{
	offer_queued_new(chat, front_ask(&chat->front, WORDS("pi-queue", "clear", "--newest"),
					 screen_error(&chat->screen)));
}

void compose_unqueue_own(struct chat *chat)
{
	offer_queued_new(chat, take_own_queued(chat));
}

void compose_release(void)
{
	json_decref(typed_lines);
}

static const char *chosen_editor(const struct chat *chat)
{
	const char *const editors[] = { json_string_value(
						front_pi_setting(&chat->front, "externalEditor")),
					getenv("VISUAL"), getenv("EDITOR") };

	for (size_t i = 0; i < COUNT_OF(editors); i++)
		if (editors[i] && *editors[i])
			return editors[i];
	return "vi";
}

void compose_edit_outside(struct chat *chat)
{
	char *folder = dirs_temporary("pi-chat.XXXXXX");
	char *path = xformat("%s/message.md", mkdtemp(folder) ? folder : "/dev/null");
	char *command = xformat("%s \"$1\"", chosen_editor(chat));
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	char *text = paste_reveal(buf_span(&chat->draft.text));
	struct buf edited = { 0 }, line = { 0 };

	if (fd < 0 || file_write_all(fd, span_of(text)) < 0) {
		screen_notef(&chat->screen, NOTE_ERROR,
			     "cannot write in %s; set TMPDIR to a writable folder", folder);
	} else if (chat_lend_terminal(chat, WORDS("/bin/sh", "-c", command, "sh", path), NO_SPAN,
				      NULL)) {
		screen_notef(&chat->screen, NOTE_ERROR,
			     "%s failed, so the line is as it was; set EDITOR to choose another",
			     chosen_editor(chat));
	} else if (text_file_read(path, &edited, screen_error(&chat->screen))) {
		while (edited.len && edited.data[edited.len - 1] == '\n')
			buf_set_len(&edited, edited.len - 1);
		paste_add_edited(&line, buf_span(&edited), buf_span(&chat->draft.text));
		buf_release(&chat->draft.text);
		chat->draft = (struct line){ .text = line };
	}
	file_close(&fd);
	unlink(path);
	rmdir(folder);
	buf_release(&edited);
	free(text);
	free(command);
	free(path);
	free(folder);
}
