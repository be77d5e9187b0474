#include "tools/on_demand.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "message/message.h"
#include "tools/ranking.h"

enum {
	DECLARED_MAX = 8 * 1024,
	OVERVIEW_MAX = 1400, /* for the lines of all servers */
	SUMMARY_MAX = 200,
	QUERY_MAX = 1000,
	MATCHES_MAX = 5,
};

static bool is_of(const struct tool *tool, const json_t *server)
{
	return tool->offered && tool->server == server;
}

static size_t count_tools(const struct tools *tools, const json_t *server, bool left_out)
{
	size_t count = 0;

	for (size_t i = 0; i < tools->count; i++)
		count += is_of(&tools->all[i], server) && tools->all[i].left_out == left_out;
	return count;
}

static struct span first_line(const char *text, size_t most)
{
	struct span rest = span_trim(span_of(text)), line = rest;

	span_next_line(&rest, &line);
	return span_trim(utf8_head(line, most));
}

/* What the server says of itself, and then as many of its tools' names as there is room for. */
static void add_overview(struct buf *text, const struct tools *tools, const json_t *server,
			 size_t room)
{
	const char *about =
		json_get_string(server, "description", json_get_string(server, "instructions", ""));
	size_t end = text->len + room, named = 0;

	buf_printf(text, "\n- %s (%zu tools): ", json_get_string(server, "name", ""),
		   count_tools(tools, server, true));
	buf_add(text, first_line(about, room / 2 < SUMMARY_MAX ? room / 2 : SUMMARY_MAX));
	for (const struct tool *tool = tools->all; tool && tool < tools->all + tools->count;
	     tool++) {
		const char *prefix_end = strstr(tool->name, "__")
						 ? strstr(strstr(tool->name, "__") + 2, "__")
						 : NULL;
		const char *own = prefix_end ? prefix_end + 2 : tool->name;

		if (is_of(tool, server) && tool->left_out && named < MATCHES_MAX * 2 &&
		    text->len + strlen(own) < end)
			buf_printf(text, "%s%s",
				   named++  ? ", "
				   : *about ? " Such as "
					    : "such as ",
				   own);
	}
}

/* Marks the tools to leave out. Returns a new definition of tool_search, or NULL if there is none.
 */
static json_t *leave_out(struct tools *tools)
{
	struct buf text = { 0 };
	size_t count = 0, index;
	json_t *server;

	for (size_t i = 0; i < tools->count; i++)
		if (tools->all[i].offered && tools->all[i].server)
			json_add(&text, tools->all[i].definition);
	for (struct tool *tool = tools->all; tool && tool < tools->all + tools->count; tool++) {
		tool->left_out = tool->offered && tool->server && !tool->is_direct &&
				 (tool->is_deferred || text.len > DECLARED_MAX);
		count += tool->left_out;
	}
	buf_clear(&text);
	buf_add_text(&text, "Find more tools by describing a task. The best matches can be called "
			    "from your next turn on. They come from:");
	json_array_foreach (tools->servers, index, server)
		if (count_tools(tools, server, true))
			add_overview(&text, tools, server,
				     OVERVIEW_MAX / json_array_size(tools->servers));
	json_t *definition =
		count ? json_pack("{s:s, s:o, s:{s:s, s:{s:{s:s}}, s:[s]}}", "name", TOOL_SEARCH,
				  "description", json_text(buf_span(&text)), "parameters", "type",
				  "object", "properties", "query", "type", "string", "required",
				  "query")
		      : NULL;
	buf_release(&text);
	return definition;
}

void on_demand_apply(struct tools *tools)
{
	json_decref(tools->search.definition);
	tools->search = (struct tool){ .name = TOOL_SEARCH, .offered = true };
	for (size_t i = 0; i < tools->count; i++)
		tools->all[i].left_out = false;
	if (!settings_text(tools->settings, SET_TOOLS) && !tools_find(tools, TOOL_SEARCH))
		tools->search.definition = leave_out(tools);
	tools->declares_more = false;
}

/* What the session's next entry will say that the run has. A new reference. */
static json_t *ran_with(const struct session *session)
{
	json_t *record = json_copy(json_object_get(session->annotations, "ranWith"));

	record = record ? record : json_parse(buf_span(&session->ran_with), NULL);
	return record ? record : json_object();
}

void on_demand_recall(struct tools *tools, const struct session *session)
{
	json_t *record = ran_with(session);

	json_array_clear(tools->found);
	json_array_extend(tools->found, json_object_get(record, "foundTools"));
	json_decref(record);
}

static void add_instructions(struct buf *text, const json_t *server)
{
	if (json_object_get(server, "instructions"))
		buf_printf(text, "\n\nThe MCP server %s says of its tools:\n%s",
			   json_get_string(server, "name", ""),
			   json_get_string(server, "instructions", ""));
}

void on_demand_add_instructions(const struct tools *tools, struct buf *prompt)
{
	for (size_t i = 0; i < json_array_size(tools->servers); i++)
		if (count_tools(tools, json_array_get(tools->servers, i), false))
			add_instructions(prompt, json_array_get(tools->servers, i));
}

static bool has_found_any(const struct tools *tools, const json_t *server, size_t among)
{
	for (size_t i = 0; i < among; i++) {
		const struct tool *tool =
			tools_find(tools, json_string_value(json_array_get(tools->found, i)));

		if (tool && is_of(tool, server))
			return true;
	}
	return false;
}

json_t *on_demand_search(struct tools *tools, struct session *session, const json_t *arguments)
{
	char *query =
		span_copy(utf8_head(json_span(json_object_get(arguments, "query")), QUERY_MAX));
	size_t known = json_array_size(tools->found), index;
	json_t *left_out = json_array(), *names = json_array(), *each;
	struct buf text = { 0 };

	for (size_t i = 0; i < tools->count; i++)
		if (tools->all[i].left_out)
			json_array_append(left_out, tools->all[i].definition);
	json_t *best = ranking_best(left_out, query, MATCHES_MAX);
	buf_add_text(&text, json_array_size(best) ? "You can now call:"
						  : "No tool matches. Try other words.");
	json_array_foreach (best, index, each) {
		const char *name = json_get_string(each, "name", "");

		buf_printf(&text, "\n- %s: ", name);
		buf_add(&text, first_line(json_get_string(each, "description", ""), SUMMARY_MAX));
		json_array_append_new(names, json_string(name));
		if (!json_lists(tools->found, name))
			json_array_append_new(tools->found, json_string(name));
	}
	json_array_foreach (tools->servers, index, each)
		if (!count_tools(tools, each, false) && !has_found_any(tools, each, known) &&
		    has_found_any(tools, each, json_array_size(tools->found)))
			add_instructions(&text, each);
	if (json_array_size(tools->found) > known) {
		json_t *record = ran_with(session);

		json_object_set_new(record, "foundTools", json_copy(tools->found));
		session_annotate_new(session, "ranWith", record);
		tools->declares_more = true;
	}
	json_t *result =
		json_pack("{s:o, s:{s:o}}", "content", message_text_content(buf_span(&text)),
			  "details", "tools", names);
	buf_release(&text);
	json_decref(best);
	json_decref(left_out);
	free(query);
	return result;
}
