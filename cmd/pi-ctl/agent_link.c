#include "agent_link.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "proc/record.h"

bool link_enter(const struct ctl *ctl)
{
	/* This fails on a read-only disk, where the run's lock can still be seen. */
	lock_wait(ctl->dir.lock_fd, LOCK_DOOR);
	return lock_is_held(ctl->dir.lock_fd, LOCK_RUN, NULL);
}

void link_leave(const struct ctl *ctl)
{
	lock_release(ctl->dir.lock_fd, LOCK_DOOR);
}

bool link_is_own_run(const struct ctl *ctl)
{
	const char *own_agent = getenv("PI_LOOP_PID");
	pid_t agent;

	return own_agent && lock_is_held(ctl->dir.lock_fd, LOCK_RUN, &agent) &&
	       strtol(own_agent, NULL, 10) == agent;
}

int link_send_new(const struct ctl *ctl, json_t *request)
{
	int socket_fd = session_dir_connect(&ctl->dir, CONTROL_SOCKET);

	if (socket_fd < 0)
		die(EXIT_ERROR, "cannot reach the agent at %s.d/control: %s", ctl->path,
		    strerror(errno));
	record_write_new(socket_fd, request);
	link_leave(ctl);
	return socket_fd;
}

bool link_answers_within(int socket_fd, int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = socket_fd, .events = POLLIN }, 1, timeout_ms) != 0;
}

json_t *link_reply(int socket_fd)
{
	struct record_reader reader = { 0 };
	struct span record;
	json_t *reply = record_read(&reader, socket_fd, &record) == RECORD_READY
				? json_parse(record, NULL)
				: NULL;

	record_reader_release(&reader);
	close(socket_fd);
	return reply;
}

void link_load(struct ctl *ctl, bool writable)
{
	struct buf error = { 0 };
	int result = session_open(&ctl->session, ctl->path, writable, &error);

	if (result < 0)
		die(result == SESSION_BUSY ? EXIT_BUSY : EXIT_ERROR, "%s", error.data);
	/* A line that a run is just writing looks torn. */
	bool being_written =
		ctl->session.ends_mid_line && lock_is_held(ctl->dir.lock_fd, LOCK_RUN, NULL);
	if (ctl->session.damaged_lines > being_written)
		complain("%s: skipped %zu damaged line(s), as a crash can leave", ctl->path,
			 ctl->session.damaged_lines);
}

json_t *link_settings(const struct ctl *ctl)
{
	struct buf error = { 0 };
	json_t *settings = session_dir_settings(ctl->path, &error);

	if (!settings)
		die(EXIT_ERROR, "%s", error.data);
	return settings;
}

size_t link_chosen_entry(const struct ctl *ctl)
{
	const char *id = ctl->at ? ctl->at : ctl->before;
	size_t index = id ? session_find_entry(&ctl->session, id) : ctl->session.entry_count - 1;

	if (ctl->at && ctl->before)
		die(EXIT_USAGE, "give only one of --at and --before");
	if (id && index == NO_ENTRY)
		die(EXIT_USAGE, "there is no entry '%s'; 'pi-ctl messages --entries' shows the ids",
		    id);
	return ctl->before ? ctl->session.entries[index].parent : index;
}
