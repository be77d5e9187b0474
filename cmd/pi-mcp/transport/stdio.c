/* A server that we start, with a message a line on its standard input and output. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "proc/job.h"
#include "transport/transport.h"

/* If we are killed, the server has this long to act on the end of its input. */
enum { LINGER_MS = 200 };

struct pipes {
	struct link link;
	struct job *job;
	/* Its own, so that it can be told of an abort, and so that wrappers like npx go with it. */
	struct group group;
	bool signalled;
	struct buf last_words;
};

static struct pipes *pipes_of(struct link *link)
{
	return CONTAINER_OF(link, struct pipes, link);
}

static void close_pipes(struct link *link)
{
	struct pipes *pipes = pipes_of(link);

	group_kill(&pipes->group);
	job_free(pipes->job);
	buf_release(&pipes->last_words);
	free(pipes);
}

static struct link *open_pipes(const struct config *config, struct buf *error)
{
	struct pipes *pipes = xcalloc(1, sizeof(*pipes));
	struct list env = { 0 };

	env_set_all(&env, json_object_get(config->values, "env"));
	pipes->link.wake = NEVER;
	if (group_open(&pipes->group, LINGER_MS, false) == 0)
		pipes->job = job_start(&(struct spawn){ .argv = config->argv.items,
							.env = env.items,
							.cwd = config->cwd,
							.group = &pipes->group,
							.new_session = true });
	list_release_with_items(&env);
	if (pipes->job) {
		pipes->job->quiet = !config->verbose;
		return &pipes->link;
	}
	buf_printf(error, "could not be started: '%s'%s%s: %s", config->argv.items[0],
		   config->cwd ? " in " : "", config->cwd ? config->cwd : "", strerror(errno));
	close_pipes(&pipes->link);
	return NULL;
}

static void send_line(struct link *link, const json_t *message, json_t *schema)
{
	(void)schema;
	sink_add_json(&pipes_of(link)->job->input, message);
}

static struct arrival receive_line(struct link *link)
{
	struct pipes *pipes = pipes_of(link);
	struct span line;

	switch (job_next_line(pipes->job, &line)) {
	case RECORD_WAIT:
		return (struct arrival){ .kind = ARRIVED_NOTHING };
	case RECORD_READY:
		return (struct arrival){ .kind = ARRIVED_MESSAGE, .text = line };
	case RECORD_BAD:
		buf_printf(&pipes->last_words, "sent a message of over %d MiB",
			   RECORD_SIZE_MAX >> 20);
		break;
	case RECORD_END:
		job_describe_end(pipes->job, &pipes->last_words);
		break;
	}
	return (struct arrival){ .kind = ARRIVED_END, .text = buf_span(&pipes->last_words) };
}

static bool shut_down(struct link *link, bool force)
{
	struct pipes *pipes = pipes_of(link);
	struct span line;

	sink_end(&pipes->job->input);
	if (force && !pipes->signalled)
		group_signal(&pipes->group, SIGTERM);
	pipes->signalled = force;
	while (job_next_line(pipes->job, &line) == RECORD_READY)
		;
	return pipes->job->exited;
}

const struct transport stdio_transport = {
	.open = open_pipes,
	.send = send_line,
	.receive = receive_line,
	.shut_down = shut_down,
	.close = close_pipes,
};
