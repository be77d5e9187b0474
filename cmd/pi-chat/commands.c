#include "commands.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "compose.h"
#include "message/message.h"
#include "paste.h"
#include "picker.h"

enum { QUEUED_PREVIEW = 300, HELP_WIDTH = 18 };

static void do_later(struct chat *chat, const char *text)
{
	if (*text)
		compose_send(chat, span_of(text), true);
	else
		screen_notef(&chat->screen, NOTE_ERROR, "say what to do later: /later TEXT");
}

static void do_queue(struct chat *chat, const char *action)
{
	struct buf text = { 0 };
	size_t index;
	json_t *item;

	if (*action && strcmp(action, "clear") != 0) {
		screen_notef(&chat->screen, NOTE_ERROR, "expected /queue or /queue clear");
		return;
	}
	json_t *queued = front_ask(&chat->front, WORDS("pi-queue", *action ? action : "list"),
				   screen_error(&chat->screen));
	json_array_foreach (queued, index, item) {
		buf_clear(&text);
		message_add_text(&text, json_object_get(item, "message"));
		struct span start = utf8_head(buf_span(&text), QUEUED_PREVIEW);
		screen_notef(&chat->screen, NOTE_INFO, "%s:\t%.*s%s",
			     *action ? "dropped" : json_get_string(item, "queue", ""),
			     (int)start.len, start.data, start.len < text.len ? "…" : "");
	}
	if (!json_array_size(queued))
		screen_notef(&chat->screen, NOTE_INFO, "nothing is queued");
	buf_release(&text);
	json_decref(queued);
}

static void do_compact(struct chat *chat, const char *focus)
{
	agent_compact(&chat->agent, focus);
}

static void do_retry(struct chat *chat)
{
	agent_retry(&chat->agent);
}

static void do_clear(struct chat *chat)
{
	screen_clear(&chat->screen);
	do_new(chat);
}

static void do_session(struct chat *chat)
{
	screen_note(&chat->screen, NOTE_INFO, span_of(chat->front.session));
}

static void do_quit(struct chat *chat)
{
	chat->leaving = true;
}

static void do_help(struct chat *chat);

static const struct command {
	const char *name;
	const char *argument;
	const char *help;
	plain_command *run; /* if it takes no argument */
	text_command *run_with;
	bool needs_idle;
	choice_list *choices; /* optional */
} commands[] = {
	{ "/later", "TEXT", "send this when the agent is done", .run_with = do_later },
	{ "/queue", "[clear]", "list or drop queued messages", .run_with = do_queue },
	{ "/model", "[NAME]", "pick or name the model", .run_with = do_model,
	  .choices = models_list },
	{ "/thinking", "[LEVEL]", "show or change how hard it thinks", .run_with = do_thinking,
	  .choices = models_list_levels },
	{ "/tools", "[LIST]", "show or choose the tools, or none", .run_with = do_tools,
	  .choices = toolbox_list },
	{ "/mcp", NULL, "list the MCP servers and their tools", .run = do_mcp },
	{ "/jobs", NULL, "list the background commands", .run = do_jobs },
	{ "/gate", "[RULES|none]", "show the rules, add more, or drop them", .run_with = do_gate },
	{ "/compact", "[FOCUS]", "summarise older messages", .run_with = do_compact,
	  .needs_idle = true },
	{ "/retry", NULL, "try a failed reply again", .run = do_retry, .needs_idle = true },
	{ "/last", "[N]", "show the last output whole, or the Nth", .run_with = do_last },
	{ "/calls", NULL, "pick a call, and show its output", .run = do_calls },
	{ "/summary", NULL, "show the last compaction's summary", .run = do_summary },
	{ "/copy", NULL, "copy the last answer", .run = do_copy },
	{ "/diff", "[all]", "show what the last run changed", .run_with = do_diff,
	  .needs_idle = true },
	{ "/undo", "[--force]", "take back the last prompt and its changes", .run_with = do_undo,
	  .needs_idle = true },
	{ "/redo", "[--force]", "reverse that", .run_with = do_redo, .needs_idle = true },
	{ "/tree", NULL, "go on from another point", .run = do_tree, .needs_idle = true },
	{ "/fork", NULL, "the same, in a copy of the session", .run = do_fork, .needs_idle = true },
	{ "/reset", NULL, "start afresh in this session", .run = do_reset, .needs_idle = true },
	{ "/new", NULL, "start a new session", .run = do_new, .needs_idle = true },
	{ "/clear", NULL, "the same, on a clear screen", .run = do_clear, .needs_idle = true },
	{ "/resume", "[NAME]", "pick or name an earlier session", .run_with = do_resume,
	  .needs_idle = true },
	{ "/name", "[TITLE]", "show or give the session's title", .run_with = do_name },
	{ "/session", NULL, "show the session's file", .run = do_session },
	{ "/export", "[FILE]", "save it as a web page, or as .jsonl", .run_with = do_export },
	{ "/help", NULL, "show this", .run = do_help },
	{ "/hotkeys", NULL, "the same", .run = do_help },
	{ "/quit", NULL, "leave", .run = do_quit },
	{ "/exit", NULL, "the same", .run = do_quit },
};

static void add_help(struct chat *chat, const char *name, const char *argument, const char *help)
{
	int spare = HELP_WIDTH - 1 - (int)strlen(name);

	screen_notef(&chat->screen, NOTE_INFO, "%s %-*s\t%s", name, spare > 0 ? spare : 0,
		     argument ? argument : "", help);
}

void commands_describe(struct chat *chat, const json_t *command)
{
	add_help(chat, json_get_string(command, "label", ""),
		 json_get_string(command, "argumentHint", NULL),
		 json_get_string(command, "description", ""));
}

/* A new array of our commands and then the templates, in the form of pi-prompt's records. */
static json_t *list_commands(struct chat *chat)
{
	json_t *templates = front_ask(&chat->front, WORDS("pi-prompt", "--list"), NULL);
	json_t *all = json_array(), *each;
	size_t index;

	for (const struct command *own = commands; own < commands + COUNT_OF(commands); own++)
		json_array_append_new(all, json_pack("{s:s, s:s*, s:s}", "label", own->name,
						     "argumentHint", own->argument, "description",
						     own->help));
	json_array_foreach (templates, index, each) {
		json_object_set_new(each, "label",
				    json_textf("/%s", json_get_string(each, "name", "")));
		json_array_append(all, each);
	}
	json_decref(templates);
	return all;
}

static void do_help(struct chat *chat)
{
	static const char *const keys[][2] = {
		{ "@FILE", "attach a file or an image" },
		{ "!COMMAND", "run it, and show the model" },
		{ "!!COMMAND", "run it, for your eyes only" },
		{ "Enter", "send, or steer the running agent" },
		{ "Ctrl-J, \\ Enter", "start a new line" },
		{ "Shift-, Alt-Enter", "the same" },
		{ "Tab", "complete a command, name or path" },
		{ "Shift-Tab", "step the thinking level" },
		{ "Esc", "stop the run; edit what is queued" },
		{ "Ctrl-C", "stop the run, or clear the line" },
		{ "Up, Ctrl-R", "recall or search earlier lines" },
		{ "Alt-Up", "edit the last queued message" },
		{ "Ctrl-G", "write in your editor" },
		{ "Ctrl-O", "show the last output whole" },
		{ "Ctrl-Z", "suspend the chat and its run" },
		{ "Ctrl-D", "leave" },
	};
	json_t *all = list_commands(chat);

	for (size_t i = 0; i < json_array_size(all); i++)
		commands_describe(chat, json_array_get(all, i));
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		add_help(chat, keys[i][0], NULL, keys[i][1]);
	json_decref(all);
}

/* The first word, if it is a slash and a name. A path, a comment or an indented line is text. */
static struct span command_name(struct span line)
{
	size_t len = 1;

	if (!span_starts_with(line, "/"))
		return NO_SPAN;
	while (len < line.len &&
	       (isalnum((unsigned char)line.data[len]) || strchr("-_:", line.data[len])))
		len++;
	return len > 1 && (len == line.len || isspace((unsigned char)line.data[len]))
		       ? (struct span){ line.data, len }
		       : NO_SPAN;
}

static const struct command *find_command(struct span name)
{
	for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
		if (span_is(name, each->name))
			return each;
	return NULL;
}

json_t *commands_choices(struct chat *chat, struct span start)
{
	const struct command *command = find_command(command_name(start));

	if (memchr(start.data, ' ', start.len))
		return command && command->choices ? command->choices(chat) : NULL;
	return span_starts_with(start, "/") ? list_commands(chat) : NULL;
}

static void echo(struct chat *chat, struct span line)
{
	struct buf shown = { 0 };

	paste_show(&shown, line);
	screen_note(&chat->screen, NOTE_COMMAND, buf_span(&shown));
	buf_release(&shown);
}

static void take_template(struct chat *chat, struct span line, struct span name)
{
	json_t *choices = commands_choices(chat, name);
	char *typed = span_copy(name);
	struct buf near = { 0 };

	if (picker_has(choices, typed, &near)) {
		compose_send(chat, line, false);
	} else {
		echo(chat, line);
		screen_notef(&chat->screen, NOTE_ERROR, "there is no %s%s", typed,
			     near.len ? near.data : "; see /help, or put a space first to send it");
	}
	buf_release(&near);
	free(typed);
	json_decref(choices);
}

static void take_command(struct chat *chat, const struct command *command, struct span line)
{
	struct span rest = span_trim(span_from(line, strlen(command->name)));
	/* What /later queues is a line like any other, and is shown when it is sent. */
	bool is_message = command->run_with == do_later;
	char *argument = is_message ? span_copy(rest) : paste_reveal(rest);

	if (!is_message)
		echo(chat, line);
	if (*argument && !command->argument)
		screen_notef(&chat->screen, NOTE_ERROR, "%s takes no argument", command->name);
	else if (command->needs_idle && agent_is_working(&chat->agent))
		screen_notef(&chat->screen, NOTE_ERROR, CHAT_IS_BUSY);
	else if (command->run)
		command->run(chat);
	else
		command->run_with(chat, argument);
	free(argument);
}

void commands_take(struct chat *chat, struct span line)
{
	struct span name = command_name(line);
	char *text = paste_reveal(line);

	if (span_starts_with(line, "!"))
		chat_start_shell(chat, span_of(text + 1));
	else if (!name.data)
		compose_send(chat, line, false);
	else if (find_command(name))
		take_command(chat, find_command(name), line);
	else
		take_template(chat, line, name);
	free(text);
}
