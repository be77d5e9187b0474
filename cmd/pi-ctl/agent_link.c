/* Reaching a session's agent, running or not. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctl.h"
#include "proc/record.h"

enum { DYING_RUN_MS = 20 };

void check(const struct ctl *ctl, bool succeeded)
{
	if (!succeeded)
		die(EXIT_ERROR, "%s", ctl->error.data);
}

bool link_lock(struct ctl *ctl)
{
	check(ctl, presence_lock(&ctl->dir, &ctl->error));
	return presence_is_running(&ctl->dir, NULL);
}

void link_refuse_idle(const struct ctl *ctl, const char *advice)
{
	pid_t writer = session_writer(ctl->path);

	if (writer)
		die(EXIT_ERROR,
		    "cannot reach the agent, process %ld: it runs under another name, or %s was "
		    "removed; 'pi-ctl abort' ends it",
		    (long)writer, ctl->dir.path);
	die(EXIT_ERROR, "no agent is running on %s%s", ctl->path, advice);
}

bool link_is_own_run(struct ctl *ctl)
{
	const char *own_agent = getenv("PI_LOOP_PID");
	pid_t agent;

	return own_agent && presence_is_running(&ctl->dir, &agent) &&
	       strtol(own_agent, NULL, 10) == agent;
}

int link_send_new(struct ctl *ctl, json_t *request)
{
	int socket_fd = session_dir_connect(&ctl->dir, CONTROL_SOCKET);

	if (socket_fd < 0)
		die(EXIT_ERROR, "cannot reach the agent at %s/" CONTROL_SOCKET ": %s",
		    ctl->dir.path, strerror(errno));
	record_write_new(socket_fd, request);
	presence_unlock(&ctl->dir);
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

static void report_damage(const struct ctl *ctl)
{
	/* A line that a run is just writing looks torn. */
	bool being_written = ctl->session.ends_mid_line && presence_is_running(&ctl->dir, NULL);

	if (ctl->session.damaged_lines > being_written)
		complain("%s: skipped %zu damaged line%s, as a crash can leave", ctl->path,
			 ctl->session.damaged_lines, ctl->session.damaged_lines > 1 ? "s" : "");
}

void link_load(struct ctl *ctl, enum session_extent extent)
{
	check(ctl, session_load(&ctl->session, ctl->path, extent, &ctl->error));
	report_damage(ctl);
}

void link_load_to_write(struct ctl *ctl, enum session_extent extent)
{
	int status = session_load_to_write(&ctl->session, ctl->path, extent, &ctl->error);

	if (status)
		die(status, "%s", ctl->error.data);
	report_damage(ctl);
}

size_t link_chosen_entry(struct ctl *ctl)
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

int link_wait(struct ctl *ctl)
{
	int status;

	/* A run with many clients turns some away, and one that is killed says nothing. */
	do {
		json_t *reply = link_reply(link_send_new(ctl, json_pack("{s:s}", "type", "wait")));

		status = (int)json_get_integer(reply, "status", -1);
		if (!reply)
			poll(NULL, 0, DYING_RUN_MS);
		json_decref(reply);
	} while (status < 0 && link_lock(ctl));
	return status;
}
