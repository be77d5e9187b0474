/* pi-sandbox: runs a command that sees the user's machine without its secrets or network, and can
 * write only the project. This process stays outside, to pass signals in and to clear up. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/options.h"
#include "base/output.h"
#include "base/path.h"
#include "bubblewrap.h"
#include "keeper.h"
#include "landlock.h"
#include "metadata.h"
#include "policy.h"
#include "proc/reactor.h"
#include "proxy.h"
#include "record.h"
#include "session/private.h"

struct options {
	struct policy policy;
	bool check, compare, settle;
};

#define AT(field) offsetof(struct options, field)

static const struct option option_table[] = {
	{ "allow", 0, OPTION_LIST, AT(policy.allowed), "WHAT",
	  "allow net[:HOST], read:PATH, write:PATH, env:NAME or landlock" },
	{ "hide", 0, OPTION_LIST, AT(policy.hidden), "PATH",
	  "keep this from being read or changed (repeatable)" },
	{ "protect", 0, OPTION_LIST, AT(policy.protected), "PATH",
	  "keep this from being changed (repeatable)" },
	{ "protect-command", 0, OPTION_LIST, AT(policy.protected_commands), "COMMAND",
	  "protect the files that a shell command names" },
	{ "skills", 0, OPTION_FLAG, AT(policy.skills), NULL, "make the user's skills readable" },
	{ "check", 0, OPTION_FLAG, AT(check), NULL,
	  "try the sandbox with a read-only project, and print its kind" },
	{ "compare", 0, OPTION_FLAG, AT(compare), NULL,
	  "only check the protected files of running sandboxes" },
	{ "settle", 0, OPTION_FLAG, AT(settle), NULL, "only set aside new git hooks and the like" },
	{ 0 },
};

static struct sandbox box;
static int command_status; /* -1 if the keeper went without giving it */

static void pass_signal(int signal_number, void *keeper)
{
	keeper_send(((struct watch *)keeper)->fd, signal_number, -1);
	/* A shell waits for us to stop, too, before it takes the terminal back. */
	for (int fd = STDIN_FILENO; signal_number == SIGTSTP && fd <= STDERR_FILENO; fd++) {
		if (tcgetpgrp(fd) == getpgrp()) {
			raise(SIGSTOP);
			break;
		}
	}
}

static void take_message(struct watch *keeper, short revents)
{
	int listener;

	(void)revents;
	command_status = keeper_receive(keeper->fd, &listener);
	/* Only bubblewrap has a proxy, and only Landlock a filter. */
	if (listener >= 0)
		(box.hosts.count ? proxy_start : metadata_serve)(&box, listener);
	keeper->paused = listener < 0;
}

/* Returns the command's exit status. */
static int run_command(int keeper_fd)
{
	static const int passed[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT };
	static struct watch keeper = { .events = POLLIN, .ready = take_message };
	struct sigaction inherited;

	keeper.fd = keeper_fd;
	for (size_t i = 0; i < COUNT_OF(passed); i++)
		if (sigaction(passed[i], NULL, &inherited) == 0 &&
		    (passed[i] != SIGHUP || inherited.sa_handler != SIG_IGN))
			reactor_catch(passed[i], pass_signal, &keeper);
	keeper_send(keeper_fd, 0, STDERR_FILENO);
	reactor_add(&keeper);
	while (!keeper.paused)
		reactor_wait(NEVER);
	if (command_status >= 0)
		return command_status;
	keeper_kill_descendants(); /* the keeper was killed before it could */
	return EXIT_SIGNAL_BASE + SIGKILL;
}

/* A sandbox that has no record must remove its own private folder. */
static void forget_sandbox(void)
{
	if (!box.session)
		file_remove_tree(box.private_folder);
}

static int run(struct options *options)
{
	struct list *command = &options->policy.command;
	struct buf error = { 0 };

	box.is_trial = options->check;
	if (!command->count)
		list_add(command, "/bin/true");
	box.path =
		getenv(SANDBOX_PATH_VARIABLE) ? getenv(SANDBOX_PATH_VARIABLE) : path_search_list();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	record_settle(SETTLE_DEAD, NULL);
	policy_apply(&options->policy, &box);

	int keeper = bubblewrap_start(&box, command, &error);
	bool is_landlock = keeper < 0;
	if (is_landlock && (!box.may_use_landlock || box.hosts.count)) {
		forget_sandbox();
		die(EXIT_USAGE, "%s; %s", error.data,
		    box.may_use_landlock
			    ? "net:HOST needs bubblewrap, so allow net, or no network"
			    : "in a container, --sandbox-allow landlock permits a weaker "
			      "sandbox (see pi-sandbox(1))");
	}
	if (!box.is_trial)
		record_open(&box, is_landlock);
	if (is_landlock)
		keeper = landlock_start(&box, command);

	int status = run_command(keeper);
	bubblewrap_tidy(&box);
	if (box.is_trial) {
		forget_sandbox();
		if (!status)
			output_write(STDOUT_FILENO,
				     span_of(is_landlock ? "landlock\n" : "bubblewrap\n"));
		return status ? EXIT_USAGE : EXIT_OK;
	}
	/* With the run gone, nobody would read what was set aside. The next run does it, and says
	 * so. */
	struct pollfd messages = { .fd = STDERR_FILENO };
	if (box.session && poll(&messages, 1, 0) > 0)
		return status;
	return !record_close() && !status ? EXIT_ERROR : status;
}

int main(int argc, char **argv)
{
	static struct options options;
	const struct option_set sets[] = { { .options = option_table, .values = &options }, { 0 } };
	const struct command_line line = {
		.usage = "[options] COMMAND [ARGUMENT...]\n[options] --check [COMMAND "
			 "[ARGUMENT...]]\n--compare | --settle",
		.summary = "Run a command that can change only the project, and has no network or "
			   "keys.",
		.sets = sets,
	};
	const char *session = getenv("PI_SESSION_FILE");

	program_start("pi-sandbox", argv[0]);
	if (argc > 2 && is_one_of(argv[1], KEEPER_ALONE "|" KEEPER_WITH_PROXY))
		keeper_run((const char *const *)argv + 2, !strcmp(argv[1], KEEPER_WITH_PROXY),
			   NULL);
	options.policy.command = options_parse_before_command(&line, argc, argv);
	box.session = session && *session ? session : NULL;
	if (!dirs_state(""))
		die(EXIT_USAGE, "the sandbox needs a state folder; set HOME or XDG_STATE_HOME");
	if ((options.compare || options.settle) == (options.policy.command.count || options.check))
		die(EXIT_USAGE, "give a command, or one of --check, --compare and --settle; see "
				"'pi-sandbox --help'");
	/* Not exit(), whose leak check in a sanitized build would count the sandbox's strings. */
	if (options.compare || options.settle)
		_exit(record_settle(options.settle ? SETTLE_ALL : SETTLE_COMPARE, box.session)
			      ? EXIT_OK
			      : EXIT_ERROR);
	_exit(run(&options));
}
