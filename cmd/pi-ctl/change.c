/* The commands that write an agent's state. Only one process ever writes a session, so a running
 * agent is told and does it itself. None waits for that: it may be the agent's own hook asking. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text_file.h"
#include "ctl.h"
#include "session/changes.h"
#include "session/input.h"
#include "session/open_calls.h"
#include "session/spool.h"
#include "settings/table.h"
#include "json/scan.h"

static const struct setting *find_setting(const char *key)
{
	struct buf keys = { 0 };
	enum setting_id found;

	if (setting_find(key, &found) && setting_has(found, SETTING_LIVE))
		return &setting_table[found];
	FOR_EACH_SETTING (id)
		if (setting_has(id, SETTING_LIVE))
			buf_printf(&keys, "%s%s", keys.len ? ", " : "", setting_table[id].name);
	die(EXIT_USAGE, "there is no setting '%s'; there are %s", key, keys.data);
}

/* An agent that is stopped reads the request when it is resumed. */
static void tell_agent_new(struct ctl *ctl, json_t *request)
{
	int socket_fd = link_send_new(ctl, request);

	link_answers_within(socket_fd, LINK_RECEIPT_MS);
	close(socket_fd);
}

/* A new string. */
static json_t *value_of(struct ctl *ctl, const struct setting *setting, const char *typed)
{
	struct buf text = { 0 };

	if (setting->kind == OPTION_CHOICE && !is_one_of(typed, setting->value))
		die(EXIT_USAGE, "%s takes %s, not '%s'", setting->name, setting->value, typed);
	if (!*typed && !strcmp(setting->name, "model"))
		die(EXIT_USAGE,
		    "model takes PROVIDER/ID; 'pi-ctl unset model' goes back to the default");
	if (!(setting->traits & SETTING_TEXT_OR_FILE))
		buf_add_text(&text, typed);
	else if (!text_file_or_literal(typed, &text, &ctl->error))
		die(EXIT_USAGE, "%s", ctl->error.data);
	json_t *value = json_text(buf_span(&text));
	buf_release(&text);
	return value;
}

int ctl_set(struct ctl *ctl)
{
	const struct setting *setting = find_setting(ctl->words.items[0]);
	json_t *value = ctl->words.count > 1 ? value_of(ctl, setting, ctl->words.items[1]) : NULL;
	bool running = link_lock(ctl);
	json_t *stored = session_dir_settings(ctl->path, &ctl->error);

	check(ctl, stored);
	json_object_del(stored, setting->name);
	json_object_set_new(stored, setting->name, value);
	/* As during a run, the value outweighs the flag of a run that waits for approval. */
	if (value)
		json_object_del(json_object_get(json_object_get(stored, "paused"), "options"),
				setting->name);
	check(ctl, session_dir_save_settings(&ctl->dir, stored, &ctl->error));
	if (running) {
		tell_agent_new(ctl, json_pack("{s:s, s:s, s:O?}", "type", "set", "key",
					      setting->name, "value", value));
	} else if (is_one_of(setting->name, "name|model")) {
		/* pi reads these from the file. An empty session gets them at its first run. */
		link_load_to_write(ctl, SESSION_RECENT);
		check(ctl, !ctl->session.entry_count ||
				   session_record_choice(&ctl->session, setting->name, value,
							 &ctl->error));
	}
	json_decref(stored);
	return EXIT_OK;
}

static struct buf read_messages(struct ctl *ctl)
{
	struct message_input input = { .source = ctl->words.count ? "the arguments"
								  : "standard input" };
	char *words = list_join(&ctl->words, "\n");

	if (!ctl->words.count && isatty(STDIN_FILENO))
		complain("type the messages as JSON, then Ctrl-D");
	if (ctl->words.count ? !message_input_add_text(&input, span_of(words), &ctl->error)
			     : !message_input_read(&input, STDIN_FILENO, &ctl->error))
		die(EXIT_USAGE, "%s", ctl->error.data);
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
	check(ctl, brings_results || open_calls_close(&ctl->session, &ctl->dir, &ctl->error));
	check(ctl, session_apply_changes(&ctl->session, &ctl->dir, NULL, &ctl->error));
}

/* Applies the one change in the spool, or takes all of it back. */
static void apply_change(struct ctl *ctl)
{
	struct session *session = &ctl->session;
	off_t size = session->size;

	if (session_apply_changes(session, &ctl->dir, NULL, &ctl->error))
		return;
	if ((session->size > size && ftruncate(session->fd, size) < 0) ||
	    !spool_clear(&ctl->dir, SPOOL_CHANGES, &ctl->error))
		complain("%s; do not repeat this change: it waits for the next run",
			 ctl->error.data);
	else
		die(EXIT_ERROR, "nothing was changed: %s", ctl->error.data);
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
	int status = presence_while_idle(&ctl->dir, &ctl->error);

	if (status)
		die(status, "%s", ctl->error.data);
	link_load_to_write(ctl, SESSION_WHOLE);
}

static void go_on_from(struct ctl *ctl, size_t entry, const char *why)
{
	check(ctl, session_branch(&ctl->session, entry, why, NULL, &ctl->error) &&
			   session_sync(&ctl->session, &ctl->error));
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
	check(ctl, spool_clear(&ctl->dir, SPOOL_QUEUES, &ctl->error));
	return EXIT_OK;
}

int ctl_checkpoint(struct ctl *ctl)
{
	char *program = program_toolkit_path("pi-checkpoint");
	const char *flag = ctl->all ? "--all" : ctl->force ? "--force" : NULL;

	execlp(program, program, "-s", ctl->path, ctl->command, flag, (char *)NULL);
	die(EXIT_ERROR, "cannot start %s: %s", program, strerror(errno));
}
