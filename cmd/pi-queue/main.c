/* pi-queue: the steering and follow-up mailbox of a session. */
#include <stdlib.h>
#include <unistd.h>

#include "base/output.h"
#include "commands.h"
#include "pipes.h"
#include "session/path.h"

#define AT(field) offsetof(struct invocation, field)

static const struct option option_table[] = {
	{ "session", 's', OPTION_TEXT, AT(session), "NAME|FILE",
	  "the session (default: the running agent's)" },
	{ "follow-up", 'f', OPTION_FLAG, AT(follow_up), NULL,
	  "the follow-up queue, taken when the agent would stop" },
	{ "json", 0, OPTION_FLAG, AT(json), NULL,
	  "push: the text is a message in JSON; list: print JSON" },
	{ "wait", 'w', OPTION_FLAG, AT(wait), NULL, "push: wait for its answer, and print that" },
	{ "id", 0, OPTION_TEXT, AT(key), "KEY",
	  "push: queue nothing if this key was pushed before" },
	{ "from", 0, OPTION_TEXT, AT(from), "NAME", "push: who the message is from" },
	{ "attach", 0, OPTION_LIST, AT(attached), "FILE",
	  "push: send a text file or an image along (repeatable)" },
	{ "newest", 0, OPTION_FLAG, AT(newest), NULL, "list, clear: only the newest message" },
	{ "quiet", 'q', OPTION_FLAG, AT(quiet), NULL, "print no notices" },
	{ "notify", 0, OPTION_FLAG, AT(notify), NULL, "serve: print queue_update on each change" },
	{ 0 },
};

static int print_path(struct invocation *args)
{
	struct buf line = { 0 };

	pipes_create(&args->dir);
	buf_printf(&line, "%s/%s", args->dir.path, chosen_queue(args));
	output_line(&line);
	return EXIT_OK;
}

static const struct command {
	const char *name;
	int (*run)(struct invocation *args);
	bool creates;
} commands[] = {
	{ "push", push, true },
	{ "list", list_messages, false },
	{ "clear", clear_messages, false },
	{ "path", print_path, true },
	{ "wait", serve_until_message, true },
	{ "serve", serve_requests, true },
};

static const struct command *choose_command(const struct list *operands)
{
	const char *name = operands->count        ? operands->items[0]
			   : isatty(STDIN_FILENO) ? ""
						  : "serve";

	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(commands[i].name, name) != 0)
			continue;
		if (operands->count > 1 && commands[i].run != push &&
		    commands[i].run != clear_messages)
			die(EXIT_USAGE, "%s takes no arguments; name a session with -s", name);
		return &commands[i];
	}
	die(EXIT_USAGE,
	    "expected push, list, clear, path, wait or serve, not '%s'; see 'pi-queue --help'",
	    name);
}

int main(int argc, char **argv)
{
	struct invocation args = { 0 };
	const struct command_line line = {
		.usage = "push [options] [TEXT...]\nclear [options] [ID...]\nlist|path|wait|serve "
			 "[options]",
		.summary = "Steer a running agent, or queue a message for its next run.",
		.sets = (const struct option_set[]){ { .options = option_table, .values = &args },
						     { 0 } },
	};
	struct buf error = { 0 };

	program_start("pi-queue", argv[0]);
	struct list operands = options_parse(&line, argc, argv);
	const struct command *command = choose_command(&operands);
	if (operands.count)
		args.words = (struct list){ operands.items + 1, operands.count - 1 };

	args.path = session_path_find(args.session, false, &error);
	if (!args.path)
		die(EXIT_USAGE, "%s", error.data);
	if (command->run == push)
		push_prepare(&args);
	else if (args.wait || args.key || args.from)
		die(EXIT_USAGE, "--wait, --id and --from go with push");
	/* A temporary session that has gone must stay gone, or the message would be lost in it. */
	bool may_create = command->creates && !session_path_is_temporary(args.path);
	if (!session_dir_open(&args.dir, args.path, may_create, &error))
		die(EXIT_ERROR, "%s", error.data);
	if (command->creates && args.dir.fd < 0)
		die(EXIT_ERROR, "the agent has ended, and its temporary session with it");

	int status = command->run(&args);
	session_dir_close(&args.dir);
	free(args.path);
	buf_release(&args.near_names);
	list_release(&args.attached);
	list_release(&operands);
	return status;
}
