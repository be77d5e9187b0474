/* The commands that look back at what the agent has said and done. */
#include <stdlib.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/dirs.h"
#include "base/file.h"
#include "commands.h"
#include "front/look.h"
#include "picker.h"
#include "repository.h"

/* A new render_last record, with a label for the picker. */
static json_t *describe_call(const json_t *call, json_t *result)
{
	json_t *arguments = json_object_get(call, "arguments");
	const char *tool = json_get_string(result, "toolName", "");
	json_t *record = json_pack("{s:s, s:{s:s, s:O?}, s:O}", "type", "render_last", "call",
				   "toolName", tool, "args", arguments, "result", result);
	struct buf subject = { 0 };
	char *lead = xformat("%s ", tool);

	look_add_subject(&subject, tool, arguments);
	picker_label(record, lead, buf_span(&subject));
	buf_release(&subject);
	free(lead);
	return record;
}

/* A new array of those records for the calls that have ended, the newest first. */
static json_t *list_calls(struct chat *chat)
{
	json_t *messages = front_history(&chat->front, NULL), *message, *block;
	json_t *calls = json_array(), *by_id = json_object();
	size_t index, position;

	json_array_foreach (messages, index, message) {
		json_array_foreach (json_object_get(message, "content"), position, block)
			if (json_member_is(block, "type", "toolCall"))
				json_object_set(by_id, json_get_string(block, "id", ""), block);
		block = json_object_get(by_id, json_get_string(message, "toolCallId", ""));
		if (json_member_is(message, "role", "toolResult"))
			json_array_insert_new(calls, 0, describe_call(block, message));
	}
	json_decref(by_id);
	json_decref(messages);
	return calls;
}

void do_last(struct chat *chat, const char *number)
{
	char *end;

	if (!*number) {
		screen_show_last(&chat->screen);
		return;
	}
	json_t *calls = list_calls(chat);
	json_t *call = json_array_get(calls, strtoul(number, &end, 10) - 1);
	if (call && !*end)
		screen_event_new(&chat->screen, json_incref(call));
	else
		screen_notef(&chat->screen, NOTE_ERROR,
			     "there is no call %s; 1 is the latest, and there are %zu", number,
			     json_array_size(calls));
	json_decref(calls);
}

void do_calls(struct chat *chat)
{
	json_t *calls = list_calls(chat), *call = NULL;

	if (!json_array_size(calls))
		screen_notef(&chat->screen, NOTE_INFO, "no tool has been called yet");
	else if ((call = picker_choose(chat, "call: ", calls, PICK_FROM_START)))
		screen_event_new(&chat->screen, json_incref(call));
	json_decref(calls);
}

/* Appends what a command prints about the session. False, having said why, if that is nothing. */
static bool fetch(struct chat *chat, const char *const command[], struct buf *text,
		  const char *if_empty)
{
	if (!chat_has_begun(chat) ||
	    !front_run(&chat->front, command, (struct front_io){ .output = text },
		       screen_error(&chat->screen)))
		return false;
	if (!text->len && if_empty)
		screen_note(&chat->screen, NOTE_INFO, span_of(if_empty));
	return text->len || !if_empty;
}

void do_summary(struct chat *chat)
{
	struct buf text = { 0 };

	if (fetch(chat, WORDS("pi-render", "--summary"), &text, "nothing has been summarised"))
		screen_note(&chat->screen, NOTE_INFO, buf_span(&text));
	buf_release(&text);
}

void do_diff(struct chat *chat, const char *scope)
{
	struct buf patch = { 0 };

	if (*scope && strcmp(scope, "all") != 0)
		screen_notef(&chat->screen, NOTE_ERROR, "expected /diff or /diff all");
	else if (*scope)
		fetch(chat, WORDS("pi-ctl", "diff", "--all"), &patch,
		      "this session changed no file");
	else if (fetch(chat, WORDS("pi-ctl", "diff"), &patch, NULL) && !patch.len &&
		 fetch(chat, WORDS("pi-ctl", "diff", "--all"), &patch,
		       "the last run changed no file"))
		screen_notef(
			&chat->screen, NOTE_INFO,
			"the last run changed no file; these are the whole session's changes:");
	if (patch.len)
		screen_note(&chat->screen, NOTE_DIFF, buf_span(&patch));
	buf_release(&patch);
}

/* Their output is closed, since some of them stay in the background to own the clipboard. They are
 * left out of our process group, so that they outlive the chat. */
static bool copy_by_program(struct chat *chat, struct span text)
{
	static const char *const programs[][3] = { { "wl-copy" },
						   { "xclip", "-selection", "clipboard" },
						   { "xsel", "-ib" },
						   { "pbcopy" } };
	bool copied = false;

	for (size_t i = 0; !copied && i < COUNT_OF(programs); i++) {
		char *path = repository_find_program(&chat->front, programs[i][0]);
		const char *const *command =
			WORDS("/bin/sh", "-c", "exec \"$0\" \"$@\" >/dev/null 2>&1", path,
			      programs[i][1], programs[i][2]);
		struct job *job = path ? job_start(&(struct spawn){ .argv = command }) : NULL;

		copied = job && job_collect(job, text, NULL, NULL) == RECORD_END && !job->exit_code;
		job_free(job);
		free(path);
	}
	return copied;
}

/* The terminal is asked too, by OSC 52: that works over ssh, but not in every terminal. */
void do_copy(struct chat *chat)
{
	struct buf text = { 0 }, sequence = { 0 };

	if (fetch(chat, WORDS("pi-render", "--print"), &text, "there is no answer to copy")) {
		buf_set_len(&text, text.len - 1);
		buf_add_text(&sequence, "\033]52;c;");
		base64_encode(&sequence, buf_span(&text));
		buf_add_text(&sequence, "\033\\");
		file_write_all(STDOUT_FILENO, buf_span(&sequence));
		screen_notef(&chat->screen, NOTE_INFO, "%s",
			     !copy_by_program(chat, buf_span(&text))
				     ? "asked the terminal to copy the last answer"
				     : "copied the last answer");
	}
	buf_release(&text);
	buf_release(&sequence);
}

void do_export(struct chat *chat, const char *file)
{
	char *expanded = *file ? dirs_expand(file) : session_path_of_page(chat->front.session);
	const char *path = expanded ? expanded : file, *suffix = strrchr(path, '.');
	bool is_session = suffix && !strcmp(suffix, ".jsonl");

	if (suffix && !is_session && !strchr(suffix, '/') && !is_one_of(suffix, ".html|.htm"))
		screen_notef(&chat->screen, NOTE_ERROR,
			     "name a .html file for a web page, or a .jsonl file for the session");
	else if (chat_has_begun(chat) &&
		 (is_session ? front_tell_new(&chat->front, WORDS("pi-ctl", "fork", "--", path),
					      NULL, screen_error(&chat->screen))
			     : chat_run(chat, WORDS("pi-render", "--html", "--output", path))))
		screen_notef(&chat->screen, NOTE_INFO, "wrote %s", path);
	free(expanded);
}
