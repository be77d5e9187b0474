/* pi-sandbox: runs a command under bubblewrap, with the working directory and little else. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "base/options.h"
#include "base/platform.h"
#include "policy.h"
#include "proc/toolkit_command.h"

extern char **environ;

struct options {
	struct list allowed, protected;
	bool check;
};

static const struct option option_table[] = {
	{ "allow", 0, OPTION_LIST, offsetof(struct options, allowed), "WHAT",
	  "net, read:PATH, write:PATH or env:NAME (repeatable)" },
	{ "protect", 0, OPTION_LIST, offsetof(struct options, protected), "PATH",
	  "keep this from being changed (repeatable)" },
	{ "check", 0, OPTION_FLAG, offsetof(struct options, check), NULL,
	  "only see that the sandbox can be made" },
	{ 0 },
};

static void add_bwrap(struct list *argv, struct policy *policy)
{
	char *bwrap = policy_find_program(policy, "bwrap");

	if (!bwrap)
		die(EXIT_USAGE, "the sandbox needs bwrap; install the package bubblewrap");
	list_add_words(argv, WORDS(bwrap, "--unshare-all", "--cap-drop", "ALL", "--new-session",
				   "--die-with-parent", "--chdir", policy->directory));
	if (policy->network)
		list_add(argv, "--share-net");
	view_add_options(&policy->view, argv);
	list_add(argv, "--");
}

/* By its status alone, bwrap's failure could not be told from the command's. */
static void try_out(const struct list *bwrap)
{
	struct list argv = { 0 };
	struct buf error = { 0 };

	list_add_all(&argv, bwrap);
	list_add(&argv, "/bin/true");
	if (toolkit_command_run(&argv, NULL, NO_SPAN, NULL, &error) != 0)
		die(EXIT_USAGE, "bubblewrap can't make the sandbox here (see pi-sandbox(1)): %s",
		    buf_text(&error));
	list_release(&argv);
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct policy policy;
	static struct list bwrap, command;
	const struct option_set sets[] = { { .options = option_table, .values = &options }, { 0 } };
	const struct command_line line = {
		.usage = "[options] COMMAND [ARGUMENT...]",
		.summary = "Run a command that can change only the working directory, and has no "
			   "network,\nhome directory or keys.",
		.sets = sets,
	};

	program_start("pi-sandbox", argv[0]);
	command = options_parse_before_command(&line, argc, argv);
	if (!command.count && !options.check)
		die(EXIT_USAGE, "give a command; see 'pi-sandbox --help'");
	policy_make(&policy, &options.allowed, &options.protected,
		    command.count ? command.items[0] : "true");
	add_bwrap(&bwrap, &policy);
	/* Not by --clearenv: bwrap's own process, with all that it inherited, shows inside. */
	environ = (char **)policy.environment.items;
	try_out(&bwrap);
	if (options.check)
		return EXIT_OK;
	list_add_all(&bwrap, &command);
	platform_close_from(STDERR_FILENO + 1);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	execv(bwrap.items[0], (char *const *)bwrap.items);
	die(EXIT_USAGE, "cannot start %s: %s", bwrap.items[0], strerror(errno));
}
