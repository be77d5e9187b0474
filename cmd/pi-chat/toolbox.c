/* The commands about what the agent can use: its tools, MCP servers, gates and background jobs. */
#include "commands.h"
#include "compose.h"
#include "pi/settings_file.h"
#include "picker.h"

json_t *toolbox_list(struct chat *chat)
{
	const struct settings *settings = &chat->front.setup.settings;
	struct list words = { 0 };
	size_t index;
	json_t *tool;

	list_add_words(&words, WORDS("pi-tool", "--list"));
	for (size_t i = 0; i < settings_count(settings, SET_TOOL_DIR); i++)
		list_add_words(&words,
			       WORDS("--tool-dir", settings_text_at(settings, SET_TOOL_DIR, i)));
	json_t *reply = front_ask_one(&chat->front, words.items, NULL);
	json_t *tools = json_incref(json_object_get(reply, "tools"));
	json_array_foreach (tools, index, tool)
		json_object_set(tool, "label", json_object_get(tool, "name"));
	list_release(&words);
	json_decref(reply);
	return tools;
}

/* What pi-mcp complains of is shown, such as a server that did not start. */
static void ask_mcp(struct chat *chat, const char *member, json_t *found,
		    const char *const command[])
{
	struct buf output = { 0 }, notices = { 0 };

	front_run(&chat->front, command,
		  (struct front_io){ .output = &output, .notices = &notices },
		  screen_error(&chat->screen));
	if (notices.len)
		screen_note(&chat->screen, NOTE_INFO, buf_span(&notices));
	json_t *reply = json_parse(buf_span(&output), NULL);
	json_array_extend(found, json_object_get(reply, member));
	json_decref(reply);
	buf_release(&output);
	buf_release(&notices);
}

/* Adds the "tools" or the "servers" that pi-mcp lists. It starts each server to ask it. */
static void add_from_mcp(struct chat *chat, const char *member, json_t *found)
{
	const struct settings *settings = &chat->front.setup.settings;

	if (settings_count(settings, SET_NO_MCP))
		return;
	ask_mcp(chat, member, found, WORDS("pi-mcp", "--list", "--setup"));
	for (size_t i = 0; i < settings_count(settings, SET_MCP_CONFIG); i++)
		ask_mcp(chat, member, found,
			WORDS("pi-mcp", "--list", "--config",
			      settings_text_at(settings, SET_MCP_CONFIG, i)));
}

static void add_name(struct buf *names, const char *name)
{
	buf_printf(names, "%s%s", names->len ? ", " : "", name);
}

static void add_default_tools(struct chat *chat, struct buf *names)
{
	const struct resolved *setup = &chat->front.setup;
	json_t *tools = toolbox_list(chat), *tool;
	size_t index;

	if (settings_count(&setup->settings, SET_SUBAGENT))
		json_array_append_new(tools, json_pack("{s:s}", "name", "subagent"));
	add_from_mcp(chat, "tools", tools);
	json_array_foreach (tools, index, tool) {
		const char *name = json_get_string(tool, "name", "");

		if (pi_settings_offer_tool(setup->pi->settings, name,
					   !json_get_flag(tool, "optional")))
			add_name(names, name);
	}
	json_decref(tools);
}

/* Only the agent starts a --tool-cmd, which may belong in the sandbox. */
static void add_last_offered(struct chat *chat, struct buf *names)
{
	json_t *state = front_ask_one(&chat->front, WORDS("pi-ctl", "state"), NULL), *name;
	size_t index;

	json_array_foreach (json_object_get(state, "tools"), index, name)
		add_name(names, json_is_string(name) ? json_string_value(name) : "");
	if (!names->len)
		buf_add_text(names, "those of --tool-cmd, which are known after a run");
	json_decref(state);
}

static void show_tools(struct chat *chat)
{
	const struct settings *settings = &chat->front.setup.settings;
	struct buf names = { 0 };

	if (settings_count(settings, SET_TOOLS))
		buf_add_text(&names, settings_text(settings, SET_TOOLS));
	else if (settings_count(settings, SET_TOOL_CMD))
		add_last_offered(chat, &names);
	else
		add_default_tools(chat, &names);
	screen_notef(&chat->screen, NOTE_INFO, "tools:\t%s", names.len ? names.data : "none");
	buf_release(&names);
}

/* What a --tool-cmd or an MCP server offers is only known once it runs. */
static bool are_tools(struct chat *chat, const char *list)
{
	json_t *names = settings_split_names(list), *tools = toolbox_list(chat);
	struct buf near = { 0 };
	bool known = true;

	for (size_t i = 0; known && i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		known = settings_count(&chat->front.setup.settings, SET_TOOL_CMD) ||
			strstr(name, "__") || picker_has(tools, name, &near);
		if (!known)
			screen_notef(&chat->screen, NOTE_ERROR, "there is no tool '%s'%s", name,
				     buf_text(&near));
	}
	buf_release(&near);
	json_decref(names);
	json_decref(tools);
	return known;
}

void do_tools(struct chat *chat, const char *list)
{
	const char *chosen = strcmp(list, "none") ? list : "";

	if (!*list || (are_tools(chat, chosen) &&
		       front_set(&chat->front, SET_TOOLS, chosen, screen_error(&chat->screen))))
		show_tools(chat);
}

void do_mcp(struct chat *chat)
{
	json_t *servers = json_array(), *server, *exposure;
	struct buf names = { 0 };
	const char *name;
	size_t index;

	add_from_mcp(chat, "servers", servers);
	json_array_foreach (servers, index, server) {
		json_object_foreach (json_object_get(server, "tools"), name, exposure)
			add_name(&names, name);
		screen_notef(&chat->screen, NOTE_INFO, "%s:\t%s",
			     json_get_string(server, "name", ""),
			     names.len ? names.data : "no tools");
		buf_release(&names);
	}
	if (!json_array_size(servers))
		screen_notef(&chat->screen, NOTE_INFO,
			     "no MCP server offers a tool; see pi-mcp(1)");
	json_decref(servers);
}

void do_jobs(struct chat *chat)
{
	json_t *jobs =
		front_ask(&chat->front, WORDS("pi-ctl", "jobs"), screen_error(&chat->screen));
	json_t *job;
	size_t index;

	json_array_foreach (jobs, index, job)
		screen_notef(&chat->screen, NOTE_INFO, "%s %s:\t%s\n  log:\t%s",
			     json_get_string(job, "kind", ""),
			     json_get_string(job, "toolCallId", ""),
			     json_get_string(job, "command", ""), json_get_string(job, "log", ""));
	if (jobs && !json_array_size(jobs))
		screen_notef(&chat->screen, NOTE_INFO, "no command runs in the background");
	json_decref(jobs);
}

static void show_gates(struct chat *chat)
{
	const struct settings *settings = &chat->front.setup.settings;

	if (!settings_count(settings, SET_GATE))
		screen_notef(&chat->screen, NOTE_INFO,
			     "There is no gate. /gate builtin:project adds one, or /gate FILE.");
	for (size_t i = 0; i < settings_count(settings, SET_GATE); i++) {
		const char *name = settings_text_at(settings, SET_GATE, i);

		screen_notef(&chat->screen, NOTE_QUESTION, "gate %s", name);
		chat_run(chat, WORDS("pi-gate", "--show", name));
	}
}

/* Does what --gate RULES or --no-gate would have done. */
static bool change_gates(struct chat *chat, const char *rules)
{
	struct settings *flags = &chat->front.flags, added = { 0 };
	struct buf *error = screen_error(&chat->screen);

	if (!strcmp(rules, "none")) {
		settings_put(flags, SET_GATE, NULL, NULL);
		settings_put(flags, SET_NO_GATE, "", ORIGIN_FLAG);
		return true;
	}
	bool is_usable =
		settings_parse(&added, SET_GATE, rules, ORIGIN_FLAG, NULL, error) &&
		front_tell_new(&chat->front,
			       WORDS("pi-gate", "--check", settings_text(&added, SET_GATE)), NULL,
			       error);
	if (is_usable)
		settings_merge(flags, &added);
	settings_release(&added);
	return is_usable;
}

void do_gate(struct chat *chat, const char *rules)
{
	if (*rules && agent_is_working(&chat->agent)) {
		screen_notef(&chat->screen, NOTE_ERROR, CHAT_IS_BUSY);
	} else if (*rules && change_gates(chat, rules)) {
		compose_unqueue_own(chat); /* or the new server would send them */
		agent_restart(&chat->agent);
		status_refresh(&chat->status, &chat->screen);
		sessions_show_guards(chat);
	}
	if (!*rules || !strcmp(rules, "none"))
		show_gates(chat);
}
