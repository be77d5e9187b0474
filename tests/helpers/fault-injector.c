/* Runs an agent again and again on the session s.jsonl, while eight pushers write to it and faults
 * strike at random. Then the file "calm" appears and an undisturbed run empties the queues.
 * Linux only.
 *
 *	[PAUSE_MS=n] [LINGER_MS=n] fault-injector SEED FAULTS pi-loop [OPTION...] [+ OPTION...]
 *
 * The undisturbed run lacks the options after "+", which also take the place of a random prompt.
 * Half of the pushers use --id, and repeat a push that was killed, and some that were not. Calls
 * that a run leaves waiting are approved.
 *
 * It judges nothing: it prints what happened, a record a line, for tests/torture/check. As a
 * subreaper it inherits whatever a run leaves, and it signals only its own descendants. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/list.h"
#include "base/platform.h"
#include "base/program.h"
#include "proc/process.h"

#define SESSION "s.jsonl"

enum {
	PUSHER_COUNT = 8,
	MESSAGE_MAX = 1024 * 1024,
	PUSH_PAUSE_MAX_MS = 300,
	PAUSE_MS = 200,   /* the most before a fault, and then to wait for its victim */
	LINGER_MS = 5000, /* for orphans to end: the grace, and time to spare */
	HANG_MS = 60 * 1000,
	FAMILY_MAX = 1024,
};

struct process {
	pid_t pid;
	char state, name[16], parent_name[16];
};

struct family {
	struct process members[FAMILY_MAX];
	size_t count;
};

struct pusher {
	pid_t pid;
	long sequence, size;
	bool follow_up, killed, again;
	int64_t next_at;
};

static struct {
	struct list command, in_storm;
	pid_t pid, controller; /* the second is a pi-ctl */
	int output;
	bool spoke, struck;
} agent = { .output = -1 };

static struct pusher pushers[PUSHER_COUNT];
static bool storming = true;
static int discard;

static long tunable(const char *name, long fallback)
{
	const char *given = getenv(name);

	return given ? strtol(given, NULL, 10) : fallback;
}

/* Processes */

static bool inspect(pid_t pid, struct process *process)
{
	char *path = xformat("/proc/%d/stat", pid);
	struct buf text = { 0 };
	bool found = file_read(path, &text, SIZE_MAX) == 0 &&
		     sscanf(buf_text(&text), "%d (%15[^)]) %c", &process->pid, process->name,
			    &process->state) == 3;

	buf_release(&text);
	free(path);
	return found;
}

static void add_descendants(struct family *family, pid_t parent, const char *parent_name)
{
	char *path = xformat("/proc/%d/task/%d/children", parent, parent);
	struct buf text = { 0 };
	pid_t pid;

	file_read(path, &text, SIZE_MAX);
	for (char *at = text.data; at && (pid = (pid_t)strtol(at, &at, 10));) {
		struct process child = { 0 };

		if (family->count == FAMILY_MAX || !inspect(pid, &child) || child.state == 'Z')
			continue;
		snprintf(child.parent_name, sizeof(child.parent_name), "%s", parent_name);
		family->members[family->count++] = child;
		add_descendants(family, pid, child.name);
	}
	buf_release(&text);
	free(path);
}

static const struct family *descendants(pid_t ancestor, const char *name)
{
	static struct family family;

	family.count = 0;
	if (ancestor)
		add_descendants(&family, ancestor, name);
	return &family;
}

static pid_t start(const char *const *argv, int input, int output)
{
	pid_t pid = spawn(&(struct spawn){ .argv = argv, .fds = { input, output } });

	if (pid < 0)
		die(EXIT_ERROR, "cannot start %s: %s", argv[0], strerror(errno));
	return pid;
}

/* The agent and the pushers */

static void start_agent(void)
{
	static const char *const modes[] = { "all", "one-at-a-time" };
	static const char *const openings[] = { "go on", "--retry", "--" };
	const char *const choices[] = {
		"--session",        SESSION,
		"--steering-mode",  modes[storming && random() % 2],
		"--follow-up-mode", modes[storming && random() % 2],
	};
	struct list argv = { 0 };
	int ends[2];

	list_add_all(&argv, &agent.command);
	for (size_t i = 0; i < COUNT_OF(choices); i++)
		list_add(&argv, choices[i]);
	if (storming && agent.in_storm.count)
		list_add_all(&argv, &agent.in_storm);
	else
		list_add(&argv, openings[storming ? (size_t)random() % COUNT_OF(openings) : 0]);
	if (platform_pipe(ends) < 0)
		die(EXIT_ERROR, "cannot make a pipe: %s", strerror(errno));
	agent.pid = start(argv.items, discard, ends[1]);
	agent.output = ends[0];
	agent.spoke = agent.struck = false;
	close(ends[1]);
	list_release(&argv);
}

static void end_run(int code)
{
	static const char *const read_back[] = { "pi-ctl", "-s", SESSION, "messages", NULL };
	int status = 0;

	if (access(SESSION, F_OK) == 0)
		waitpid(start(read_back, discard, discard), &status, 0);
	printf("{\"type\":\"run\",\"status\":%d,\"struck\":%d,\"spoke\":%d,\"opens\":%d}\n", code,
	       agent.struck, agent.spoke, !status);
	file_close(&agent.output);
	agent.pid = 0;
	if (code == EXIT_DEFERRED && !agent.controller)
		agent.controller =
			start((const char *[]){ "pi-ctl", "-s", SESSION, "approve", NULL }, discard,
			      discard);
}

static void start_push(struct pusher *pusher)
{
	struct buf text = { 0 };
	FILE *file = tmpfile();
	long large = random() % 2 ? MESSAGE_MAX : 100 + random() % (MESSAGE_MAX - 100);
	bool has_key = (pusher - pushers) % 2;
	struct list argv = { 0 };

	pusher->again = has_key && pusher->sequence && (pusher->killed || random() % 4 == 0);
	if (!pusher->again) {
		pusher->size = random() % 32 ? 20 + random() % 2000 : large;
		pusher->follow_up = random() % 2;
		pusher->sequence++;
	}
	pusher->killed = false;
	buf_printf(&text, "push %td %ld ", pusher - pushers, pusher->sequence);
	char *key = xformat("--id=%s", text.data);
	while (text.len < (size_t)pusher->size)
		buf_add_char(&text,
			     text.len % 64 || text.len + 1 == (size_t)pusher->size ? 'x' : '\n');
	if (!file || file_write_all(fileno(file), buf_span(&text)) < 0)
		die(EXIT_ERROR, "cannot write a message: %s", strerror(errno));
	lseek(fileno(file), 0, SEEK_SET);
	list_add_words(&argv, (const char *[]){ "pi-queue", "push", "-q", "-s", SESSION, NULL });
	if (pusher->follow_up)
		list_add(&argv, "--follow-up");
	if (has_key)
		list_add(&argv, key);
	pusher->pid = start(argv.items, fileno(file), discard);
	list_release(&argv);
	free(key);
	fclose(file);
	buf_release(&text);
}

static void end_push(struct pusher *pusher, int code)
{
	printf("{\"type\":\"push\",\"pusher\":%td,\"sequence\":%ld,\"followUp\":%d,\"size\":%ld,"
	       "\"status\":%d,\"struck\":%d,\"again\":%d}\n",
	       pusher - pushers, pusher->sequence, pusher->follow_up, pusher->size, code,
	       pusher->killed, pusher->again);
	pusher->pid = 0;
	pusher->next_at = clock_monotonic_ms() + random() % PUSH_PAUSE_MAX_MS;
}

static void reap(void)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == agent.pid)
			end_run(spawn_exit_code(status));
		if (pid == agent.controller)
			agent.controller = 0;
		for (size_t i = 0; i < PUSHER_COUNT; i++)
			if (pid == pushers[i].pid)
				end_push(&pushers[i], spawn_exit_code(status));
	}
}

/* Lets a moment pass, and keeps everything going. */
static void tick(void)
{
	static char bytes[64 * 1024];

	if (poll(&(struct pollfd){ .fd = agent.output, .events = POLLIN }, 1, 2) > 0) {
		if (read(agent.output, bytes, sizeof(bytes)) > 0)
			agent.spoke = true;
		else
			file_close(&agent.output);
	}
	reap();
	if (storming && !agent.pid && !agent.controller)
		start_agent();
	for (size_t i = 0; storming && i < PUSHER_COUNT; i++)
		if (!pushers[i].pid && clock_monotonic_ms() >= pushers[i].next_at)
			start_push(&pushers[i]);
}

/* Faults. Each returns false if it finds no victim just now. */

struct fault {
	const char *name;
	bool (*strike)(const struct fault *fault);
	int signal_number;
	const char *victim, *victim_parent;
};

static bool signal_agent(const struct fault *fault)
{
	return agent.pid && kill(agent.pid, fault->signal_number) == 0;
}

/* A watcher and its owner guard each other, so one must be dead, and a watcher also replaced,
 * before the other is struck. */
static void await_death(const struct process *victim)
{
	int64_t deadline = clock_monotonic_ms() + LINGER_MS;
	bool is_watcher = !strcmp(victim->name, "pi-watch");
	struct process now;

	while (inspect(victim->pid, &now) && (is_watcher || now.state != 'Z') &&
	       clock_monotonic_ms() < deadline)
		tick();
}

static bool kill_part(const struct fault *fault)
{
	const struct family *run = descendants(agent.pid, "pi-loop");
	struct process victim = { 0 };
	long seen = 0;

	for (size_t i = 0; i < run->count; i++)
		if (!strcmp(run->members[i].name, fault->victim) &&
		    !strcmp(run->members[i].parent_name, fault->victim_parent) &&
		    random() % ++seen == 0)
			victim = run->members[i];
	if (!seen || kill(victim.pid, SIGKILL) < 0)
		return false;
	agent.struck = true;
	await_death(&victim);
	return true;
}

static bool kill_pusher(const struct fault *fault)
{
	struct pusher *pusher = &pushers[random() % PUSHER_COUNT];

	(void)fault;
	if (!pusher->pid || pusher->killed)
		return false;
	pusher->killed = true;
	return kill(pusher->pid, SIGKILL) == 0;
}

static bool abort_by_command(const struct fault *fault)
{
	(void)fault;
	if (!agent.pid || !agent.spoke || agent.controller)
		return false;
	agent.controller =
		start((const char *[]){ "pi-ctl", "-s", SESSION, "abort", NULL }, discard, discard);
	return true;
}

static bool stop_reading(const struct fault *fault)
{
	(void)fault;
	if (agent.output < 0)
		return false;
	file_close(&agent.output);
	return true;
}

static const struct fault faults[] = {
	{ "kill pi-loop", signal_agent, .signal_number = SIGKILL },
	{ "kill pi-queue", kill_part, 0, "pi-queue", "pi-loop" },
	{ "kill pi-llm", kill_part, 0, "pi-llm", "pi-loop" },
	{ "kill pi-tool", kill_part, 0, "pi-tool", "pi-loop" },
	{ "kill a call's process", kill_part, 0, "pi-tool", "pi-tool" },
	{ "kill a command's child", kill_part, 0, "sleep", "bash" },
	{ "kill the run's watcher", kill_part, 0, "pi-watch", "pi-loop" },
	{ "kill a call's watcher", kill_part, 0, "pi-watch", "pi-tool" },
	{ "kill a hook", kill_part, 0, "sh", "pi-loop" },
	{ "kill a listener", kill_part, 0, "cat", "pi-loop" },
	{ "kill a pusher", .strike = kill_pusher },
	{ "abort by SIGINT", signal_agent, .signal_number = SIGINT },
	{ "abort by SIGTERM", signal_agent, .signal_number = SIGTERM },
	{ "abort by SIGHUP", signal_agent, .signal_number = SIGHUP },
	{ "abort by pi-ctl", .strike = abort_by_command },
	{ "abort by closed output", .strike = stop_reading },
};

static bool try_fault(void)
{
	const struct fault *fault = &faults[(size_t)random() % COUNT_OF(faults)];
	long pause_ms = tunable("PAUSE_MS", PAUSE_MS) + 1;
	int64_t due = clock_monotonic_ms() + random() % pause_ms;

	for (; clock_monotonic_ms() < due + pause_ms; tick()) {
		if (clock_monotonic_ms() < due || !fault->strike(fault))
			continue;
		agent.struck |= fault->strike != kill_pusher && fault->strike != kill_part;
		printf("{\"type\":\"fault\",\"name\":\"%s\"}\n", fault->name);
		return true;
	}
	return false;
}

/* The calm */

static bool is_busy(void)
{
	bool busy = agent.pid || agent.controller;

	for (size_t i = 0; i < PUSHER_COUNT; i++)
		busy |= pushers[i].pid != 0;
	return busy;
}

static void await_quiet(void)
{
	for (int64_t deadline = clock_monotonic_ms() + HANG_MS; is_busy(); tick()) {
		if (clock_monotonic_ms() >= deadline) {
			puts("{\"type\":\"hang\"}");
			return;
		}
	}
}

static void sweep(void)
{
	int64_t deadline = clock_monotonic_ms() + tunable("LINGER_MS", LINGER_MS);

	while (waitpid(-1, NULL, WNOHANG) >= 0 && clock_monotonic_ms() < deadline)
		poll(NULL, 0, 2);
	const struct family *left = descendants(getpid(), "");
	for (size_t i = 0; i < left->count; i++) {
		printf("{\"type\":\"left\",\"name\":\"%s\"}\n", left->members[i].name);
		kill(left->members[i].pid, SIGKILL);
	}
}

int main(int argc, char **argv)
{
	program_start("fault-injector", argv[0]);
	if (argc < 4)
		die(EXIT_USAGE,
		    "usage: fault-injector SEED FAULTS pi-loop [OPTION...] [+ OPTION...]");
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || access("/proc/thread-self/children", R_OK) < 0)
		die(EXIT_ERROR, "cannot follow descendants: %s", strerror(errno));
	srandom((unsigned)strtoul(argv[1], NULL, 10));
	agent.command = (struct list){ (const char **)argv + 3, (size_t)argc - 3 };
	for (int i = 3; i < argc; i++) {
		if (strcmp(argv[i], "+") != 0)
			continue;
		agent.command.count = (size_t)i - 3;
		agent.in_storm =
			(struct list){ (const char **)argv + i + 1, (size_t)(argc - i - 1) };
	}
	discard = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (long left = strtol(argv[2], NULL, 10); left > 0;)
		left -= try_fault();
	storming = false;
	close(creat("calm", 0600));
	agent.struck = signal_agent(&(struct fault){ .signal_number = SIGTERM });
	await_quiet();
	if (!is_busy()) {
		start_agent();
		await_quiet();
	}
	sweep();
	return fflush(stdout) ? EXIT_ERROR : EXIT_OK;
}
