#include "run/control.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "proc/record.h"

/* How long the end of a run waits for a client that has stopped reading. */
enum { STALL_MS = 500 };
enum { ACCEPT_RETRY_MS = 100 };

struct control_client {
	struct control *control;
	struct sink out;
	struct watch in; /* on the same socket, which `out` owns */
	struct record_reader reader;
	struct follower follower;
	struct control_client *next;
};

static void serve(struct control_client *client, const json_t *request)
{
	struct control *control = client->control;
	json_t *reply = control->answer(request, control->context);

	if (reply)
		sink_add_json_new(&client->out, reply);
	if (json_member_is(request, "type", "watch"))
		followers_add(control->followers, &client->follower, &client->out);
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
		serve(client, request);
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
		followers_remove(control->followers, &client->follower);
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
	reactor_add(&client->in);
	sink_open(&client->out, fd);
}

static void on_connection(struct watch *watch, short revents)
{
	struct control *control = CONTAINER_OF(watch, struct control, listener);

	(void)revents;
	forget_closed_clients(control);
	for (int fd; (fd = accept(watch->fd, NULL, NULL)) >= 0;)
		add_client(control, fd);
	/* The connection stays pending, and poll() would report it without end. */
	if (errno == EMFILE || errno == ENFILE)
		watch->alarm = clock_monotonic_ms() + ACCEPT_RETRY_MS;
}

static bool rest_until_alarm(struct watch *watch)
{
	watch->paused = watch->alarm != 0;
	return false;
}

int control_listen(struct control *control)
{
	int fd = session_dir_listen(control->dir, CONTROL_SOCKET);

	if (fd < 0)
		return -1;
	control->listener = (struct watch){
		.fd = fd, .events = POLLIN, .ready = on_connection, .flush = rest_until_alarm
	};
	reactor_add(&control->listener);
	return 0;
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
	for (int fd;
	     control->next_run_fd >= 0 && (fd = accept(control->next_run_fd, NULL, NULL)) >= 0;) {
		add_client(control, fd);
		followers_add(control->followers, &control->clients->follower,
			      &control->clients->out);
	}
}

static size_t total_backlog(const struct control *control)
{
	size_t total = 0;

	for (const struct control_client *client = control->clients; client; client = client->next)
		total += sink_backlog(&client->out);
	return total;
}

static void drain(const struct control *control)
{
	int64_t deadline = clock_monotonic_ms() + STALL_MS;

	for (size_t left; (left = total_backlog(control)) && clock_monotonic_ms() < deadline;) {
		reactor_wait(deadline);
		if (total_backlog(control) < left)
			deadline = clock_monotonic_ms() + STALL_MS;
	}
}

void control_close(struct control *control, int status)
{
	for (struct control_client *client = control->clients; client; client = client->next) {
		reactor_remove(&client->in);
		if (!client->follower.sink && !client->out.ending)
			sink_add_json_new(&client->out, json_pack("{s:s, s:i}", "type", "ended",
								  "status", status));
		sink_end(&client->out);
	}
	drain(control);
	for (struct control_client *client = control->clients; client; client = client->next)
		sink_drop(&client->out);
	forget_closed_clients(control);
}
