#include "run/prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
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

/* Appends a hash of the bytes, if there are any, to *hashes. */
static bool attach(const struct halt *halt, const char *path, struct attachments *files,
		   struct buf *hashes, struct buf *error)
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
	if (bytes->len)
		buf_printf(hashes, "%llx ", (unsigned long long)span_hash(buf_span(bytes)));
	bool added = fits && attachments_add(files, strcmp(path, "-") ? path : NULL,
					     buf_span(bytes), error);
	source_close(&input);
	return added;
}

static json_t *hash_of(const struct buf *text)
{
	return json_textf("%llx", (unsigned long long)span_hash(buf_span(text)));
}

json_t *prompt_compose(const struct halt *halt, struct prompter *prompter,
		       const struct list *operands, const char *folder, bool use_stdin,
		       json_t **source, struct buf *error)
{
	struct attachments files = { 0 };
	struct buf text = { 0 }, typed = { 0 }, contents = { 0 };
	struct list words = { 0 };
	bool ok = !use_stdin || attach(halt, "-", &files, &typed, error);

	for (size_t i = 0; i < operands->count; i++) {
		char *path = attachments_operand_path(operands->items[i], folder);

		buf_printf(&typed, " %s", operands->items[i]);
		if (path)
			ok = ok && attach(halt, path, &files, &contents, error);
		else
			list_add(&words, operands->items[i]);
		free(path);
	}
	char *sentence = list_join(&words, " ");
	ok = ok && prompter_expand(prompter, span_of(sentence), &text, error);
	if (words.count < operands->count || *sentence == '/')
		*source = json_pack("{s:o, s:o}", "typed", hash_of(&typed), "files",
				    hash_of(&contents));
	free(sentence);
	list_release(&words);

	json_t *messages = ok ? json_array() : NULL;
	json_array_append_new(messages, attachments_finish(&files, buf_span(&text)));
	buf_release(&text);
	buf_release(&typed);
	buf_release(&contents);
	return messages;
}

static bool ends_in_failure(const json_t *messages)
{
	return message_failed(json_array_get(messages, json_array_size(messages) - 1));
}

/* An agent must not act on half a plan. */
static bool check_handed_on(const struct message_input *taken, const json_t *messages,
			    struct buf *error)
{
	if (taken->status)
		buf_printf(error, "--context: the run on %s ended with status %d", taken->source,
			   taken->status);
	else if (taken->has_open_run || (taken->has_run && ends_in_failure(messages)))
		buf_printf(error, "--context: the run on %s did not finish", taken->source);
	else if (!taken->count)
		buf_printf(error, "--context: %s holds no messages", taken->source);
	else
		return true;
	buf_add_text(error, ", so nothing was run; mend the command before this one");
	return false;
}

json_t *prompt_read_messages(const struct halt *halt, const char *typed, const char *folder,
			     bool is_handed_on, struct buf *error)
{
	char *path = attachments_locate(typed, folder);
	struct message_input taken = { .source = name_of(path) };
	struct source input;
	bool is_open = open_input(&input, path, error), is_good = is_open;

	while (is_good && read_more(&input, halt))
		is_good = message_input_take(&taken, &input.reader, error);
	json_t *messages = is_good ? message_input_array(&taken) : NULL;
	struct stat file;
	bool is_pipe = is_good &&
		       (!strcmp(path, "-") || (stat(path, &file) == 0 && S_ISFIFO(file.st_mode)));
	if (is_handed_on && is_pipe && !check_handed_on(&taken, messages, error)) {
		json_decref(messages);
		messages = NULL;
	}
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
