/* A front end's side of `pi-loop --requests`, which does all the supervising of runs. */
#ifndef PI_FRONT_CLIENT_H
#define PI_FRONT_CLIENT_H

#include "proc/job.h"

/* A program needs its own grace, and then time to close its output. */
enum { ABORT_PATIENCE_MS = 3 * GROUP_GRACE_MS };

/* Starts as { 0 }. */
struct client {
	struct job *server; /* NULL before front_serve(), and once it has gone */
	json_t *requests;   /* those that have yet to end, oldest first */
	bool is_busy, is_requested;

	/* Of the work that CLIENT_IDLE said has ended. */
	struct ending {
		json_t *request; /* NULL if the server began by itself */
		int status;
		struct buf error;
		bool error_is_in_events;
	} ending;
};

enum client_news { CLIENT_WAIT, CLIENT_EVENT, CLIENT_IDLE };

/* Sends a prompt, compact or wake request. Each ends in one CLIENT_IDLE, whatever happens. */
void client_request(struct client *client, json_t *request);
/* Ends the run as that signal would, and drops the requests that wait. */
void client_abort(struct client *client, int signal_number);
/* Changes one of the live flags that the server was started with; NULL takes it away. */
void client_set(struct client *client, const char *name, const char *value);
/* After CLIENT_WAIT, call reactor_wait(). The event stays good until the next call. */
enum client_news client_next(struct client *client, struct span *event);
void client_signal(const struct client *client, int signal_number);
/* Both abort any run and wait for its end; the second ends the server too. `attend` is called
 * between waits, to take client_next()'s news. A server that takes too long is killed. */
void client_end_work(struct client *client, void (*attend)(void *context), void *context);
void client_stop(struct client *client, void (*attend)(void *context), void *context);
/* From now on, those two kill a server at once. */
void client_hurry(void);

static inline bool client_is_working(const struct client *client)
{
	return client->is_busy || json_array_size(client->requests);
}

#endif
