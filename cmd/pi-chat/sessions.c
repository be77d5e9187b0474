/* The commands that move between sessions and their branches. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/path.h"
#include "commands.h"
#include "compose.h"
#include "picker.h"
#include "repository.h"

enum { RECAP_PROMPTS = 3, DEPTH_MAX = 8 };

/* A path in the working directory is shown without that. */
static void add_value(struct buf *out, const char *value, const char *directory)
{
	size_t len = strlen(directory);

	buf_printf(out, " %s",
		   len > 1 && path_is_within(value, directory) && value[len] ? value + len + 1
									     : value);
}

void sessions_show_guards(struct chat *chat)
{
	static const enum setting_id guards[] = { SET_GATE,     SET_SANDBOX, SET_SANDBOX_ALLOW,
						  SET_MAX_COST, SET_POOL,    SET_CHECKPOINT };
	const struct settings *settings = &chat->front.setup.settings;
	struct buf line = { 0 };

	for (const enum setting_id *id = guards; id < guards + COUNT_OF(guards); id++) {
		for (size_t i = 0; i < settings_count(settings, *id); i++) {
			buf_printf(&line, "%s%s", line.len ? SEPARATOR : "",
				   setting_table[*id].name);
			if (setting_table[*id].kind != OPTION_FLAG)
				add_value(&line, settings_text_at(settings, *id, i),
					  chat->front.setup.directory);
		}
	}
	if (line.len)
		screen_notef(&chat->screen, NOTE_INFO, "guards:\t%s", line.data);
	buf_release(&line);
}

void sessions_open(struct chat *chat)
{
	json_t *state = front_ask_one(&chat->front, WORDS("pi-ctl", "state"), NULL);
	long long count = json_get_integer(state, "messageCount", 0);
	struct buf line = { 0 };
	char *before = realpath(".", NULL);

	status_refresh(&chat->status, &chat->screen);
	settings_put(&chat->front.flags, SET_TRY_CHECKPOINT,
		     repository_is_here(&chat->front) ? "" : NULL, ORIGIN_FLAG);
	const char *directory = chat->front.setup.directory;
	if (strcmp(directory, chat->front.origin) != 0 ||
	    (before && strcmp(directory, before) != 0))
		buf_printf(&line, "in %s" SEPARATOR, directory);
	free(before);
	if (json_get_string(state, "sessionName", NULL))
		buf_printf(&line, "%s" SEPARATOR, json_get_string(state, "sessionName", ""));
	if (chat->status.model)
		buf_printf(&line, "%s" SEPARATOR,
			   status_model_name(&chat->status, "from --llm-cmd"));
	if (count)
		buf_printf(&line, "%lld message%s so far" SEPARATOR, count, count == 1 ? "" : "s");
	screen_notef(&chat->screen, NOTE_INFO, "%s/help", line.len ? line.data : "See ");
	sessions_show_guards(chat);
	agent_show_notices(&chat->agent);
	recap_show_last(&chat->agent.recap, RECAP_PROMPTS);
	chat->next_look_ms = 0;
	if (json_get_flag(state, "running"))
		screen_notef(&chat->screen, NOTE_QUESTION,
			     "Another program is running this session now.");
	agent_start(&chat->agent);
	buf_release(&line);
	json_decref(state);
}

/* Takes the path. `notice` (optional) is shown on arrival. */
static void move_to(struct chat *chat, char *path, bool chose_name, const char *notice)
{
	struct buf left_behind = { 0 };

	agent_stop(&chat->agent);
	if (front_leave(&chat->front, &left_behind))
		screen_note(&chat->screen, NOTE_INFO, buf_span(&left_behind));
	buf_release(&left_behind);
	front_enter(&chat->front, path, chose_name);
	if (notice)
		screen_note(&chat->screen, NOTE_INFO, span_of(notice));
	sessions_open(chat);
}

/* Goes on in a copy of the session; see front_fork(). */
static bool move_to_fork(struct chat *chat, const char *option, const char *entry,
			 const char *notice)
{
	char *path = front_fork(&chat->front, option, entry, screen_error(&chat->screen));

	if (path)
		move_to(chat, path, true, notice);
	return path;
}

void do_new(struct chat *chat)
{
	move_to_fork(chat, "--empty", NULL, NULL);
}

static bool title_has(const json_t *row, const char *part)
{
	char *title = lower_case(xstrdup(json_get_string(row, "title", "")));
	char *wanted = lower_case(xstrdup(part));
	bool has = strstr(title, wanted);

	free(title);
	free(wanted);
	return has;
}

/* One of the other sessions whose title has `part`, or NULL. *found says whether there are any. */
static char *pick_session(struct chat *chat, const char *part, bool *found)
{
	json_t *all = front_ask(&chat->front, WORDS("pi-ctl", "list", "--here", "--json"),
				screen_error(&chat->screen));
	json_t *others = json_array(), *row;
	size_t index;

	json_array_foreach (all, index, row) {
		time_t modified = (time_t)(json_get_integer(row, "modified", 0) / 1000);
		char when[32];

		strftime(when, sizeof(when),
			 json_get_flag(row, "running") ? "%F %R  (open) " : "%F %R  ",
			 localtime(&modified));
		picker_label(row, when, json_span(json_object_get(row, "title")));
		if (!json_member_is(row, "sessionFile", chat->front.session) &&
		    title_has(row, part))
			json_array_append(others, row);
	}
	*found = json_array_size(others);
	bool is_certain = !*found || (*part && json_array_size(others) == 1);
	row = is_certain ? json_array_get(others, 0)
			 : picker_choose(chat, "resume: ", others, PICK_FROM_START);
	char *path = row ? xstrdup(json_get_string(row, "sessionFile", "")) : NULL;
	json_decref(others);
	json_decref(all);
	return path;
}

bool sessions_resume(struct chat *chat, const char *name)
{
	struct buf ignored = { 0 };
	char *named = *name ? session_path_of(name, &ignored) : NULL;
	bool found = named && access(named, F_OK) == 0;
	char *path = found ? xstrdup(named) : pick_session(chat, name, &found);
	struct buf *error = screen_error(&chat->screen);

	if (!found && !*name)
		screen_notef(&chat->screen, NOTE_INFO, "this directory has no other session");
	else if (!found)
		buf_printf(error, "there is no session %s", name);
	if (!found && named)
		session_path_suggest(named, error);
	bool moves = path && front_check_path(path, error);
	if (moves)
		move_to(chat, path, false, NULL);
	else
		free(path);
	free(named);
	buf_release(&ignored);
	return moves;
}

void do_resume(struct chat *chat, const char *name)
{
	sessions_resume(chat, name);
}

void do_name(struct chat *chat, const char *name)
{
	if (*name && !front_set(&chat->front, SET_NAME, name, screen_error(&chat->screen)))
		return;
	json_t *state = front_ask_one(&chat->front, WORDS("pi-ctl", "state"), NULL);
	screen_notef(&chat->screen, NOTE_INFO, "name: %s",
		     json_get_string(state, "sessionName", "none"));
	json_decref(state);
}

/* A new reference to the row of `pi-ctl tree` that the user picks, or NULL. */
static json_t *pick_entry(struct chat *chat, const char *prompt, bool all_branches)
{
	json_t *rows = front_ask(&chat->front, WORDS("pi-ctl", "tree"), NULL);
	json_t *choices = json_array(), *row;
	size_t index;

	json_array_foreach (rows, index, row) {
		json_int_t depth = json_get_integer(row, "depth", 0);
		struct buf label = { 0 };

		if (all_branches)
			buf_printf(&label, "%c %*s", json_get_flag(row, "current") ? '*' : ' ',
				   2 * (int)(depth < DEPTH_MAX ? depth : DEPTH_MAX),
				   json_get_flag(row, "startsBranch") ? "+ " : "");
		buf_add_text(&label, json_member_is(row, "role", "user") ? "> " : "  ");
		picker_label(row, label.data, json_span(json_object_get(row, "text")));
		buf_release(&label);
		if (all_branches)
			json_array_append(choices, row);
		else if (json_get_flag(row, "current"))
			json_array_insert(choices, 0, row);
	}
	if (!json_array_size(choices))
		screen_notef(&chat->screen, NOTE_INFO, "nothing has been said yet");
	enum picker_start start = all_branches ? PICK_FROM_END : PICK_FROM_START;
	row = json_array_size(choices) ? json_incref(picker_choose(chat, prompt, choices, start))
				       : NULL;
	json_decref(choices);
	json_decref(rows);
	return row;
}

/* To go to a prompt is to go to just before it, with its text to edit. */
static const char *side_of(const json_t *row)
{
	return json_member_is(row, "role", "user") ? "--before" : "--at";
}

static void offer_prompt(struct chat *chat, const json_t *row)
{
	if (json_member_is(row, "role", "user"))
		compose_offer_prompt(chat, json_span(json_object_get(row, "text")));
}

void do_fork(struct chat *chat)
{
	json_t *row = pick_entry(chat, "fork at: ", false);

	if (row && move_to_fork(chat, side_of(row), json_get_string(row, "id", ""),
				"This is a copy; /resume leads back."))
		offer_prompt(chat, row);
	json_decref(row);
}

/* A command may move the branch and still fail, as undo does when it could not restore a file. */
static bool change_branch(struct chat *chat, const char *const command[])
{
	if (!chat_has_begun(chat) || !recap_show_end(&chat->agent.recap, !chat_run(chat, command)))
		return false;
	status_refresh(&chat->status, NULL);
	agent_ask_about_call(&chat->agent);
	return true;
}

void do_reset(struct chat *chat)
{
	change_branch(chat, WORDS("pi-ctl", "reset"));
}

void do_tree(struct chat *chat)
{
	json_t *row = pick_entry(chat, "go to: ", true);

	if (row && change_branch(chat, WORDS("pi-ctl", "branch", side_of(row),
					     json_get_string(row, "id", ""))))
		offer_prompt(chat, row);
	json_decref(row);
}

/* `command` is undo or redo. pi-ctl's refusal advises --force, so that is taken here too. */
static bool restore(struct chat *chat, const char *command, const char *option)
{
	if (!*option || !strcmp(option, "--force"))
		return change_branch(chat, WORDS("pi-ctl", command, *option ? option : NULL));
	screen_notef(&chat->screen, NOTE_ERROR, "expected /%s or /%s --force", command, command);
	return false;
}

/* The first prompt that has left the current branch goes back in the line. /redo and
 * another /undo can still be typed at once. */
void do_undo(struct chat *chat, const char *option)
{
	json_t *before = front_ask(&chat->front, WORDS("pi-ctl", "tree"), NULL), *after = NULL,
	       *row;
	size_t index;

	if (restore(chat, "undo", option))
		after = front_ask(&chat->front, WORDS("pi-ctl", "tree"), NULL);
	json_array_foreach (after, index, row) {
		if (json_get_flag(json_array_get(before, index), "current") &&
		    !json_get_flag(row, "current")) {
			chat->draft.yields_to_command = !chat->draft.text.len;
			offer_prompt(chat, row);
			break;
		}
	}
	json_decref(before);
	json_decref(after);
}

void do_redo(struct chat *chat, const char *option)
{
	restore(chat, "redo", option);
}
