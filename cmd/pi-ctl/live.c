/* The commands that follow or end a run. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "agent/resolve.h"
#include "base/output.h"
#include "ctl.h"
#include "proc/sink.h"
#include "proc/source.h"
#include "session/path.h"
#include "session/state.h"
#include "session/waits.h"
#include "json/scan.h"

enum {
	WRITER_POLL_MS = 50,
	STATE_TIMEOUT_MS = 10 * 1000,
	/* The agent drops a client that falls behind, so events wait here for a slow reader. */
	WATCH_BACKLOG_MAX = 256 * 1024 * 1024,
};

/* The last run knows the model's full name and the tools, so what it noted outweighs the settings,
 * except those that `pi-ctl set` stored. */
static json_t *idle_state(struct ctl *ctl)
{
	json_t *run = session_dir_last_run(&ctl->dir);
	pid_t writer = session_writer(ctl->path);
	const struct settings no_flags = { 0 };
	const struct resolve_input input = { .flags = &no_flags,
					     .origin = json_get_string(run, "directory", "."),
					     .session = ctl->path,
					     .dir = &ctl->dir };
	struct resolved next;
	struct buf error = { 0 };

	/* A session whose next run would be refused still has a state. */
	if (resolve(&next, &input, &error) == EXIT_ERROR)
		die(EXIT_ERROR, "%s", error.data);
	presence_unlock(&ctl->dir);
	link_load(ctl, SESSION_RECENT);
	json_t *state = session_state(&ctl->session, &ctl->dir);
	if (json_is_null(json_object_get(run, "model")))
		json_object_del(run, "model");
	json_object_del(run, "marks");
	if (json_is_null(json_object_get(run, "status")) && !writer)
		json_object_update_new(run,
				       json_pack("{s:i, s:s}", "status", session_dir_status_of(run),
						 "errorMessage", RUN_WAS_KILLED));
	json_object_set_new(state, "running", json_boolean(writer));
	FOR_EACH_SETTING (id)
		if (!strcmp(settings_origin(&next.settings, id), ORIGIN_STORED))
			json_object_del(run, setting_table[id].state_key);
	settings_show(&next.settings, state);
	json_t *described = resolved_describe(&next);
	json_t *guards = json_object_get(described, "guards");
	if (json_array_size(guards)) /* as a fork has before any run */
		json_object_set(state, "guards", guards);
	json_decref(described);
	json_object_update_new(state, run);
	session_show_later_name(&ctl->session, state);
	if (session_outdates(&ctl->session, "model"))
		json_object_set_new(state, "model", json_text(buf_span(&ctl->session.model)));
	resolved_release(&next);
	buf_release(&error);
	return state;
}

int ctl_state(struct ctl *ctl)
{
	if (!link_lock(ctl)) {
		record_print_new(idle_state(ctl));
		return EXIT_OK;
	}
	int socket_fd = link_send_new(ctl, json_pack("{s:s}", "type", "state"));
	if (!link_answers_within(socket_fd, STATE_TIMEOUT_MS))
		die(EXIT_ERROR, "the agent does not answer; " IF_STOPPED);
	json_t *state = link_reply(socket_fd);
	if (!json_object_get(state, "sessionFile")) { /* it has just ended */
		json_decref(state);
		return ctl_state(ctl);
	}
	record_print_new(state);
	return EXIT_OK;
}

/* Those of the run that is under way, else of a server's next. */
static int connect_to_events(struct ctl *ctl)
{
	if (link_lock(ctl))
		return link_send_new(ctl, json_pack("{s:s}", "type", "watch"));
	int socket_fd = session_dir_connect(&ctl->dir, NEXT_RUN_SOCKET);

	presence_unlock(&ctl->dir);
	if (socket_fd < 0)
		link_refuse_idle(ctl, "; pi-render replays a stored session");
	return socket_fd;
}

/* Returns the status that the events end with, or -1 if they have none. */
static int print_events(int socket_fd)
{
	enum record_status status = RECORD_WAIT;
	struct source events;
	struct sink out;
	struct span event;
	bool settled = false;
	int run_status = -1;

	source_open(&events, socket_fd);
	sink_open_stdout(&out);
	while (!out.error && status != RECORD_END && status != RECORD_BAD) {
		status = sink_backlog(&out) > WATCH_BACKLOG_MAX ? RECORD_WAIT
								: source_next(&events, &event);
		if (status == RECORD_WAIT)
			reactor_wait(NEVER);
		if (status != RECORD_READY)
			continue;
		struct span type = scan_member(event, "type");
		settled |= scan_string_is(type, "agent_settled") || scan_string_is(type, "ended");
		if (settled)
			run_status = (int)scan_integer(scan_member(event, "status"), run_status);
		if (!scan_string_is(type, "ended"))
			sink_add_line(&out, event);
	}
	int error = sink_drain(&out);
	sink_close(&out);
	source_close(&events);
	if (error)
		output_failed(error);
	if (!settled)
		die(EXIT_ERROR, "the events end early: the agent was killed, or this reader fell "
				"too far behind");
	return run_status;
}

int ctl_watch(struct ctl *ctl)
{
	print_events(connect_to_events(ctl));
	return EXIT_OK;
}

int ctl_follow_run(struct ctl *ctl, int socket_fd)
{
	int status = print_events(socket_fd);

	return status < 0 ? ctl_wait(ctl) : status;
}

/* A run whose folder was removed has no socket. Only its lock on the file shows that it runs. */
static void wait_for_writer(struct ctl *ctl, pid_t writer)
{
	presence_unlock(&ctl->dir);
	while (writer && session_writer(ctl->path) == writer)
		poll(NULL, 0, WRITER_POLL_MS);
}

int ctl_abort(struct ctl *ctl)
{
	pid_t agent;

	if (!link_lock(ctl)) {
		if (!(agent = session_writer(ctl->path)))
			complain("no agent is running on %s", ctl->path);
		else if (kill(agent, SIGINT) < 0 || kill(agent, SIGCONT) < 0)
			die(EXIT_ERROR, "cannot signal the agent, process %ld: %s", (long)agent,
			    strerror(errno));
		wait_for_writer(ctl, agent);
		return EXIT_OK;
	}
	presence_is_running(&ctl->dir, &agent);
	bool is_own = link_is_own_run(ctl);
	int socket_fd = link_send_new(ctl, json_pack("{s:s}", "type", "abort"));
	if (agent)
		kill(agent, SIGCONT); /* in case Ctrl-Z stopped it */
	json_t *reply = is_own ? NULL : link_reply(socket_fd);
	if (json_member_is(reply, "type", "again") && link_lock(ctl))
		link_wait(ctl);
	json_decref(reply);
	return EXIT_OK;
}

/* A run that could not even store the header leaves an empty file, and no note. */
static bool never_began(struct ctl *ctl)
{
	struct stat status;

	return ctl->dir.lock_fd >= 0 && stat(ctl->path, &status) == 0 && !status.st_size;
}

int ctl_wait(struct ctl *ctl)
{
	check(ctl, waits_begin(ctl->path, &ctl->error));
	bool is_running = link_lock(ctl);
	pid_t writer = is_running ? 0 : session_writer(ctl->path);

	if (writer) {
		wait_for_writer(ctl, writer);
		die(EXIT_ERROR,
		    "the run has ended, but its status is unknown: it ran under another name, or "
		    "%s was removed meanwhile",
		    ctl->dir.path);
	}
	int64_t noted_at = session_dir_noted_at(&ctl->dir);
	int status = is_running ? link_wait(ctl) : -1;
	if (status >= 0)
		return status;
	json_t *run = session_dir_last_run(&ctl->dir);
	/* A run may be killed before it has noted anything. */
	if (json_is_null(json_object_get(run, "status")) ||
	    (is_running && noted_at == session_dir_noted_at(&ctl->dir)))
		die(EXIT_SIGNAL_BASE + SIGKILL, RUN_WAS_KILLED "; go on with 'pi-loop -s %s'",
		    session_path_as_typed(ctl->path));
	if (json_get_flag(run, "statusLost") || (!json_object_size(run) && never_began(ctl)))
		die(EXIT_ERROR, "the last run could not record its status; is the disk full?");
	status = session_dir_status_of(run);
	json_decref(run);
	return status;
}
