#include "run/control.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "proc/record.h"

/* How long the end of a run waits for a client that has stopped reading. */
enum { STALL_MS = 500 };
enum { CLIENTS_MAX = 1024 };
/* How long new clients wait when there is no room for them. */
enum { ACCEPT_RETRY_MS = 100 };

struct control_client {
	struct control *control;
	struct sink out;
	struct watch in; /* on the same socket, which `out` owns */
	struct record_reader reader;
	bool waits;      /* for the end of the run, and can ask again */
	bool watches;    /* it gets the events */
	bool is_in_step; /* it has been there since the start of an event */
	struct control_client *next;
};

/* A watcher that falls far behind is dropped rather than waited for. */
static void copy_to_watchers(struct span piece, bool starts_line, void *context)
{
	const struct control *control = context;

	for (struct control_client *client = control->clients; client; client = client->next) {
		client->is_in_step |= client->watches && starts_line;
		if (starts_line && sink_backlog(&client->out) > RECORD_SIZE_MAX)
			sink_drop(&client->out);
		if (client->is_in_step)
			buf_add(&client->out.pending, piece);
	}
}

static void start_watching(struct control_client *client)
{
	client->watches = true;
	client->control->events->copy = copy_to_watchers;
	client->control->events->copy_context = client->control;
}

static void answer_client(struct control_client *client, const json_t *request)
{
	struct control *control = client->control;
	json_t *reply = control->answer(request, control->context);

	if (reply)
		sink_add_json_new(&client->out, reply);
	client->waits = json_member_is(request, "type", "wait");
	if (json_member_is(request, "type", "watch"))
		start_watching(client);
	else if (reply)
		sink_end(&client->out);
}

static void on_request(struct watch *watch, short revents)
{
	struct control_client *client = CONTAINER_OF(watch, struct control_client, in);
	struct span record;

	(void)revents;
	if (client->out.watch.fd < 0) {
		reactor_remove(watch);
		return;
	}
	record_fill(&client->reader, watch->fd);
	enum record_status status = record_next(&client->reader, &record);
	if (status == RECORD_WAIT)
		return;
	reactor_remove(watch);
	json_t *request = status == RECORD_READY ? json_parse(record, NULL) : NULL;
	if (request)
		answer_client(client, request);
	else
		sink_drop(&client->out);
	json_decref(request);
	record_reader_release(&client->reader);
}

static void forget_closed_clients(struct control *control)
{
	for (struct control_client **link = &control->clients, *client; (client = *link);) {
		if (client->out.watch.fd >= 0) {
			link = &client->next;
			continue;
		}
		*link = client->next;
		control->client_count--;
		reactor_remove(&client->in);
		sink_close(&client->out);
		record_reader_release(&client->reader);
		free(client);
	}
}

static void add_client(struct control *control, int fd)
{
	struct control_client *client = xmalloc(sizeof(*client));
	*client = (struct control_client){
		.control = control,
		.in = { .fd = fd, .events = POLLIN, .ready = on_request },
		.next = control->clients,
	};
	control->clients = client;
	control->client_count++;
	reactor_add(&client->in);
	sink_open(&client->out, fd);
}

/* Most descriptors stay free for the stages. */
static size_t client_limit(void)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	return files.rlim_cur / 4 < CLIENTS_MAX ? (size_t)files.rlim_cur / 4 : CLIENTS_MAX;
}

/* Those who only wait take turns, so that an abort gets through however many they are. */
static void send_waiters_away(const struct control *control)
{
	for (struct control_client *client = control->clients; client; client = client->next) {
		if (!client->waits)
			continue;
		sink_add_line(&client->out, span_of("{\"type\":\"again\"}"));
		sink_flush(&client->out);
		sink_drop(&client->out);
	}
}

static void on_connection(struct watch *watch, short revents)
{
	struct control *control = CONTAINER_OF(watch, struct control, listener);
	size_t limit = client_limit();
	int fd = 0;

	(void)revents;
	forget_closed_clients(control);
	if (control->client_count >= limit) {
		send_waiters_away(control);
		forget_closed_clients(control);
	}
	while (control->client_count < limit && (fd = accept(watch->fd, NULL, NULL)) >= 0)
		add_client(control, fd);
	/* A connection may stay pending, and poll() would report it without end. */
	if (fd >= 0 || errno == EMFILE || errno == ENFILE)
		watch->alarm = clock_monotonic_ms() + ACCEPT_RETRY_MS;
}

static bool rest_until_alarm(struct watch *watch)
{
	watch->paused = watch->alarm != 0;
	return false;
}

bool control_listen(struct control *control)
{
	int fd = session_dir_listen(control->dir, CONTROL_SOCKET);

	if (fd < 0)
		return false;
	control->listener = (struct watch){
		.fd = fd, .events = POLLIN, .ready = on_connection, .flush = rest_until_alarm
	};
	reactor_add(&control->listener);
	return true;
}

void control_stop_listening(struct control *control)
{
	if (!control->listener.ready || control->listener.fd < 0)
		return;
	/* Whoever has connected by now is still owed an answer. */
	on_connection(&control->listener, POLLIN);
	reactor_remove(&control->listener);
	session_dir_unlisten(control->dir, CONTROL_SOCKET, &control->listener.fd);
}

void control_admit_watchers(struct control *control)
{
	for (int fd; control->next_run_fd >= 0 && control->client_count < client_limit() &&
		     (fd = accept(control->next_run_fd, NULL, NULL)) >= 0;) {
		add_client(control, fd);
		start_watching(control->clients);
	}
}

static void drain(const struct control *control)
{
	size_t before = SIZE_MAX;

	for (int64_t deadline = NEVER; clock_monotonic_ms() < deadline; reactor_wait(deadline)) {
		size_t left = 0;

		for (const struct control_client *client = control->clients; client;
		     client = client->next)
			left += sink_backlog(&client->out);
		if (!left)
			return;
		if (left < before)
			deadline = clock_monotonic_ms() + STALL_MS;
		before = left;
	}
}

void control_close(struct control *control, int status)
{
	for (struct control_client *client = control->clients; client; client = client->next) {
		reactor_remove(&client->in);
		if (!client->watches && !client->out.ending)
			sink_add_json_new(&client->out, json_pack("{s:s, s:i}", "type", "ended",
								  "status", status));
		sink_end(&client->out);
	}
	drain(control);
	for (struct control_client *client = control->clients; client; client = client->next)
		sink_drop(&client->out);
	forget_closed_clients(control);
}
