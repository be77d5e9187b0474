#include "serve.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/options.h"
#include "base/output.h"
#include "base/utf8.h"
#include "message/message.h"
#include "pipes.h"
#include "proc/sink.h"
#include "proc/source.h"

enum {
	/* A queue_update repeats the queues, so it must stay small. */
	PREVIEW_SIZE_MAX = 4096,
	PREVIEW_COUNT_MAX = 100,
	/* With one more message, escaped at its worst, a reply still fits a record. */
	TAKE_SIZE_MAX = 24 * 1024 * 1024,
};

struct server {
	const struct session_dir *dir;
	struct pipes pipes;
	struct sink out;
	json_t *previews; /* by id: what the last queue_update showed */
	bool notify;
	int stop_signal;
};

static void on_stop(int signal_number, void *context)
{
	((struct server *)context)->stop_signal = signal_number;
}

static void start(struct server *server)
{
	reactor_catch(SIGTERM, on_stop, server);
	reactor_catch(SIGINT, on_stop, server);
	reactor_catch(SIGHUP, on_stop, server);
	pipes_open(&server->pipes, server->dir);
	sink_open_stdout(&server->out);
	server->previews = json_object();
}

static int stop(struct server *server, int status)
{
	pipes_close(&server->pipes);
	if (!server->stop_signal)
		sink_drain(&server->out);
	output_check(server->out.error);
	sink_close(&server->out);
	json_decref(server->previews);
	return server->stop_signal ? EXIT_SIGNAL_BASE + server->stop_signal : status;
}

static json_t *preview(const struct server *server, const char *id)
{
	json_t *known = json_object_get(server->previews, id);
	struct buf text = { 0 };

	if (known)
		return json_incref(known);
	json_t *message = mailbox_read(server->dir, id);
	message_add_text(&text, message);
	json_t *start_of_text =
		message ? json_text(utf8_head(buf_span(&text), PREVIEW_SIZE_MAX)) : NULL;
	json_decref(message);
	buf_release(&text);
	return start_of_text;
}

static void announce(struct server *server)
{
	if (!server->notify)
		return;
	json_t *ids = mailbox_list(server->dir, SPOOL_QUEUES);
	json_t *previews = json_object();
	json_t *update =
		json_pack("{s:s, s:[], s:[]}", "type", "queue_update", "steering", "followUp");

	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));
		json_t *queue = json_object_get(
			update, strcmp(spool_kind(id), SPOOL_STEER) ? "followUp" : "steering");
		json_t *text =
			json_array_size(queue) < PREVIEW_COUNT_MAX ? preview(server, id) : NULL;

		if (text) {
			json_array_append(queue, text);
			json_object_set_new(previews, id, text);
		}
	}
	if (!json_equal(previews, server->previews))
		sink_add_json(&server->out, update);
	json_decref(server->previews);
	server->previews = previews;
	json_decref(update);
	json_decref(ids);
}

static void take(struct server *server, const char *queue, bool all)
{
	json_t *waiting = mailbox_list(server->dir, queue);
	json_t *ids = json_array();
	struct buf *reply = &server->out.pending;
	size_t start_len = reply->len;

	buf_add_text(reply, "{\"type\":\"messages\",\"messages\":[");
	for (size_t i = 0; i < json_array_size(waiting); i++) {
		json_t *id = json_array_get(waiting, i);
		json_t *message = mailbox_read(server->dir, json_string_value(id));

		if (!message)
			continue;
		buf_add_text(reply, json_array_size(ids) ? "," : "");
		json_add_new(reply, message);
		json_array_append(ids, id);
		if (!all || reply->len - start_len > TAKE_SIZE_MAX)
			break;
	}
	buf_add_text(reply, "],\"ids\":");
	json_add_new(reply, ids);
	buf_add_text(reply, "}\n");
	json_decref(waiting);
}

static void acknowledge(struct server *server, const json_t *ids)
{
	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i));
		if (id && spool_remove(server->dir, id) < 0 && errno != ENOENT && errno != EINVAL)
			die(EXIT_ERROR, "cannot remove the delivered message %s: %s", id,
			    strerror(errno));
	}
	announce(server);
	sink_add_line(&server->out, span_of("{}"));
}

static bool answer(struct server *server, struct span record)
{
	json_t *request = json_parse(record, NULL);
	const char *queue = json_get_string(request, "queue", "");
	bool understood = true;

	if (json_member_is(request, "type", "take") && options_is_choice(SPOOL_QUEUES, queue)) {
		pipes_drain(&server->pipes);
		if (pipes_were_stirred(&server->pipes))
			announce(server);
		take(server, queue, json_member_is(request, "mode", "all"));
	} else if (json_member_is(request, "type", "ack")) {
		acknowledge(server, json_object_get(request, "ids"));
	} else {
		understood = false;
	}
	json_decref(request);
	return understood;
}

int serve_requests(const struct session_dir *dir, bool notify)
{
	struct server server = { .dir = dir, .notify = notify };
	enum record_status status = RECORD_WAIT;
	struct source requests;
	struct span record;

	start(&server);
	source_open(&requests, STDIN_FILENO);
	announce(&server);
	while (!server.stop_signal && !server.out.error) {
		status = source_next(&requests, &record);
		if (status == RECORD_WAIT) {
			if (!sink_backlog(&server.out) && pipes_were_stirred(&server.pipes))
				announce(&server);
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

static bool has_messages(const struct session_dir *dir)
{
	json_t *ids = mailbox_list(dir, SPOOL_QUEUES);
	bool any = json_array_size(ids) > 0;

	json_decref(ids);
	return any;
}

int serve_until_message(const struct session_dir *dir)
{
	struct server server = { .dir = dir };

	/* The pipes are open before the first look, so no ring can fall between. */
	start(&server);
	while (!server.stop_signal && !has_messages(dir))
		reactor_wait(NEVER);
	return stop(&server, EXIT_OK);
}
