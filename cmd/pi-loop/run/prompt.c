#include "run/prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text_file.h"
#include "message/attachment.h"
#include "message/message.h"
#include "session/input.h"

enum { QUIET_STDIN_MS = 2000 };

/* On the reactor, so that a signal or pi-ctl reaches a run that waits here. */
static void wait_for_input(struct source *input, int64_t *hint_time)
{
	input->watch.paused = false;
	reactor_wait(input->watch.fd == STDIN_FILENO ? *hint_time : NEVER);
	if (input->reader.input.len || input->reader.ended) {
		*hint_time = NEVER;
	} else if (input->watch.fd == STDIN_FILENO && clock_monotonic_ms() >= *hint_time) {
		complain("waiting for standard input; use --no-stdin if none will come");
		*hint_time = NEVER;
	}
}

/* Takes fd. */
static bool read_stream(const struct halt *halt, int fd, struct buf *bytes, size_t limit)
{
	int64_t hint_time = clock_monotonic_ms() + QUIET_STDIN_MS;
	struct source input;

	source_open(&input, fd);
	while (!input.reader.ended && !halt_is_abort(halt) && input.reader.input.len <= limit)
		wait_for_input(&input, &hint_time);
	*bytes = input.reader.input;
	input.reader.input = (struct buf){ 0 };
	source_close(&input);
	errno = EFBIG;
	return bytes->len <= limit;
}

static bool read_path(const struct halt *halt, const char *path, struct buf *bytes, size_t limit)
{
	struct stat status;

	if (!strcmp(path, "-"))
		return read_stream(halt, STDIN_FILENO, bytes, limit);
	if (stat(path, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return file_read(path, bytes, limit) == 0;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd >= 0 && read_stream(halt, fd, bytes, limit);
}

static const char *name_of(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

static bool read_input(const struct halt *halt, const char *path, size_t limit, struct buf *bytes,
		       struct buf *error)
{
	if (read_path(halt, path, bytes, limit))
		return true;
	if (errno == EFBIG)
		buf_printf(
			error,
			"%s is over %zu MiB; name the file in the prompt and let the agent read it",
			name_of(path), limit >> 20);
	else
		buf_printf(error, "cannot read %s: %s", path, strerror(errno));
	return false;
}

static bool attach(const struct halt *halt, const char *path, struct attachments *files,
		   struct buf *error)
{
	struct buf bytes = { 0 };
	bool ok = read_input(halt, path, RECORD_SIZE_MAX, &bytes, error);

	if (ok)
		ok = attachments_add(files, strcmp(path, "-") ? path : NULL, buf_span(&bytes),
				     error) == 0;
	buf_release(&bytes);
	return ok;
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

/* Takes fd. */
static bool take_messages(const struct halt *halt, int fd, struct message_input *messages,
			  struct buf *error)
{
	int64_t hint_time = clock_monotonic_ms() + QUIET_STDIN_MS;
	struct source input;
	bool is_good = true;

	source_open(&input, fd);
	while (is_good && !input.reader.ended && !halt_is_abort(halt)) {
		wait_for_input(&input, &hint_time);
		is_good = message_input_take(messages, &input.reader, error);
	}
	source_close(&input);
	return is_good;
}

json_t *prompt_read_messages(const struct halt *halt, const char *typed, const char *folder,
			     struct buf *error)
{
	char *path = attachments_locate(typed, folder);
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
				   : STDIN_FILENO;
	struct message_input input = { .source = name_of(path) };
	json_t *messages = NULL;

	/* Reading zero bytes fails on a directory. */
	if (fd < 0 || (fd != STDIN_FILENO && read(fd, &(char){ 0 }, 0) < 0 && errno == EISDIR)) {
		buf_printf(error, "cannot read %s: %s", path, strerror(errno));
		file_close(&fd);
	} else if (take_messages(halt, fd, &input, error)) {
		messages = message_input_array(&input);
	}
	message_input_release(&input);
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
