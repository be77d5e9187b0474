#include "run/prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "message/attachment.h"
#include "message/message.h"
#include "session/input.h"

enum { QUIET_STDIN_MS = 2000 };

static const char *name_of(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

/* A file is read on the reactor, so that a signal or pi-ctl reaches a run that waits for a pipe. */
static bool open_input(struct source *input, const char *path, struct buf *error)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
				   : STDIN_FILENO;

	/* Reading zero bytes fails on a directory. */
	if (fd < 0 || (fd != STDIN_FILENO && read(fd, &(char){ 0 }, 0) < 0 && errno == EISDIR)) {
		buf_printf(error, "cannot read %s: %s", path, strerror(errno));
		file_close(&fd);
		return false;
	}
	source_open(input, fd);
	input->watch.alarm = fd == STDIN_FILENO ? clock_monotonic_ms() + QUIET_STDIN_MS : 0;
	return true;
}

/* False if no more will come. */
static bool read_more(struct source *input, const struct halt *halt)
{
	bool was_silent = input->watch.alarm;

	if (input->reader.ended || halt_is_abort(halt))
		return false;
	input->watch.paused = false;
	reactor_wait(NEVER);
	if (input->reader.input.len || input->reader.ended)
		input->watch.alarm = 0;
	else if (was_silent && !input->watch.alarm)
		complain("waiting for standard input; use --no-stdin if none will come");
	return true;
}

static bool attach(const struct halt *halt, const char *path, struct attachments *files,
		   struct buf *error)
{
	struct source input;
	const struct buf *bytes = &input.reader.input;

	if (!open_input(&input, path, error))
		return false;
	while (bytes->len <= RECORD_SIZE_MAX && read_more(&input, halt))
		continue;
	bool fits = bytes->len <= RECORD_SIZE_MAX;
	if (!fits)
		buf_printf(
			error,
			"%s is over %d MiB; name the file in the prompt and let the agent read it",
			name_of(path), RECORD_SIZE_MAX >> 20);
	bool added = fits && attachments_add(files, strcmp(path, "-") ? path : NULL,
					     buf_span(bytes), error) == 0;
	source_close(&input);
	return added;
}

json_t *prompt_compose(const struct halt *halt, struct prompter *prompter,
		       const struct list *operands, const char *folder, bool use_stdin,
		       struct buf *error)
{
	struct attachments files = { 0 };
	struct buf text = { 0 };
	struct list words = { 0 };
	bool ok = !use_stdin || attach(halt, "-", &files, error);

	for (size_t i = 0; i < operands->count && ok; i++) {
		char *path = attachments_operand_path(operands->items[i], folder);

		if (path)
			ok = attach(halt, path, &files, error);
		else
			list_add(&words, operands->items[i]);
		free(path);
	}
	char *typed = list_join(&words, " ");
	if (ok)
		ok = prompter_expand(prompter, span_of(typed), &text, error);
	free(typed);
	list_release(&words);

	json_t *messages = ok ? json_array() : NULL;
	json_array_append_new(messages, attachments_finish(&files, buf_span(&text)));
	buf_release(&text);
	return messages;
}

json_t *prompt_read_messages(const struct halt *halt, const char *typed, const char *folder,
			     struct buf *error)
{
	char *path = attachments_locate(typed, folder);
	struct message_input taken = { .source = name_of(path) };
	struct source input;
	bool is_open = open_input(&input, path, error), is_good = is_open;

	while (is_good && read_more(&input, halt))
		is_good = message_input_take(&taken, &input.reader, error);
	json_t *messages = is_good ? message_input_array(&taken) : NULL;
	if (is_open)
		source_close(&input);
	message_input_release(&taken);
	free(path);
	return messages;
}

json_t *prompt_expand_messages(struct prompter *prompter, json_t *messages, struct buf *error)
{
	for (size_t i = 0; i < json_array_size(messages); i++) {
		json_t *message = json_array_get(messages, i);
		const char *fault = message_fault(message);

		if (fault)
			buf_printf(error, "the prompt: %s", fault);
		if (fault || !prompter_expand_message(prompter, message, error))
			return NULL;
	}
	return json_incref(messages);
}
