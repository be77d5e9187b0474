/* The commands that write an agent's state. Only one process ever writes a session, so a running
 * agent is told and does it itself. None waits for that: it may be the agent's own hook asking. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent_link.h"
#include "base/text_file.h"
#include "session/changes.h"
#include "session/input.h"
#include "session/open_calls.h"
#include "session/spool.h"
#include "settings/table.h"
#include "json/scan.h"

enum { RECEIPT_TIMEOUT_MS = 1000 };

static const struct setting *find_setting(const char *key)
{
	struct buf keys = { 0 };

	FOR_EACH_SETTING (id) {
		const struct setting *setting = &setting_table[id];

		if (!(setting->traits & SETTING_LIVE))
			continue;
		if (!strcmp(setting->name, key)) {
			buf_release(&keys);
			return setting;
		}
		buf_printf(&keys, "%s%s", keys.len ? ", " : "", setting->name);
	}
	die(EXIT_USAGE, "there is no setting '%s'; there are %s", key, keys.data);
}

/* An agent that is stopped reads the request when it is resumed. */
static void tell_agent_new(const struct ctl *ctl, json_t *request)
{
	int socket_fd = link_send_new(ctl, request);

	link_answers_within(socket_fd, RECEIPT_TIMEOUT_MS);
	close(socket_fd);
}

/* Steals value; NULL removes the setting. */
static int store_setting(struct ctl *ctl, const char *key, json_t *value)
{
	struct buf error = { 0 };
	bool running = link_lock(ctl);
	json_t *stored = link_settings(ctl);

	if (value)
		json_object_set(stored, key, value);
	else
		json_object_del(stored, key);
	if (!session_dir_save_settings(&ctl->dir, stored, &error))
		die(EXIT_ERROR, "%s", error.data);
	if (running)
		tell_agent_new(ctl, json_pack("{s:s, s:s, s:O?}", "type", "set", "key", key,
					      "value", value));
	json_decref(stored);
	json_decref(value);
	return EXIT_OK;
}

int ctl_set(struct ctl *ctl)
{
	const struct setting *setting = find_setting(ctl->words.items[0]);
	const char *value = ctl->words.items[1];
	struct buf text = { 0 }, error = { 0 };

	if (setting->kind == OPTION_CHOICE && !is_one_of(value, setting->value))
		die(EXIT_USAGE, "%s takes %s, not '%s'", setting->name, setting->value, value);
	if (!*value && !strcmp(setting->name, "model"))
		die(EXIT_USAGE,
		    "model takes PROVIDER/ID; 'pi-ctl unset model' goes back to the default");
	if (!(setting->traits & SETTING_TEXT_OR_FILE))
		buf_add_text(&text, value);
	else if (!text_file_or_literal(value, &text, &error))
		die(EXIT_USAGE, "%s", error.data);
	json_t *string = json_text(buf_span(&text));
	buf_release(&text);
	return store_setting(ctl, setting->name, string);
}

int ctl_unset(struct ctl *ctl)
{
	return store_setting(ctl, find_setting(ctl->words.items[0])->name, NULL);
}

static struct buf read_messages(const struct ctl *ctl)
{
	struct message_input input = { .source = ctl->words.count ? "the arguments"
								  : "standard input" };
	char *words = list_join(&ctl->words, "\n");
	struct buf error = { 0 };

	if (!ctl->words.count && isatty(STDIN_FILENO))
		complain("type the messages as JSON, then Ctrl-D");
	if (ctl->words.count ? !message_input_add_text(&input, span_of(words), &error)
			     : !message_input_read(&input, STDIN_FILENO, &error))
		die(EXIT_USAGE, "%s", error.data);
	/* Most often a filter before us has failed, which must not wipe the transcript. */
	if (!input.count)
		die(EXIT_USAGE,
		    "no messages were given; to empty the transcript, use 'pi-ctl reset'");
	free(words);
	return input.lines;
}

/* Does to a loaded, idle session what its next run would do first. Open calls get error results,
 * unless the change to come brings results of its own. */
static void prepare_to_write(struct ctl *ctl, bool brings_results)
{
	struct buf error = { 0 };

	if ((!brings_results && !open_calls_close(&ctl->session, &ctl->dir, &error)) ||
	    !session_apply_changes(&ctl->session, &ctl->dir, NULL, &error))
		die(EXIT_ERROR, "%s", error.data);
}

/* Applies the one change in the spool, or takes all of it back. */
static void apply_change(struct ctl *ctl)
{
	struct session *session = &ctl->session;
	struct buf error = { 0 };
	off_t size = session->size;

	if (session_apply_changes(session, &ctl->dir, NULL, &error))
		return;
	if ((session->size > size && ftruncate(session->fd, size) < 0) ||
	    !spool_clear(&ctl->dir, SPOOL_CHANGES))
		complain("%s; do not repeat this change: it waits for the next run", error.data);
	else
		die(EXIT_ERROR, "nothing was changed: %s", error.data);
}

int ctl_change(struct ctl *ctl)
{
	struct buf lines = read_messages(ctl);
	struct span rest = buf_span(&lines), first;

	span_next_line(&rest, &first);
	bool running = link_lock(ctl);
	if (!running) {
		link_load_to_write(ctl, SESSION_RECENT);
		prepare_to_write(ctl, scan_string_is(scan_member(first, "role"), "toolResult"));
	}
	if (!spool_add(&ctl->dir, ctl->replace ? SPOOL_REPLACE : SPOOL_APPEND, buf_span(&lines)))
		die(EXIT_ERROR, "nothing was changed: cannot write to %s: %s", ctl->dir.path,
		    strerror(errno));
	buf_release(&lines);
	if (running)
		tell_agent_new(ctl, json_pack("{s:s}", "type", "changed"));
	else
		apply_change(ctl);
	return EXIT_OK;
}

static void load_idle(struct ctl *ctl)
{
	struct buf error = { 0 };
	int status = presence_while_idle(&ctl->dir, &error);

	if (status)
		die(status, "%s", error.data);
	link_load_to_write(ctl, SESSION_WHOLE);
}

static void go_on_from(struct ctl *ctl, size_t entry, const char *why)
{
	struct buf error = { 0 };

	if (!session_branch(&ctl->session, entry, why, NULL, &error) ||
	    !session_sync(&ctl->session, &error))
		die(EXIT_ERROR, "%s", error.data);
}

int ctl_branch(struct ctl *ctl)
{
	if (!ctl->at && !ctl->before)
		die(EXIT_USAGE, "branch needs --at ID or --before ID; 'pi-ctl tree' shows the ids");
	load_idle(ctl);
	size_t entry = link_chosen_entry(ctl); /* first, so that a wrong id changes nothing */
	prepare_to_write(ctl, false);
	go_on_from(ctl, entry, "branch");
	return EXIT_OK;
}

int ctl_reset(struct ctl *ctl)
{
	load_idle(ctl);
	prepare_to_write(ctl, false);
	if (ctl->session.length)
		go_on_from(ctl, NO_ENTRY, "reset");
	if (!spool_clear(&ctl->dir, SPOOL_QUEUES))
		die(EXIT_ERROR, "cannot empty the queues in %s: %s", ctl->dir.path,
		    strerror(errno));
	return EXIT_OK;
}

int ctl_checkpoint(struct ctl *ctl)
{
	char *program = program_toolkit_path("pi-checkpoint");

	execlp(program, program, "-s", ctl->path, ctl->command, (char *)NULL);
	die(EXIT_ERROR, "cannot start %s: %s", program, strerror(errno));
}
