/* pi-checkpoint: what a run's tools changed in the working directory, and the way back.
 * Each process does one short job, even when a run is recorded, so memory is left for the exit to
 * free. */
#include <unistd.h>

#include "base/options.h"
#include "record.h"
#include "saved.h"
#include "session/path.h"
#include "session/presence.h"
#include "undo.h"

struct invocation {
	const char *session, *command, *id;
	struct undo undo;
};

#define AT(field) offsetof(struct invocation, field)

static const struct option option_table[] = {
	{ "session", 's', OPTION_TEXT, AT(session), "NAME|FILE",
	  "the session (default: the running agent's)" },
	{ "all", 0, OPTION_FLAG, AT(undo.all), NULL, "diff: the changes of the whole session" },
	{ "force", 0, OPTION_FLAG, AT(undo.force), NULL,
	  "undo, redo: also replace what was edited since" },
	{ 0 },
};

static void parse_command_line(struct invocation *args, int argc, char **argv)
{
	const struct command_line line = {
		.usage = "[-s SESSION] diff [--all]\n"
			 "[-s SESSION] undo|redo [--force]\n"
			 "[-s SESSION] saved [ID]\n"
			 "[-s SESSION] record",
		.summary = "Show or take back what the last prompt did to the working directory.",
		.sets = (const struct option_set[]){ { .options = option_table, .values = args },
						     { 0 } },
	};
	struct list operands = options_parse(&line, argc, argv);

	args->command = operands.count ? operands.items[0] : "";
	args->id = operands.count > 1 ? operands.items[1] : NULL;
	if (!is_one_of(args->command, "diff|undo|redo|saved|record") ||
	    operands.count > (strcmp(args->command, "saved") ? 1U : 2U))
		die(EXIT_USAGE,
		    "give diff, undo, redo, saved or record; see 'pi-checkpoint --help'");
	if (args->undo.all && strcmp(args->command, "diff") != 0)
		die(EXIT_USAGE, "--all goes with diff");
	if (args->undo.force && !is_one_of(args->command, "undo|redo"))
		die(EXIT_USAGE, "--force goes with undo or redo");
}

static int act(struct invocation *args, const struct session_dir *dir)
{
	struct undo *undo = &args->undo;
	bool only_reads = is_one_of(args->command, "diff|saved");
	struct buf error = { 0 };
	int status = presence_while_idle(dir, &error);

	if (status)
		die(status, "%s", error.data);
	runs_lock(&undo->runs, dir);
	runs_read(&undo->runs);
	record_close_late(&undo->runs);
	if (only_reads) {
		/* The reader of our output may take all day. */
		presence_unlock(dir);
		close(undo->runs.lock_fd);
	}
	if (!strcmp(args->command, "saved"))
		return saved_show(&undo->runs, args->id);
	if (only_reads ? !session_load(&undo->session, dir->session_path, SESSION_WHOLE, &error)
		       : session_load_to_write(&undo->session, dir->session_path, SESSION_WHOLE,
					       &error) != EXIT_OK)
		die(EXIT_ERROR, "%s", error.data);
	runs_upgrade(&undo->runs, &undo->session);
	if (only_reads)
		return undo_show_diff(undo);
	return strcmp(args->command, "undo") ? undo_go_forward(undo) : undo_go_back(undo);
}

int main(int argc, char **argv)
{
	struct invocation args = { 0 };
	struct session_dir dir;
	char *path;
	struct buf error = { 0 };

	program_start("pi-checkpoint", argv[0]);
	parse_command_line(&args, argc, argv);
	if (!(path = session_path_find(args.session, true, &error)))
		die(EXIT_USAGE, "%s", error.data);
	if (access(path, F_OK) < 0)
		die(EXIT_USAGE, "there is no session %s; 'pi-ctl list' shows those there are",
		    path);
	if (!session_dir_open(&dir, path, true, &error))
		die(EXIT_ERROR, "%s", error.data);
	/* Not exit(), which in a sanitized build would report all that was not freed. */
	_exit(strcmp(args.command, "record") ? act(&args, &dir) : record_run(&dir));
}
