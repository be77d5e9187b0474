/* A front end that serves another program, with a line of JSON for each message on standard input
 * and output. A process has one such service. */
#ifndef PI_FRONT_SERVICE_H
#define PI_FRONT_SERVICE_H

#include "proc/job.h"

extern struct service {
	struct sink out;
	struct group helpers; /* for front_init() */
	int stop_signal;
	bool is_ending;
} service;

/* The first SIGINT, SIGTERM or SIGHUP ends the service, and a second kills what it waits for. */
bool service_open(struct buf *error);
/* Runs until the input ends, the output closes or a signal comes. `take` borrows each message, or
 * gets NULL and why a line is not JSON. `attend` is called when no message is ready, and returns
 * whether it did anything. */
void service_run(void (*take)(void *context, json_t *message, const char *fault),
		 bool (*attend)(void *context), void *context);
/* Ends the helpers and writes the rest of the output. Returns the exit status. */
int service_close(void);

static inline void service_send_new(json_t *message)
{
	sink_add_json_new(&service.out, message);
}

/* Stop reading a child while our output is full, unless it was aborted and must drain. */
static inline bool service_may_pass_on(bool is_aborted)
{
	return is_aborted || !sink_is_full(&service.out);
}

#endif
