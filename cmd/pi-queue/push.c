/* pi-queue push. */
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "commands.h"
#include "message/attachment.h"
#include "message/message.h"
#include "session/input.h"
#include "session/path.h"
#include "session/presence.h"
#include "session/session.h"
#include "session/waits.h"

enum { SENDER_MAX = 200 };

/* A line break in a sender's name could pass for the start of the message. */
static bool is_name(const char *text)
{
	struct buf shown = { 0 };

	utf8_add_printable(&shown, span_of(text));
	bool plain = span_trim(buf_span(&shown)).len && span_is(buf_span(&shown), text);
	buf_release(&shown);
	return plain && strlen(text) <= SENDER_MAX;
}

void push_prepare(struct invocation *args)
{
	struct buf error = { 0 };

	args->is_new = !session_path_exists(args->path);
	if (args->key && (!*args->key || strlen(args->key) > SPOOL_KEY_MAX))
		die(EXIT_USAGE, "--id takes 1 to %d bytes; give a longer key's sha256sum",
		    SPOOL_KEY_MAX);
	if (args->from && !is_name(args->from))
		die(EXIT_USAGE, "--from takes one line of plain text, 1 to %d bytes", SENDER_MAX);
	/* No agent would ever come for a message under a mistyped name. */
	if (args->is_new && session_path_suggest(args->path, &args->near_names) && args->wait)
		die(EXIT_USAGE, "there is no session %s to wait on%s", args->path,
		    args->near_names.data);
	if (args->wait && !waits_begin(args->path, &error))
		die(EXIT_ERROR, "%s; nothing was queued, so push without --wait", error.data);
}

static void check_size(size_t size)
{
	if (size > MESSAGE_SIZE_MAX)
		die(EXIT_USAGE,
		    "a queued message may not exceed %d MiB, attachments included; save the text "
		    "in a file and push the file's name",
		    MESSAGE_SIZE_MAX >> 20);
}

static void read_text(const struct invocation *args, struct buf *text)
{
	for (size_t i = 0; i < args->words.count; i++)
		buf_printf(text, "%s%s", i ? " " : "", args->words.items[i]);
	if (args->words.count)
		return;
	if (isatty(STDIN_FILENO))
		complain("type the message, then Ctrl-D");
	/* With room for the line ending that echo adds. */
	if (file_read_all(STDIN_FILENO, text, MESSAGE_SIZE_MAX + 2) < 0 && errno != EFBIG)
		die(EXIT_ERROR, "cannot read standard input: %s", strerror(errno));
	bool whole = text->len <= MESSAGE_SIZE_MAX + 2;
	while (whole && text->len &&
	       (text->data[text->len - 1] == '\n' || text->data[text->len - 1] == '\r'))
		buf_set_len(text, text->len - 1);
	check_size(text->len);
}

static void attach(const struct invocation *args, struct attachments *files, size_t text_size)
{
	struct buf error = { 0 }, images = { 0 };

	for (size_t i = 0; i < args->attached.count; i++) {
		if (!attachments_read(files, args->attached.items[i], &error))
			die(EXIT_USAGE, "%s", error.data);
		json_add(&images, files->images);
		check_size(text_size + files->text.len + images.len);
		buf_release(&images);
	}
}

static json_t *parse_messages(struct span text)
{
	struct message_input input = { .source = "--json" };
	struct buf error = { 0 };

	if (!message_input_add_text(&input, text, &error))
		die(EXIT_USAGE, "%s", error.data);
	if (!input.count)
		die(EXIT_USAGE, "--json: %s", message_fault(NULL));
	json_t *messages = message_input_array(&input);
	message_input_release(&input);
	return messages;
}

static json_t *read_messages(const struct invocation *args)
{
	struct buf text = { 0 };
	struct attachments files = { 0 };

	read_text(args, &text);
	if (!args->json)
		text_file_check_encoding("the message", buf_span(&text));
	struct span typed = utf8_skip_bom(buf_span(&text));
	if (!span_trim(typed).len)
		die(EXIT_USAGE,
		    "the message is empty; give its text as arguments or on standard input");
	if (args->json && args->attached.count)
		die(EXIT_USAGE, "--attach goes with text, not with --json");
	attach(args, &files, typed.len);
	json_t *messages = args->json ? parse_messages(typed)
				      : json_pack("[o]", attachments_finish(&files, typed));
	if ((args->key || args->wait) && json_array_size(messages) > 1)
		die(EXIT_USAGE, "--id and --wait take one message; push the others first");
	for (size_t i = 0; args->from && i < json_array_size(messages); i++)
		json_object_set_new(json_array_get(messages, i), "from", json_string(args->from));
	if (args->words.count && !args->json && !args->from)
		message_mark_typed(json_array_get(messages, 0), typed);
	buf_release(&text);
	return messages;
}

/* Asked once the message is in the spool. A run looks there again after presence_stop_taking(). */
static bool will_be_taken(const struct invocation *args)
{
	const struct session_dir *dir = &args->dir;
	bool was_running = presence_is_running(dir, NULL);
	bool heard = session_dir_ring(dir, chosen_queue(args));

	if (presence_is_served(dir))
		return true;
	if (presence_has_stopped_taking(dir))
		return false;
	/* If no run was under way, the reader that heard the ring is a `pi-queue wait`. */
	return presence_is_running(dir, NULL) || (heard && !was_running);
}

static void announce(const struct invocation *args)
{
	const char *name = args->session ? args->session : args->path;
	bool has_reader = will_be_taken(args);

	if (has_reader && !args->quiet && faccessat(args->dir.fd, DIR_UNREAD, F_OK, 0) == 0)
		complain("the agent has a --queue-cmd that has not read this mailbox, so the "
			 "message stays queued until a run without it");
	if (has_reader || args->quiet)
		return;
	pid_t writer = session_writer(args->path);
	if (writer && !presence_is_running(&args->dir, NULL))
		complain("process %ld is writing the session, but does not read this queue; the "
			 "message waits for 'pi-loop -s %s'",
			 (long)writer, path_as_typed(name));
	else if (args->is_new)
		complain("created the session %s; no agent is running; the message waits for "
			 "'pi-loop -s %s'%s",
			 name, path_as_typed(name), buf_text(&args->near_names));
	else
		complain("no agent is running; the message waits for 'pi-loop -s %s'",
			 path_as_typed(name));
}

static _Noreturn void refuse(const struct invocation *args)
{
	die(EXIT_ERROR, "the message was not queued: cannot write to %s: %s", args->dir.path,
	    strerror(errno));
}

static int push_all(const struct invocation *args, struct span lines, size_t count)
{
	size_t queued = spool_add(&args->dir, chosen_queue(args), lines);
	const char *why = strerror(errno);

	if (!queued)
		refuse(args);
	if (queued < count) {
		session_dir_ring(&args->dir, chosen_queue(args));
		die(EXIT_ERROR,
		    "only the first %zu of the %zu messages were queued: cannot write to %s: %s",
		    queued, count, args->dir.path, why);
	}
	announce(args);
	return EXIT_OK;
}

static int push_awaited(const struct invocation *args, struct span message)
{
	char name[SPOOL_NAME_SIZE];
	struct before_push before = outcome_prepare(args);

	if (!spool_add_awaited(&args->dir, chosen_queue(args), message, args->key, name))
		refuse(args);
	if (spool_has(&args->dir, name))
		announce(args);
	return args->wait ? outcome_await(args, name, before) : EXIT_OK;
}

int push(struct invocation *args)
{
	json_t *messages = read_messages(args);
	size_t count = json_array_size(messages);
	struct buf lines = { 0 };

	message_add_lines_new(&lines, messages);
	int status = args->key || args->wait ? push_awaited(args, span_trim(buf_span(&lines)))
					     : push_all(args, buf_span(&lines), count);
	buf_release(&lines);
	return status;
}
