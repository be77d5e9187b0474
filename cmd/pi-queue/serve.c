/* The two commands that hold the pipes open: the queue stage, and `wait`. */
#include <signal.h>
#include <unistd.h>

#include "base/output.h"
#include "base/utf8.h"
#include "commands.h"
#include "message/message.h"
#include "pipes.h"
#include "proc/sink.h"
#include "proc/source.h"
#include "session/presence.h"

enum {
	/* A queue_update repeats the queues, so it must stay small. */
	PREVIEW_SIZE_MAX = 4096,
	PREVIEW_COUNT_MAX = 100,
	/* With one more message, escaped at its worst, a reply still fits a record. */
	TAKE_SIZE_MAX = 24 * 1024 * 1024,
	/* After a signal, a line that was read may still wait this long for the spool's lock. */
	LAST_WAIT_MS = 1000,
};

struct server {
	struct session_dir *dir;
	struct pipes pipes;
	struct sink out;
	/* For each queue, the ids that wait, oldest first, each with its preview once that is read.
	 * Listing the spool for every take would make draining it quadratic. */
	json_t *waiting;
	json_t *announced; /* the last queue_update */
	bool notify;
	int stop_signal;
	int64_t deadline; /* for the lock; 0 until a signal comes */
};

static void on_stop(int signal_number, void *context)
{
	((struct server *)context)->stop_signal = signal_number;
}

static bool gives_up(void *context)
{
	struct server *server = context;

	if (!server->deadline && (server->stop_signal || reactor_has_signal()))
		server->deadline = clock_monotonic_ms() + LAST_WAIT_MS;
	return server->deadline && clock_monotonic_ms() >= server->deadline;
}

static void start(struct server *server)
{
	server->dir->gives_up = gives_up;
	server->dir->waiter = server;
	reactor_catch(SIGTERM, on_stop, server);
	reactor_catch(SIGINT, on_stop, server);
	reactor_catch(SIGHUP, on_stop, server);
	unlinkat(server->dir->fd, DIR_UNREAD, 0);
	pipes_open(&server->pipes, server->dir);
	sink_open_stdout(&server->out);
}

static int stop(struct server *server, int status)
{
	pipes_close(&server->pipes);
	server->dir->gives_up = NULL;
	server->dir->waiter = NULL;
	if (!server->stop_signal)
		sink_drain(&server->out);
	output_check(server->out.error);
	sink_close(&server->out);
	json_decref(server->waiting);
	json_decref(server->announced);
	return server->stop_signal ? EXIT_SIGNAL_BASE + server->stop_signal : status;
}

static json_t *queue_of(const json_t *waiting, const char *id)
{
	return json_object_get(waiting, spool_kind(id));
}

static void list_spool(struct server *server)
{
	json_t *ids = queued_ids(server->dir, SPOOL_QUEUES);
	json_t *waiting = json_pack("{s:{}, s:{}}", SPOOL_STEER, SPOOL_FOLLOW_UP);

	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));
		json_t *known = json_object_get(queue_of(server->waiting, id), id);
		json_object_set(queue_of(waiting, id), id, known ? known : json_null());
	}
	json_decref(server->waiting);
	server->waiting = waiting;
	json_decref(ids);
}

static bool seems_empty(const struct server *server)
{
	return !json_object_size(json_object_get(server->waiting, SPOOL_STEER)) &&
	       !json_object_size(json_object_get(server->waiting, SPOOL_FOLLOW_UP));
}

static json_t *previews(const struct server *server, const char *queue)
{
	json_t *waiting = json_object_get(server->waiting, queue);
	json_t *texts = json_array(), *preview;
	struct buf text = { 0 };
	const char *id;

	json_object_foreach (waiting, id, preview) {
		if (json_array_size(texts) == PREVIEW_COUNT_MAX)
			break;
		json_t *message = json_is_null(preview) ? queued_message(server->dir, id) : NULL;
		if (message) {
			message_add_text(&text, message);
			preview = json_text(utf8_head(buf_span(&text), PREVIEW_SIZE_MAX));
			json_object_set_new(waiting, id, preview);
			json_decref(message);
			buf_release(&text);
		}
		if (!json_is_null(preview))
			json_array_append(texts, preview);
	}
	return texts;
}

static void announce(struct server *server)
{
	if (!server->notify)
		return;
	json_t *update = json_pack("{s:s, s:o, s:o}", "type", "queue_update", "steering",
				   previews(server, SPOOL_STEER), "followUp",
				   previews(server, SPOOL_FOLLOW_UP));

	if (server->announced ? !json_equal(update, server->announced) : !seems_empty(server))
		sink_add_json(&server->out, update);
	json_decref(server->announced);
	server->announced = update;
}

static void catch_up(struct server *server, bool even_without_ring)
{
	if (pipes_drain(&server->pipes) || even_without_ring) {
		list_spool(server);
		announce(server);
	}
}

static void take(struct server *server, const char *queue, bool all)
{
	catch_up(server, seems_empty(server)); /* a pusher may be killed before it rings */
	json_t *waiting = json_object_get(server->waiting, queue);
	json_t *ids = json_array(), *preview;
	struct buf *reply = &server->out.pending;
	size_t start_len = reply->len;
	const char *id;
	void *next;

	presence_drop_claims(server->dir); /* what was offered is stored by now, or passed over */
	buf_add_text(reply, "{\"type\":\"messages\",\"messages\":[");
	json_object_foreach_safe (waiting, next, id, preview) {
		json_t *message = presence_claim_to_offer(server->dir, id)
					  ? queued_message(server->dir, id)
					  : NULL;

		if (!message) {
			json_object_del(waiting, id);
			continue;
		}
		buf_add_text(reply, json_array_size(ids) ? "," : "");
		json_add_new(reply, message);
		json_array_append_new(ids, json_string(id));
		if (!all || reply->len - start_len > TAKE_SIZE_MAX)
			break;
	}
	buf_add_text(reply, "],\"ids\":");
	json_add_new(reply, ids);
	buf_add_text(reply, "}\n");
}

static void acknowledge(struct server *server, const json_t *ids)
{
	struct buf error = { 0 };

	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));

		if (!id)
			continue;
		if (!spool_remove(server->dir, id, &error))
			die(EXIT_ERROR, "%s", error.data);
		json_object_del(queue_of(server->waiting, id), id);
	}
	announce(server);
	sink_add_line(&server->out, span_of("{}"));
}

static bool answer(struct server *server, struct span record)
{
	json_t *request = json_parse(record, NULL);
	const char *queue = json_get_string(request, "queue", "");
	bool is_take = json_member_is(request, "type", "take") && is_one_of(queue, SPOOL_QUEUES);
	bool is_ack = json_member_is(request, "type", "ack");

	if (is_take)
		take(server, queue, json_member_is(request, "mode", "all"));
	if (is_ack)
		acknowledge(server, json_object_get(request, "ids"));
	json_decref(request);
	return is_take || is_ack;
}

int serve_requests(struct invocation *args)
{
	struct server server = { .dir = &args->dir, .notify = args->notify };
	enum record_status status = RECORD_WAIT;
	struct source requests;
	struct span record;

	start(&server);
	source_open(&requests, STDIN_FILENO);
	catch_up(&server, true);
	while (!server.stop_signal && !server.out.error) {
		status = source_next(&requests, &record);
		if (status == RECORD_WAIT) {
			if (!sink_backlog(&server.out))
				catch_up(&server, false);
			reactor_wait(NEVER);
		} else if (status != RECORD_READY || !answer(&server, record)) {
			break;
		}
	}
	if (status == RECORD_BAD)
		complain("standard input, %s", requests.reader.error);
	bool misused = status == RECORD_READY && !server.stop_signal && !server.out.error;
	if (misused)
		complain("standard input, line %zu: expected a take or ack request; see "
			 "pi-stages(7)",
			 requests.reader.line);
	source_close(&requests);
	return stop(&server, misused || status == RECORD_BAD ? EXIT_USAGE : EXIT_OK);
}

int serve_until_message(struct invocation *args)
{
	struct server server = { .dir = &args->dir };

	/* The pipes are open before the first look, so no ring can fall between. */
	start(&server);
	for (list_spool(&server); !server.stop_signal && seems_empty(&server); list_spool(&server))
		reactor_wait(NEVER);
	return stop(&server, EXIT_OK);
}
