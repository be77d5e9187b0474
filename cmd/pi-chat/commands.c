#include "commands.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "message/message.h"

enum { RECAP_MESSAGES = 12, QUEUED_PREVIEW = 300 };

static bool set(struct agent *agent, const char *key, const char *value)
{
	return setup_run(agent->setup, agent->screen, WORDS("pi-ctl", "--", "set", key, value),
			 NO_SPAN, NULL);
}

static bool is_idle(struct agent *agent)
{
	if (agent->work)
		screen_notef(agent->screen, NOTE_ERROR,
			     "the agent is working; wait, or stop it with Ctrl-C");
	return !agent->work;
}

/* Appends the model that `typed` (NULL: the default) selects. False if it is of no use. */
static bool name_model(struct agent *agent, const char *typed, struct buf *name)
{
	if (settings_count(&agent->setup->flags, "llm-cmd")) {
		buf_add_text(name, typed ? typed : "from --llm-cmd");
		return true;
	}
	json_t *model = setup_describe_model(agent->setup, agent->screen, typed);
	buf_add_text(name, json_get_string(model, "model", ""));
	json_decref(model);
	return name->len;
}

static const char *model_of(const json_t *state)
{
	const char *model = json_get_string(state, "model", "");

	return *model ? model : NULL;
}

static void show_model(struct agent *agent)
{
	json_t *state = setup_state(agent->setup);
	struct buf name = { 0 };

	if (name_model(agent, model_of(state), &name))
		screen_notef(agent->screen, NOTE_INFO, "model: %s", name.data);
	buf_release(&name);
	json_decref(state);
}

/* Each change also forgets the flag, which would outweigh the setting. */
static void do_model(struct agent *agent, const char *typed)
{
	struct buf name = { 0 };

	if (!*typed) {
		show_model(agent);
	} else if (name_model(agent, typed, &name) && set(agent, "model", typed)) {
		settings_put(&agent->setup->flags, "model", NULL, NULL);
		screen_notef(agent->screen, NOTE_INFO, "model: %s", name.data);
	}
	buf_release(&name);
}

static void show_thinking(struct agent *agent)
{
	json_t *state = setup_state(agent->setup);

	screen_notef(agent->screen, NOTE_INFO, "thinking: %s",
		     json_get_string(state, "thinkingLevel", "the model's default"));
	json_decref(state);
}

static void do_thinking(struct agent *agent, const char *level)
{
	if (!*level) {
		show_thinking(agent);
	} else if (set(agent, "thinking", level)) {
		settings_put(&agent->setup->flags, "thinking", NULL, NULL);
		screen_notef(agent->screen, NOTE_INFO, "thinking: %s", level);
	}
}

static void show_tools(struct agent *agent)
{
	json_t *state = setup_state(agent->setup);
	const json_t *tools = json_object_get(state, "tools");
	struct buf names = { 0 };

	buf_add(&names, json_span(tools));
	for (size_t i = 0; i < json_array_size(tools); i++) {
		buf_add_text(&names, i ? "," : "");
		buf_add(&names, json_span(json_array_get(tools, i)));
	}
	if (!names.len)
		buf_add_text(&names, tools ? "none" : "the default set");
	screen_notef(agent->screen, NOTE_INFO, "tools: %s", names.data);
	buf_release(&names);
	json_decref(state);
}

static void do_tools(struct agent *agent, const char *list)
{
	if (!*list) {
		show_tools(agent);
	} else if (set(agent, "tools", strcmp(list, "none") ? list : "")) {
		settings_put(&agent->setup->flags, "tools", NULL, NULL);
		screen_notef(agent->screen, NOTE_INFO, "tools: %s", list);
	}
}

static void do_later(struct agent *agent, const char *text)
{
	if (*text)
		agent_say(agent, span_of(text), true);
	else
		screen_notef(agent->screen, NOTE_ERROR, "say what to do later: /later TEXT");
}

static void do_queue(struct agent *agent, const char *action)
{
	struct buf text = { 0 };
	size_t index;
	json_t *item;

	if (*action && strcmp(action, "clear") != 0) {
		screen_notef(agent->screen, NOTE_ERROR, "expected /queue or /queue clear");
		return;
	}
	json_t *queued = setup_records(agent->setup, agent->screen,
				       WORDS("pi-queue", *action ? action : "list"));
	json_array_foreach (queued, index, item) {
		buf_clear(&text);
		message_add_text(&text, json_object_get(item, "message"));
		struct span start = utf8_head(buf_span(&text), QUEUED_PREVIEW);
		screen_notef(agent->screen, NOTE_INFO, "%s:\t%.*s%s",
			     *action ? "dropped" : json_get_string(item, "queue", ""),
			     (int)start.len, start.data, start.len < text.len ? "…" : "");
	}
	if (!json_array_size(queued))
		screen_notef(agent->screen, NOTE_INFO, "nothing is queued");
	buf_release(&text);
	json_decref(queued);
}

static void do_compact(struct agent *agent, const char *instructions)
{
	if (is_idle(agent))
		agent_run(agent, WORDS("--compact", "--", instructions));
}

static void do_retry(struct agent *agent, const char *nothing)
{
	(void)nothing;
	if (is_idle(agent))
		agent_run(agent, WORDS("--retry"));
}

static void do_reset(struct agent *agent, const char *nothing)
{
	(void)nothing;
	if (is_idle(agent) &&
	    setup_run(agent->setup, agent->screen, WORDS("pi-ctl", "reset"), NO_SPAN, NULL))
		screen_notef(agent->screen, NOTE_INFO, "The conversation starts afresh.");
}

static void do_session(struct agent *agent, const char *nothing)
{
	(void)nothing;
	screen_note(agent->screen, NOTE_INFO, span_of(agent->setup->session_path));
}

static void do_help(struct agent *agent, const char *nothing);

static const struct command {
	const char *name;
	const char *argument; /* NULL if it takes none */
	const char *help;
	void (*run)(struct agent *agent, const char *argument);
} commands[] = {
	{ "/later", "TEXT", "send this when the agent is done", do_later },
	{ "/queue", "[clear]", "list or drop queued messages", do_queue },
	{ "/model", "[NAME]", "show or change the model", do_model },
	{ "/thinking", "[LEVEL]", "show or change how hard it thinks", do_thinking },
	{ "/tools", "[LIST]", "show or choose the tools, or none", do_tools },
	{ "/compact", "[FOCUS]", "summarise older messages", do_compact },
	{ "/retry", NULL, "try a failed reply again", do_retry },
	{ "/reset", NULL, "start afresh", do_reset },
	{ "/session", NULL, "show the session's file", do_session },
	{ "/help", NULL, "show this", do_help },
	{ "/quit", NULL, "leave", NULL },
};

static void do_help(struct agent *agent, const char *nothing)
{
	static const char *const keys[][2] = {
		{ "Enter", "send, or steer the running agent" },
		{ "Alt-Enter", "start a new line" },
		{ "Ctrl-C", "stop the run" },
		{ "Ctrl-D", "leave" },
	};
	enum { WIDTH = 18 };

	(void)nothing;
	for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++)
		screen_notef(agent->screen, NOTE_INFO, "%s %-*s\t%s", each->name,
			     WIDTH - 1 - (int)strlen(each->name),
			     each->argument ? each->argument : "", each->help);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		screen_notef(agent->screen, NOTE_INFO, "%-*s\t%s", WIDTH, keys[i][0], keys[i][1]);
}

const char *commands_complete(struct span start)
{
	const char *found = NULL;

	for (const struct command *each = commands; each < commands + COUNT_OF(commands); each++) {
		if (!span_equal(utf8_head(span_of(each->name), start.len), start))
			continue;
		if (found)
			return NULL;
		found = each->name;
	}
	return found;
}

/* A slash and letters alone: a path, a comment or a line that starts with a space is text. */
static struct span command_name(struct span line)
{
	size_t len = 1;

	if (!span_starts_with(line, "/"))
		return NO_SPAN;
	while (len < line.len && isalpha((unsigned char)line.data[len]))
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

bool commands_take(struct agent *agent, struct span line)
{
	struct span name = command_name(line);

	if (!name.data) {
		agent_say(agent, line, false);
		return true;
	}
	const struct command *command = find_command(name);
	char *argument = span_copy(span_trim(span_from(line, name.len)));
	bool stays = true;

	/* What /later queues is shown when it is sent. */
	if (!command || command->run != do_later)
		screen_note(agent->screen, NOTE_COMMAND, line);
	if (!command)
		screen_notef(agent->screen, NOTE_ERROR,
			     "there is no %.*s; see /help, or put a space first to send it",
			     (int)name.len, name.data);
	else if (*argument && !command->argument)
		screen_notef(agent->screen, NOTE_ERROR, "%s takes no argument", command->name);
	else if (command->run)
		command->run(agent, argument);
	else
		stays = false;
	free(argument);
	return stays;
}

/* The last exchange, or the end of it. */
static void recap(struct agent *agent)
{
	json_t *messages = setup_records(agent->setup, agent->screen, WORDS("pi-ctl", "messages"));
	size_t count = json_array_size(messages);
	size_t first = count;
	struct buf record = { 0 };

	while (first && count - first < RECAP_MESSAGES)
		if (json_member_is(json_array_get(messages, --first), "role", "user"))
			break;
	for (; first < count; first++) {
		json_object_del(json_array_get(messages, first), "usage");
		buf_clear(&record);
		json_add(&record, json_array_get(messages, first));
		screen_event(agent->screen, buf_span(&record));
	}
	buf_release(&record);
	json_decref(messages);
}

void commands_greet(struct agent *agent)
{
	json_t *state = setup_state(agent->setup);
	long long count = json_get_integer(state, "messageCount", 0);
	struct buf line = { 0 };

	if (name_model(agent, model_of(state), &line))
		buf_add_text(&line, " · ");
	if (count)
		buf_printf(&line, "%lld message%s so far · ", count, count == 1 ? "" : "s");
	screen_notef(agent->screen, NOTE_INFO, "%s/help", line.len ? line.data : "See ");
	if (count)
		recap(agent);
	buf_release(&line);
	json_decref(state);
}
