/* pi-checkpoint: snapshots of the working directory around a run, and the way back to them. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/options.h"
#include "base/output.h"
#include "base/utf8.h"
#include "restore.h"
#include "runs.h"
#include "session/path.h"
#include "session/presence.h"
#include "snapshot.h"
#include "json/scan.h"

enum { READY_FD = 3 };

/* The input ends when the run does, even if it is killed, or a whole service is told to stop. */
static void hold(struct runs *runs)
{
	char ignored[256];

	runs_begin(runs);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	file_write_all(READY_FD, span_of("{}\n"));
	while (read(STDIN_FILENO, ignored, sizeof(ignored)) > 0)
		continue;
	runs_end(runs);
}

static const char *tree_of(const json_t *run, const char *moment)
{
	return snapshot_id(json_object_get(run, moment), "tree");
}

static void print_patch(const json_t *run)
{
	struct store store;
	struct buf patch = { 0 }, shown = { 0 };

	store_open(&store, json_get_string(run, "store", ""));
	char *relative = xformat("--relative=%s", store.prefix);
	git(WORDS("diff-tree", "--patch", "--binary", "--find-renames", relative,
		  tree_of(run, "before"), tree_of(run, "after")),
	    NO_SPAN, &patch);
	store_close(&store);
	if (isatty(STDOUT_FILENO))
		utf8_add_escaped(&shown, buf_span(&patch));
	if (output_write(STDOUT_FILENO, buf_span(shown.len ? &shown : &patch)) < 0)
		output_failed(errno);
	free(relative);
	buf_release(&shown);
	buf_release(&patch);
}

/* The entry that was the leaf before the last undo; exits if a message has come since. A redo goes
 * on from that entry, so a second redo finds the undo before. */
static size_t undone_leaf(const struct session *session)
{
	for (size_t at = session->entry_count - 1;
	     at != NO_ENTRY && session->entries[at].role == ROLE_NONE;
	     at = session->entries[at].parent) {
		json_t *entry = session_parse_line(session, &session->entries[at]);
		bool is_undo = json_member_is(entry, "customType", "pi-toolkit.undo");

		json_decref(entry);
		if (is_undo)
			return at - 1;
	}
	die(EXIT_ERROR, "there is nothing to redo");
}

/* The files go first: if the transcript then can't follow, the command can be given again. */
static void move(struct session *session, const json_t *chosen, size_t leaf, bool backwards)
{
	const char *name = json_get_string(json_array_get(chosen, 0), "store", "");
	struct buf names = { 0 }, error = { 0 };
	struct store store;
	bool late = false;

	for (size_t i = 0; i < json_array_size(chosen); i++) {
		if (!json_member_is(json_array_get(chosen, i), "store", name))
			die(EXIT_ERROR, "the last prompt was run in more than one directory");
		late |= json_get_flag(json_array_get(chosen, i), "late");
	}
	store_open(&store, name);
	restore(&store, chosen, backwards, &names);
	store_close(&store);
	if (!session_branch(session, leaf, backwards ? "undo" : "redo", NULL, &error) ||
	    !session_sync(session, &error))
		die(EXIT_ERROR, "the files are restored, but not the transcript: %s", error.data);
	/* What the user edited during the run can't be told from the run's own changes. */
	if (backwards && names.len)
		complain("took back every change %s to %s; 'pi-ctl redo' brings all of it back",
			 late ? "during or since that run, whose end was not seen,"
			      : "during that run",
			 names.data);
	buf_release(&names);
}

static void act(const struct runs *runs, const char *command)
{
	bool is_diff = !strcmp(command, "diff"), is_redo = !strcmp(command, "redo");
	struct session session;
	struct buf error = { 0 };
	size_t before;

	if (is_diff ? !session_load(&session, runs->session_path, SESSION_WHOLE, &error)
		    : session_load_to_write(&session, runs->session_path, SESSION_WHOLE, &error) !=
			      EXIT_OK)
		die(EXIT_ERROR, "%s", error.data);
	size_t leaf = is_redo ? undone_leaf(&session) : session.entry_count - 1;
	json_t *chosen = runs_of_last_prompt(runs, &session, leaf, &before);
	for (size_t i = 0; is_diff && i < json_array_size(chosen); i++)
		print_patch(json_array_get(chosen, i));
	if (!is_diff)
		move(&session, chosen, is_redo ? leaf : before, !is_redo);
	json_decref(chosen);
	session_close(&session);
}

int main(int argc, char **argv)
{
	static const struct option option_table[] = {
		{ "session", 's', OPTION_TEXT, 0, "NAME|FILE",
		  "the session (default: the running agent's)" },
		{ 0 },
	};
	static struct runs runs;
	static struct list operands;
	const char *session_flag = NULL;
	const struct command_line line = {
		.usage = "[-s SESSION] diff|undo|redo|hold",
		.summary = "Show or take back what the last prompt did to the working directory.",
		.sets = (const struct option_set[]){ { .options = option_table,
						       .values = (void *)&session_flag },
						     { 0 } },
	};
	struct buf error = { 0 };
	struct session_dir dir;

	program_start("pi-checkpoint", argv[0]);
	operands = options_parse(&line, argc, argv);
	if (operands.count != 1 || !is_one_of(operands.items[0], "diff|undo|redo|hold"))
		die(EXIT_USAGE, "give diff, undo, redo or hold; see 'pi-checkpoint --help'");
	char *path = session_path_find(session_flag, true, &error);
	if (!path)
		die(EXIT_USAGE, "%s", error.data);
	if (access(path, F_OK) < 0)
		die(EXIT_USAGE, "there is no session %s; 'pi-ctl list' shows those there are",
		    path);
	if (!session_dir_open(&dir, path, true, &error))
		die(EXIT_ERROR, "%s", error.data);

	bool holds = !strcmp(operands.items[0], "hold");
	int status = holds ? EXIT_OK : presence_while_idle(&dir, &error);
	if (status)
		die(status, "%s", error.data);
	runs_open(&runs, path, &dir);
	if (!strcmp(operands.items[0], "diff"))
		presence_unlock(&dir); /* its reader may take all day */
	if (holds)
		hold(&runs);
	else
		act(&runs, operands.items[0]);
	return EXIT_OK;
}
