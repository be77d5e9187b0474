/* pi-ctl: read and change an agent from outside, whether it runs or not. */
#include <unistd.h>

#include "ctl.h"
#include "session/path.h"

#define AT(field) offsetof(struct ctl, field)

static const struct option option_table[] = {
	{ "session", 's', OPTION_TEXT, AT(session_flag), "NAME|FILE",
	  "the session (default: the running agent's)" },
	{ "replace", 0, OPTION_FLAG, AT(replace), NULL,
	  "messages: make standard input the transcript" },
	{ "entries", 0, OPTION_FLAG, AT(entries), NULL, "messages: print {id, message}" },
	{ "json", 0, OPTION_FLAG, AT(json), NULL, "list, tree, pending: print JSON" },
	{ "here", 0, OPTION_FLAG, AT(here), NULL, "list: this directory's, pi's too, with titles" },
	{ "outcome", 0, OPTION_TEXT, AT(outcome), "LIST",
	  "list: only these outcomes, as in error,waiting" },
	{ "all", 0, OPTION_FLAG, AT(all), NULL,
	  "stats: of all sessions; diff: of the whole session" },
	{ "force", 0, OPTION_FLAG, AT(force), NULL,
	  "undo, redo: also replace what was edited since" },
	{ "pool", 0, OPTION_TEXT, AT(pool), "NAME|FILE", "stats: what a pool's agents have spent" },
	{ "by", 0, OPTION_CHOICE, AT(by), "day|model",
	  "stats --all: a total for each day or model" },
	{ "older-than", 0, OPTION_DURATION, AT(older_than), "DURATION",
	  "prune: unchanged for this long, as in 30d" },
	{ "dry-run", 0, OPTION_FLAG, AT(dry_run), NULL, "prune: only show what would be removed" },
	{ "at", 0, OPTION_TEXT, AT(at), "ID", "fork, branch: end with this entry" },
	{ "before", 0, OPTION_TEXT, AT(before), "ID", "fork, branch: end just before this entry" },
	{ "reason", 0, OPTION_TEXT, AT(reason), "TEXT", "deny: what to tell the model" },
	{ "run", 0, OPTION_FLAG, AT(run), NULL, "approve, deny: then go on with the run" },
	{ "empty", 0, OPTION_FLAG, AT(empty), NULL, "fork: copy only the settings" },
	{ 0 },
};

enum need { NO_SESSION, EXISTING, WRITABLE, CREATED };

static const struct command {
	const char *name;
	int (*run)(struct ctl *ctl);
	enum need need;
	size_t min_words, max_words;
	const char *words;
} commands[] = {
	{ "state", ctl_state, EXISTING, 0, 0, "" },
	{ "messages", ctl_messages, EXISTING, 0, 0, "" },
	{ "entries", ctl_entries, EXISTING, 0, 0, "" },
	{ "append", ctl_change, CREATED, 0, SIZE_MAX, " [JSON...]" },
	{ "watch", ctl_watch, EXISTING, 0, 0, "" },
	{ "abort", ctl_abort, EXISTING, 0, 0, "" },
	{ "wait", ctl_wait, EXISTING, 0, 0, "" },
	{ "pending", ctl_pending, EXISTING, 0, 0, "" },
	{ "approve", ctl_decide, WRITABLE, 0, SIZE_MAX, " [--run] [ID...]" },
	{ "deny", ctl_decide, WRITABLE, 0, SIZE_MAX, " [--run] [--reason TEXT] [ID...]" },
	{ "jobs", ctl_jobs, EXISTING, 0, 0, "" },
	{ "cancel", ctl_cancel, EXISTING, 0, SIZE_MAX, " [ID...]" },
	{ "reset", ctl_reset, WRITABLE, 0, 0, "" },
	{ "set", ctl_set, CREATED, 2, 2, " KEY VALUE" },
	{ "unset", ctl_set, WRITABLE, 1, 1, " KEY" },
	{ "list", ctl_list, NO_SESSION, 0, 0, "" },
	{ "prune", ctl_prune, NO_SESSION, 0, 0, " --older-than DURATION [--dry-run]" },
	{ "fork", ctl_fork, EXISTING, 0, 1, " [NEW]" },
	{ "tree", ctl_tree, EXISTING, 0, 0, "" },
	{ "branch", ctl_branch, WRITABLE, 0, 0, " --at ID|--before ID" },
	{ "stats", ctl_stats, EXISTING, 0, 0, "" },
	{ "diff", ctl_checkpoint, EXISTING, 0, 0, "" },
	{ "undo", ctl_checkpoint, EXISTING, 0, 0, "" },
	{ "redo", ctl_checkpoint, EXISTING, 0, 0, "" },
};

/* Ignoring such an option would do something other than what was asked. */
static void only_with(const struct ctl *ctl, bool is_given, const char *option, const char *names)
{
	if (is_given && !is_one_of(ctl->command, names))
		die(EXIT_USAGE, "%s goes with %s", option, names);
}

static void check_options(const struct ctl *ctl)
{
	only_with(ctl, ctl->replace, "--replace", "messages");
	only_with(ctl, ctl->all, "--all", "stats|diff");
	only_with(ctl, ctl->force, "--force", "undo|redo");
	only_with(ctl, ctl->pool, "--pool", "stats");
	only_with(ctl, ctl->outcome, "--outcome", "list");
	only_with(ctl, ctl->older_than, "--older-than", "prune");
	only_with(ctl, ctl->dry_run, "--dry-run", "prune");
	if (ctl->by && !(ctl->all && !strcmp(ctl->command, "stats")))
		die(EXIT_USAGE, "--by goes with stats --all");
	if (ctl->pool && ctl->all)
		die(EXIT_USAGE, "give only one of --pool and --all");
}

static struct command choose_command(const struct ctl *ctl)
{
	const char *name = ctl->command;
	const struct command *command = commands;

	if (!*name)
		die(EXIT_USAGE, "name a command; see 'pi-ctl --help'");
	while (strcmp(command->name, name) != 0)
		if (++command == commands + COUNT_OF(commands))
			die(EXIT_USAGE, "there is no command '%s'; see 'pi-ctl --help'", name);
	if (ctl->words.count < command->min_words || ctl->words.count > command->max_words)
		die(EXIT_USAGE, "usage: pi-ctl [-s SESSION] %s%s", name, command->words);
	check_options(ctl);
	bool is_total = command->run == ctl_stats && (ctl->all || ctl->pool);
	if (ctl->session_flag && (is_total || command->run == ctl_prune))
		die(EXIT_USAGE,
		    "stats --all, stats --pool and prune cover many sessions, and take no -s");
	if (is_total)
		return (struct command){ .run = ctl->all ? ctl_stats_all : ctl_stats_pool };
	return ctl->replace ? (struct command){ .run = ctl_change, .need = CREATED } : *command;
}

static void find_session(struct ctl *ctl, enum need need)
{
	bool follows_run = is_one_of(ctl->command, "pending|approve|deny|diff|undo|redo");

	if (!(ctl->path = session_path_find(ctl->session_flag, follows_run, &ctl->error)))
		die(EXIT_USAGE, "%s", ctl->error.data);
	bool stored = access(ctl->path, F_OK) == 0;
	if (!session_dir_open(&ctl->dir, ctl->path, need == CREATED || (need == WRITABLE && stored),
			      &ctl->error))
		die(EXIT_ERROR, "%s", ctl->error.data);
	if (!stored && ctl->dir.fd < 0)
		die(EXIT_USAGE, "there is no session %s; 'pi-ctl list' shows your sessions",
		    ctl->path);
}

int main(int argc, char **argv)
{
	static struct ctl ctl = { .dir = { .fd = -1, .lock_fd = -1 } };
	const struct command_line line = {
		.usage = "[-s SESSION] state|watch|wait|abort|reset|stats|entries|jobs\n"
			 "[-s SESSION] messages [--entries|--replace]\n"
			 "[-s SESSION] append [JSON...]\n"
			 "[-s SESSION] pending [--json]\n"
			 "[-s SESSION] approve|deny|cancel [ID...]\n"
			 "[-s SESSION] set KEY VALUE\n"
			 "[-s SESSION] unset KEY\n"
			 "[-s SESSION] fork [--at ID|--before ID|--empty] [NEW]\n"
			 "[-s SESSION] tree [--json]\n"
			 "[-s SESSION] branch --at ID|--before ID\n"
			 "[-s SESSION] diff [--all]\n"
			 "[-s SESSION] undo|redo [--force]\n"
			 "list [--here] [--outcome LIST] [--json]\n"
			 "stats --all [--by day|model]\n"
			 "stats --pool NAME|FILE\n"
			 "prune --older-than DURATION [--dry-run]",
		.summary = "Read and change an agent from outside, whether it runs or not.\n"
			   "KEY is model, thinking, tools, system-prompt, steering-mode, "
			   "follow-up-mode,\n"
			   "auto-compact, auto-retry or name.",
		.sets = (const struct option_set[]){ { .options = option_table, .values = &ctl },
						     { 0 } },
	};

	program_start("pi-ctl", argv[0]);
	struct list operands = options_parse(&line, argc, argv);
	if (operands.count)
		ctl.words = (struct list){ operands.items + 1, operands.count - 1 };
	ctl.command = operands.count ? operands.items[0] : "";
	struct command command = choose_command(&ctl);
	if (command.need != NO_SESSION)
		find_session(&ctl, command.need);

	int status = command.run(&ctl);
	session_close(&ctl.session);
	session_dir_close(&ctl.dir);
	list_release(&operands);
	return status;
}
