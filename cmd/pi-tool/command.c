#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"
#include "proc/job.h"
#include "session/waits.h"

enum {
	/* Under our own grace, so that the result is out before we are killed in turn. */
	GRACE_MS = GROUP_GRACE_MS - 300,
	/* How long background processes that hold the pipe are heard once the command is gone. */
	DRAIN_QUIET_MS = 100,
	DRAIN_MAX_MS = 500,
	PROGRESS_MIN_MS = 100,
	PROGRESS_MAX_MS = 5000,
	PIPE_SIZE = 64 * 1024,
};

/* Nobody is there to edit, page or type. An editor that changes nothing lets a rebase go on. */
static const char *const unattended[] = {
	"EDITOR=true",
	"VISUAL=true",
	"GIT_EDITOR=true",
	/* It defers to GIT_EDITOR, which a command may set. */
	"GIT_SEQUENCE_EDITOR=sh -c \"${GIT_EDITOR:-true} \\\"\\$1\\\"\" sh",
	"GH_EDITOR=true",
	"HGEDITOR=true",
	"JJ_EDITOR=true",
	"SVN_EDITOR=true",
	"KUBE_EDITOR=true",
	"PAGER=cat",
	"GIT_PAGER=cat",
	"MANPAGER=cat",
	"AWS_PAGER=",
	"GIT_TERMINAL_PROMPT=0",
	"GCM_INTERACTIVE=never",
	"GIT_ASKPASS=",
	"SSH_ASKPASS=false",
	"SSH_ASKPASS_REQUIRE=never",
	"SUDO_ASKPASS=/bin/false",
	"DEBIAN_FRONTEND=noninteractive",
	NULL,
};

/* One watcher serves all the commands of this process, each in its turn. */
static struct group group;

struct run {
	struct call *call;
	struct command *command;
	struct watch output;
	int64_t started, deadline, stopped_at, heard_at, reported_at;
	bool unreported;
};

static void resume(struct run *run)
{
	if (!run->stopped_at)
		return;
	group_signal(&group, SIGCONT);
	if (run->deadline != NEVER)
		run->deadline += clock_monotonic_ms() - run->stopped_at;
	run->stopped_at = 0;
}

static void end_early(struct run *run, enum command_end why)
{
	if (run->command->end != COMMAND_EXITED)
		return;
	run->command->end = why;
	group_signal(&group, SIGTERM);
	resume(run);
	run->deadline = clock_monotonic_ms() + GRACE_MS;
}

static void on_signal(int signal_number, void *context)
{
	struct run *run = context;

	if (signal_number == SIGCONT) {
		resume(run);
	} else if (signal_number != SIGTSTP) {
		end_early(run, COMMAND_ABORTED);
	} else if (!run->stopped_at && run->command->end == COMMAND_EXITED) {
		/* Its group is orphaned, so SIGTSTP would be discarded. */
		group_signal(&group, SIGSTOP);
		run->stopped_at = clock_monotonic_ms();
	}
}

/* With NULL, the signals are ignored from then on. */
static int catch_signals(struct run *run)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGTSTP, SIGCONT };

	for (size_t i = 0; i < COUNT_OF(caught); i++)
		if (reactor_catch(caught[i], run ? on_signal : NULL, run) < 0)
			return -1;
	return 0;
}

static void read_output(struct watch *watch, short revents)
{
	struct run *run = CONTAINER_OF(watch, struct run, output);
	struct command *command = run->command;
	static char bytes[PIPE_SIZE];
	ssize_t count = read(watch->fd, bytes, sizeof(bytes));

	(void)revents;
	if (count <= 0) {
		file_close(&watch->fd);
		return;
	}
	run->heard_at = clock_monotonic_ms();
	run->unreported = true;
	struct span output = { bytes, (size_t)count };
	if (!command->take_output)
		capture_add(&command->output, output);
	else if (command->end != COMMAND_NOT_NEEDED && !command->take_output(command, output))
		end_early(run, COMMAND_NOT_NEEDED);
	if (run->call->wants_deltas)
		capture_report(&command->output, run->call, false);
}

static bool start(struct run *run)
{
	struct command *command = run->command;
	int null = command->input.data ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
	int output[2] = { -1, -1 };
	struct list variables = { 0 }, env = { 0 };

	env_set_all(&variables, run->call->variables);
	if (json_member_is(run->call->arguments, "background", "service"))
		env_set(&variables, TOOL_OF_VARIABLE, "");
	list_add_words(&env, unattended);
	list_add_all(&env, &variables);
	if ((group.watcher || group_open(&group, 0, false) == 0) && catch_signals(run) == 0 &&
	    platform_pipe(output) == 0)
		command->job = job_start(&(struct spawn){
			.argv = command->argv,
			.fds = { null < 0 ? 0 : null, output[1],
				 command->merge_stderr ? output[1] : 0 },
			.env = env.items,
			.cwd = command->cwd,
			.group = &group,
			.new_session = true,
		});
	list_release(&env);
	list_release_with_items(&variables);
	file_close(&null);
	file_close(&output[1]);
	run->output = (struct watch){ .fd = output[0], .events = POLLIN, .ready = read_output };
	if (!command->job)
		return false;
	reactor_add(&run->output);
	command->job->quiet = true;
	buf_add(&command->job->input.pending, command->input);
	sink_end(&command->job->input);
	return true;
}

/* Returns when to call it again. */
static int64_t report_if_due(struct run *run, int64_t now)
{
	int64_t pause = PROGRESS_MIN_MS + (run->reported_at - run->started) / 20;
	int64_t due = run->reported_at + clock_earlier(pause, PROGRESS_MAX_MS);

	if (!run->unreported)
		return NEVER;
	if (now < due)
		return due;
	capture_report(&run->command->output, run->call, false);
	run->reported_at = now;
	run->unreported = false;
	return NEVER;
}

static void await_exit(struct run *run)
{
	while (!run->command->job->exited) {
		int64_t now = clock_monotonic_ms();

		run->output.paused = run->call->wants_deltas && sink_is_full(run->call->out);
		if (run->call->out->error)
			end_early(run, COMMAND_ABORTED);
		if (!run->stopped_at && now >= run->deadline) {
			if (run->command->end != COMMAND_EXITED)
				return;
			end_early(run, COMMAND_TIMED_OUT);
		}
		reactor_wait(clock_earlier(report_if_due(run, now),
					   run->stopped_at ? NEVER : run->deadline));
	}
}

static void drain(struct run *run)
{
	int64_t limit = clock_monotonic_ms() + DRAIN_MAX_MS;

	run->heard_at = clock_monotonic_ms();
	run->output.paused = false;
	while (run->output.fd >= 0) {
		reactor_wait(clock_earlier(limit, run->heard_at + DRAIN_QUIET_MS));
		if (clock_monotonic_ms() >= clock_earlier(limit, run->heard_at + DRAIN_QUIET_MS))
			return;
	}
}

static double choose_timeout(const struct timeouts *timeouts, double asked)
{
	double seconds = asked > 0 ? asked : timeouts->usual;

	return timeouts->longest > 0 && (seconds <= 0 || seconds > timeouts->longest)
		       ? timeouts->longest
		       : seconds;
}

void command_run(struct call *call, struct command *command)
{
	struct run run = {
		.call = call, .command = command, .started = clock_monotonic_ms(), .deadline = NEVER
	};

	run.reported_at = run.started;
	command->output.keeps_deltas = call->wants_deltas;
	command->timeout_s = choose_timeout(call->timeouts, command->timeout_s);
	if (command->timeout_s > 0)
		run.deadline = run.started + clock_ms_of(command->timeout_s);
	if (start(&run)) {
		await_exit(&run);
		resume(&run);
		if (command->end != COMMAND_EXITED)
			group_signal(&group, SIGKILL);
		group_let_go(&group);
		catch_signals(NULL);
		drain(&run);
		command->exit_code = command->job->exit_code;
		command->stderr_tail = span_trim(buf_span(&command->job->stderr_tail));
	} else {
		command->end = COMMAND_NOT_STARTED;
		command->start_errno = errno;
		group_let_go(&group);
		catch_signals(NULL);
	}
	reactor_remove(&run.output);
	file_close(&run.output.fd);
}

void command_release(struct command *command)
{
	/* One that even SIGKILL has not ended is not waited for. */
	if (command->job && command->job->exited)
		job_free(command->job);
	capture_release(&command->output);
}

void command_dismiss_watcher(void)
{
	group_disown(&group);
}

bool command_succeeded(struct call *call, const struct command *command)
{
	if (command->end == COMMAND_NOT_NEEDED ||
	    (command->end == COMMAND_EXITED && command->exit_code == 0))
		return true;
	if (command->stderr_tail.len)
		call_note(call, "%.*s", (int)command->stderr_tail.len, command->stderr_tail.data);
	switch (command->end) {
	case COMMAND_NOT_STARTED:
		errno = command->start_errno;
		return call_fail_on(call, "run", command->argv[0]);
	case COMMAND_TIMED_OUT:
		return call_fail(call, "Command timed out after %.10g seconds", command->timeout_s);
	case COMMAND_ABORTED:
		return call_fail(call, "Command aborted");
	default:
		return call_fail(call, "Command exited with code %d", command->exit_code);
	}
}
