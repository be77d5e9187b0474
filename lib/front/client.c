#include "front/client.h"

#include <signal.h>

#include "json/scan.h"

static void send_new(struct client *client, json_t *record)
{
	if (client->server && !client->server->input.ending) {
		sink_add_json(&client->server->input, record);
		sink_flush(&client->server->input);
	}
	json_decref(record);
}

void client_request(struct client *client, json_t *request)
{
	if (!client->requests)
		client->requests = json_array();
	json_array_append(client->requests, request);
	send_new(client, json_incref(request));
}

void client_abort(struct client *client, int signal_number)
{
	send_new(client, json_pack("{s:s, s:i}", "type", "abort", "signal", signal_number));
}

void client_set(struct client *client, const char *name, const char *value)
{
	send_new(client, json_pack("{s:s, s:s, s:o?}", "type", "set", "key", name, "value",
				   value ? json_text(span_of(value)) : NULL));
}

static void forget_ending(struct ending *ending)
{
	json_decref(ending->request);
	buf_release(&ending->error);
	*ending = (struct ending){ 0 };
}

static struct ending *end_work(struct client *client, int status)
{
	struct ending *ending = &client->ending;

	forget_ending(ending);
	ending->status = status;
	if (client->is_requested || !client->is_busy) {
		ending->request = json_incref(json_array_get(client->requests, 0));
		json_array_remove(client->requests, 0);
	}
	client->is_busy = false;
	return ending;
}

static void take_idle(struct client *client, struct span record)
{
	json_t *idle = json_parse(record, NULL);
	struct ending *ending = end_work(client, (int)json_get_integer(idle, "status", EXIT_ERROR));

	buf_add_text(&ending->error, json_get_string(idle, "errorMessage", ""));
	ending->error_is_in_events = json_get_flag(idle, "inEvents");
	json_decref(idle);
}

/* The server has exited. Each call fails one unfinished request. */
static enum client_news take_exit(struct client *client)
{
	struct job *server = client->server;
	bool is_news = client_is_working(client) || (server->exit_code && !server->input.ending);

	if (is_news) {
		struct ending *ending =
			end_work(client, server->exit_code ? server->exit_code : EXIT_ERROR);

		buf_add_text(&ending->error, "pi-loop ");
		job_describe_end(server, &ending->error);
	}
	if (!client_is_working(client)) {
		job_free(server);
		client->server = NULL;
	}
	return is_news ? CLIENT_IDLE : CLIENT_WAIT;
}

enum client_news client_next(struct client *client, struct span *event)
{
	enum record_status status;

	while (client->server && (status = job_next(client->server, event)) != RECORD_WAIT) {
		if (status == RECORD_END)
			return take_exit(client);
		if (status != RECORD_READY)
			continue;
		struct span type = scan_member(*event, "type");
		if (scan_string_is(type, "serve_idle")) {
			take_idle(client, *event);
			return CLIENT_IDLE;
		}
		if (!scan_string_is(type, "serve_busy"))
			return CLIENT_EVENT;
		client->is_busy = true;
		client->is_requested = span_is(scan_member(*event, "requested"), "true");
	}
	return CLIENT_WAIT;
}

void client_signal(const struct client *client, int signal_number)
{
	if (client->server && !client->server->exited)
		kill(client->server->pid, signal_number);
}

static bool is_hurried;

void client_hurry(void)
{
	is_hurried = true;
}

/* Until the server has gone or, with `only_work`, has no more work. */
static void await(struct client *client, bool only_work, void (*attend)(void *context),
		  void *context)
{
	int64_t deadline = clock_monotonic_ms() + ABORT_PATIENCE_MS;

	for (attend(context); only_work ? client_is_working(client) : client->server != NULL;
	     attend(context)) {
		if (is_hurried || clock_monotonic_ms() >= deadline) {
			client_signal(client, SIGKILL);
			deadline = NEVER;
		}
		reactor_wait(deadline);
	}
}

void client_end_work(struct client *client, void (*attend)(void *context), void *context)
{
	client_abort(client, SIGTERM);
	await(client, true, attend, context);
}

void client_stop(struct client *client, void (*attend)(void *context), void *context)
{
	if (client->server)
		sink_end(&client->server->input);
	await(client, false, attend, context);
	json_decref(client->requests);
	forget_ending(&client->ending);
	*client = (struct client){ 0 };
}
