#include "compose.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/text_file.h"
#include "front/catalog.h"
#include "message/attachment.h"
#include "message/message.h"

json_t *compose_list_templates(struct chat *chat)
{
	json_t *templates = catalog_list_templates(&chat->front, NULL), *each;
	size_t index;
	json_array_foreach (templates, index, each)
		json_object_set_new(each, "label",
				    json_textf("/%s", json_get_string(each, "name", "")));
	return templates;
}

/* The regular file that a word names, with or without the punctuation after it, or NULL. */
static char *file_named(struct span word)
{
	char *typed = span_copy(word), *path = dirs_expand(typed);
	struct stat status;

	free(typed);
	for (size_t len = path ? strlen(path) : 0; len; path[--len] = '\0') {
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
			return path;
		if (!strchr(".,:;?!)", path[len - 1]))
			break;
	}
	free(path);
	return NULL;
}

static void attach_mentions(struct attachments *files, const char *text, struct buf *error)
{
	json_t *seen = json_object();

	for (const char *at = text; !error->len && (at = strchr(at, '@')); at++) {
		if (at > text && !isspace((unsigned char)at[-1]) && at[-1] != '(')
			continue;
		bool quoted = at[1] == '"';
		const char *start = at + 1 + quoted;
		char *path = file_named(
			(struct span){ start, strcspn(start, quoted ? "\"\n" : " \t\n") });

		if (path && !json_object_get(seen, path)) {
			json_object_set_nocheck(seen, path, json_true());
			attachments_read(files, path, error);
		}
		free(path);
	}
	json_decref(seen);
}

/* Releases files and error. The agent expands a template, as it knows what a sandbox may read. */
static bool send(struct chat *chat, struct attachments *files, const char *text, bool later,
		 struct buf *error)
{
	json_t *message = attachments_finish(files, span_of(text));

	if (error->len)
		screen_note(&chat->screen, NOTE_ERROR, buf_span(error));
	message_mark_typed(message, span_of(text));
	bool sent = !error->len && (!message || agent_say(&chat->agent, message, later));
	json_decref(message);
	buf_release(error);
	return sent;
}

void compose_send(struct chat *chat, struct span line, bool later)
{
	struct attachments files = { 0 };
	struct buf error = { 0 };
	char *text = span_copy(line);

	attach_mentions(&files, text, &error);
	if (!send(chat, &files, text, later, &error))
		chat_offer(chat, line);
	free(text);
}

void compose_send_operands(struct chat *chat, const struct list *operands)
{
	const struct front *front = &chat->front;
	bool has_moved =
		front->setup.directory && strcmp(front->setup.directory, front->origin) != 0;
	struct attachments files = { 0 };
	struct buf error = { 0 }, text = { 0 };

	for (const char *const *word = operands->items; word && *word && !error.len; word++) {
		char *path = attachments_operand_path(*word, has_moved ? front->origin : NULL);

		if (path)
			attachments_read(&files, path, &error);
		else
			buf_printf(&text, "%s%s", text.len ? " " : "", *word);
		free(path);
	}
	send(chat, &files, buf_text(&text), false, &error);
	buf_release(&text);
}

void compose_unqueue(struct chat *chat)
{
	json_t *items = front_ask(&chat->front, WORDS("pi-queue", "clear", "--newest"),
				  screen_error(&chat->screen));
	const json_t *item = json_array_get(items, 0);
	struct buf text = { 0 }, line = { 0 };

	message_add_text(&text, json_object_get(item, "message"));
	buf_add_text(&line, json_member_is(item, "queue", "follow-up") && !chat->draft.text.len
				    ? "/later "
				    : "");
	buf_add(&line, attachments_skip(buf_span(&text)));
	chat_offer(chat, buf_span(&line));
	buf_release(&text);
	buf_release(&line);
	json_decref(items);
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
	struct buf edited = { 0 }, error = { 0 };

	if (fd < 0 || file_write_all(fd, buf_span(&chat->draft.text)) < 0)
		buf_printf(&error, "cannot write in %s; set TMPDIR to a writable folder", folder);
	else if (chat_lend_terminal(chat, WORDS("/bin/sh", "-c", command, "sh", path), NO_SPAN,
				    NULL))
		buf_printf(&error,
			   "%s failed, so the line is as it was; set EDITOR to choose another",
			   chosen_editor(chat));
	else
		text_file_read(path, &edited, &error);
	if (error.len) {
		screen_note(&chat->screen, NOTE_ERROR, buf_span(&error));
	} else {
		buf_release(&chat->draft.text);
		chat->draft.after_cursor = 0;
		while (edited.len && edited.data[edited.len - 1] == '\n')
			buf_set_len(&edited, edited.len - 1);
		chat_offer(chat, buf_span(&edited));
	}
	file_close(&fd);
	unlink(path);
	rmdir(folder);
	buf_release(&edited);
	buf_release(&error);
	free(command);
	free(path);
	free(folder);
}
