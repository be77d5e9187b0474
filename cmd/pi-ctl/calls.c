/* The commands about single tool calls: those that wait for approval, and those that run. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/approval.h"
#include "base/output.h"
#include "base/path.h"
#include "base/utf8.h"
#include "ctl.h"
#include "proc/record.h"
#include "proc/toolkit_command.h"
#include "session/open_calls.h"
#include "session/path.h"

static void print_readably(const json_t *call, const char *directory)
{
	const json_t *arguments = json_object_get(call, "args");
	const char *given = json_get_string(arguments, "path", NULL);
	char *path = given ? path_from_model(given) : NULL;
	/* A write is shown as a diff, against the file that the run would change. */
	char *there = path && *path != '/' ? xformat("%s/%s", directory, path) : NULL;
	struct buf text = { 0 };

	utf8_add_printable(&text, json_span(json_object_get(call, "toolCallId")));
	buf_add_text(&text, "  ");
	approval_add_preview(&text, json_get_string(call, "toolName", ""), arguments,
			     there ? there : path);
	if (json_span(json_object_get(call, "reason")).len) {
		buf_add_char(&text, '(');
		utf8_add_printable(&text, json_span(json_object_get(call, "reason")));
		buf_add_text(&text, ")\n");
	}
	output_line(&text);
	free(there);
	free(path);
}

int ctl_pending(struct ctl *ctl)
{
	json_t *run = session_dir_last_run(&ctl->dir);
	struct open_calls open;

	link_load(ctl, SESSION_RECENT);
	open_calls_read(&open, &ctl->session, &ctl->dir);
	for (size_t i = 0; i < json_array_size(open.pending); i++) {
		if (isatty(STDOUT_FILENO) && !ctl->json)
			print_readably(json_array_get(open.pending, i),
				       json_get_string(run, "directory", "."));
		else
			record_print_new(json_incref(json_array_get(open.pending, i)));
	}
	open_calls_release(&open);
	json_decref(run);
	return EXIT_OK;
}

static bool has_waiting_calls(struct ctl *ctl)
{
	struct open_calls open;

	link_load(ctl, SESSION_RECENT);
	open_calls_read(&open, &ctl->session, &ctl->dir);
	bool has_some = json_array_size(open.pending) > 0;
	open_calls_release(&open);
	session_close(&ctl->session);
	return has_some;
}

/* Waits for a run only if it has just deferred calls, and so is about to end. */
static void enter_idle(struct ctl *ctl)
{
	while (link_lock(ctl)) {
		if (!has_waiting_calls(ctl) || link_is_own_run(ctl))
			die(EXIT_BUSY, "an agent is running on %s, and no call waits for approval",
			    ctl->path);
		link_wait(ctl);
	}
}

/* The provider's id for the call of that name, or NULL. A decision that no run has acted on yet can
 * be changed, by naming the call. */
static const char *id_to_decide(const struct open_calls *open, const char *name)
{
	size_t index;
	json_t *call;

	json_array_foreach (open->calls, index, call)
		if (!strcmp(open_calls_name(call), name) && json_object_get(call, "state") &&
		    !json_member_is(call, "state", CALL_STARTED))
			return json_get_string(json_object_get(call, "call"), "id", "");
	return NULL;
}

/* The pending call of that name, if it is a sub-agent's. */
static const json_t *find_beneath(const struct open_calls *open, const char *name)
{
	size_t index;
	json_t *call;

	json_array_foreach (open->pending, index, call)
		if (json_member_is(call, "toolCallId", name) &&
		    json_object_get(call, "sessionFile"))
			return call;
	return NULL;
}

static void decide_beneath(struct ctl *ctl, const json_t *call)
{
	struct list words = { 0 };

	list_add_words(&words,
		       WORDS("pi-ctl", "--session", json_get_string(call, "sessionFile", ""),
			     "--reason", ctl->reason ? ctl->reason : "", "--", ctl->command,
			     json_get_string(call, "idInSession", "")));
	check(ctl, toolkit_command_run(&words, NULL, NO_SPAN, NULL, &ctl->error) == EXIT_OK);
	list_release(&words);
}

static void store_decision(struct ctl *ctl, const struct open_calls *open, const struct list *names,
			   const char *state)
{
	json_t *states = json_object();
	json_t *decision = json_pack("{s:s, s:o, s:o}", "state", state, "denial",
				     json_text(span_of(ctl->reason ? ctl->reason : "")), "seal",
				     session_dir_seal(&ctl->dir, true));

	if (!decision)
		die(EXIT_ERROR, "cannot write to %s; nothing was decided", ctl->dir.path);
	for (size_t i = 0; i < names->count; i++) {
		const char *id = id_to_decide(open, names->items[i]);

		if (id)
			json_object_set(states, id, decision);
		else if (!find_beneath(open, names->items[i]))
			die(EXIT_USAGE,
			    "no call '%s' waits for approval, so nothing was decided; see 'pi-ctl "
			    "-s %s pending'",
			    names->items[i], session_path_as_typed(ctl->path));
	}
	for (size_t i = 0; i < names->count; i++)
		if (find_beneath(open, names->items[i]))
			decide_beneath(ctl, find_beneath(open, names->items[i]));
	check(ctl, open_calls_note_new(&ctl->session, states, &ctl->error) &&
			   session_sync(&ctl->session, &ctl->error));
	json_decref(decision);
}

/* Becomes the pi-loop that takes the calls up, in the directory where they were made. */
static int start_run(struct ctl *ctl)
{
	json_t *run = session_dir_last_run(&ctl->dir);
	const char *directory = json_get_string(run, "directory", ".");
	char *program = program_toolkit_path("pi-loop");

	session_close(&ctl->session);
	session_dir_close(&ctl->dir);
	if (chdir(directory) < 0)
		die(EXIT_USAGE,
		    "the calls are decided, but %s is gone; go on with 'pi-loop -s %s -C DIR'",
		    directory, session_path_as_typed(ctl->path));
	execlp(program, program, "--no-stdin", "--session", ctl->path, (char *)NULL);
	die(EXIT_ERROR, "the calls are decided, but %s could not start: %s", program,
	    strerror(errno));
}

int ctl_decide(struct ctl *ctl)
{
	const char *state = strcmp(ctl->command, "deny") ? CALL_APPROVED : CALL_DENIED;
	struct list names = { 0 };
	struct open_calls open;

	enter_idle(ctl);
	link_load_to_write(ctl, SESSION_RECENT);
	open_calls_read(&open, &ctl->session, &ctl->dir);
	list_add_all(&names, &ctl->words);
	for (size_t i = 0; !ctl->words.count && i < json_array_size(open.pending); i++)
		list_add(&names,
			 json_get_string(json_array_get(open.pending, i), "toolCallId", ""));
	/* Calls that are all decided may still be owed their run: by --run, or by a server whose
	 * first approver was killed before it rang. */
	if (!names.count && !(open.wait && (ctl->run || presence_is_served(&ctl->dir))))
		die(EXIT_ERROR, "no call waits for approval in %s", ctl->path);
	if (names.count)
		store_decision(ctl, &open, &names, state);
	list_release(&names);
	open_calls_release(&open);

	/* A server takes the calls up by itself, once none is left to decide. */
	open_calls_read(&open, &ctl->session, &ctl->dir);
	int served_run = ctl->run && !json_array_size(open.pending)
				 ? session_dir_connect(&ctl->dir, NEXT_RUN_SOCKET)
				 : -1;
	open_calls_release(&open);
	if (ctl->run && served_run < 0)
		return start_run(ctl);
	session_dir_ring(&ctl->dir, WAKE_PIPE);
	if (!ctl->run)
		return EXIT_OK;
	session_close(&ctl->session);
	presence_unlock(&ctl->dir);
	return ctl_follow_run(ctl, served_run);
}
