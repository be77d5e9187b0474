/* pi-queue list and clear. */
#include <unistd.h>

#include "base/output.h"
#include "base/utf8.h"
#include "commands.h"
#include "message/message.h"
#include "session/presence.h"
#include "session/session.h"

json_t *queued_ids(const struct session_dir *dir, const char *queues)
{
	struct buf error = { 0 };
	json_t *ids = spool_list(dir, queues, &error);

	if (!ids)
		die(EXIT_ERROR, "%s", error.data);
	return ids;
}

json_t *queued_message(const struct session_dir *dir, const char *id)
{
	struct buf text = { 0 }, error = { 0 };

	if (!spool_read(dir, id, &text, &error))
		die(EXIT_ERROR, "%s", error.data);
	json_t *message = json_parse(buf_span(&text), NULL);
	if (text.data && message_fault(message))
		die(EXIT_ERROR, "spool/%s in the session's folder is not a message; remove it", id);
	buf_release(&text);
	return message;
}

/* Appends a line that shows the message. False if the message has gone. */
static bool show(const struct invocation *args, const char *id, struct buf *out)
{
	json_t *message = queued_message(&args->dir, id);
	struct buf text = { 0 };

	if (!message)
		return false;
	if (args->json || !isatty(STDOUT_FILENO)) {
		json_add_new(out, json_pack("{s:s, s:s, s:O}", "queue", spool_kind(id), "id", id,
					    "message", message));
	} else {
		message_add_text(&text, message);
		if (!text.len)
			json_add(&text, message);
		buf_printf(out, "%-11s", spool_kind(id));
		utf8_add_printable(out, buf_span(&text));
	}
	json_decref(message);
	buf_release(&text);
	return true;
}

/* A new array of the ids that the options and the arguments select. */
static json_t *chosen_ids(const struct invocation *args)
{
	json_t *all = queued_ids(&args->dir, args->follow_up ? SPOOL_FOLLOW_UP : SPOOL_QUEUES);
	json_t *chosen = json_array();
	size_t count = json_array_size(all);

	for (size_t i = count && args->newest ? count - 1 : 0; i < count; i++)
		if (!args->words.count ||
		    list_has(&args->words, json_string_value(json_array_get(all, i))))
			json_array_append(chosen, json_array_get(all, i));
	json_decref(all);
	return chosen;
}

int list_messages(struct invocation *args)
{
	json_t *ids = chosen_ids(args);
	struct buf line = { 0 };

	for (size_t i = 0; i < json_array_size(ids); i++)
		if (show(args, json_string_value(json_array_get(ids, i)), &line))
			output_line(&line);
	json_decref(ids);
	return EXIT_OK;
}

/* Leaves in ids only those that no run has taken, and keeps any run from taking them. */
static void claim(const struct invocation *args, json_t *ids)
{
	struct buf error = { 0 };
	struct session session;

	if (!presence_lock(&args->dir, &error))
		die(EXIT_ERROR, "%s", error.data);
	for (size_t i = json_array_size(ids); i--;)
		if (!presence_claim_to_clear(&args->dir, json_string_value(json_array_get(ids, i))))
			json_array_remove(ids, i);
	/* A run that was killed may have stored a message, and left it in the spool. */
	if (!session_load(&session, args->path, SESSION_RECENT, &error))
		die(EXIT_ERROR, "%s", error.data);
	for (size_t i = json_array_size(ids); i--;)
		if (session_has_queue_id(&session, json_array_get(ids, i)))
			json_array_remove(ids, i);
	session_close(&session);
}

int clear_messages(struct invocation *args)
{
	json_t *ids = chosen_ids(args);
	size_t wanted = json_array_size(ids);
	struct buf error = { 0 }, shown = { 0 };
	bool removed = true, has_all = true;

	for (size_t i = 0; i < args->words.count; i++)
		if (!json_lists(ids, args->words.items[i])) {
			complain("no message %s waits: a run has taken it, it was cleared, or that "
				 "is not an id from 'pi-queue list'",
				 args->words.items[i]);
			has_all = false;
		}
	if (wanted)
		claim(args, ids);
	for (size_t i = 0; removed && i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));
		size_t len = shown.len;

		if (!args->quiet && show(args, id, &shown))
			buf_add_char(&shown, '\n');
		removed = spool_remove(&args->dir, id, &error);
		buf_set_len(&shown, removed ? shown.len : len);
	}
	/* The reader of our output may take all day. */
	presence_drop_claims(&args->dir);
	presence_unlock(&args->dir);
	session_dir_ring(&args->dir, SPOOL_STEER);
	if (shown.len) {
		buf_set_len(&shown, shown.len - 1);
		output_line(&shown);
	}
	if (!removed)
		die(EXIT_ERROR, "%s", error.data);
	size_t taken = wanted - json_array_size(ids);
	json_decref(ids);
	if (taken)
		complain("too late for %zu message%s, which a run has taken; 'pi-ctl abort' ends "
			 "the run",
			 taken, taken > 1 ? "s" : "");
	return taken || !has_all ? EXIT_ERROR : EXIT_OK;
}
