#include "tools/tools.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "message/message.h"
#include "agent.h"

static bool wants_none(const struct agent *agent)
{
	return !*json_get_string(agent->settings, "tools", "default");
}

void tools_start(struct agent *agent)
{
	const struct loop_options *options = &agent->config->loop;
	struct tools *tools = &agent->tools;
	bool has_pi_tool = false;

	tools->stage_count = options->tool_cmds.count ? options->tool_cmds.count : 1;
	tools->stages = xcalloc(tools->stage_count, sizeof(*tools->stages));
	for (size_t i = 0; i < options->tool_cmds.count; i++)
		stage_init(&tools->stages[i], &agent->abort.host, "tool stage",
			   options->tool_cmds.items[i]);
	if (!options->tool_cmds.count)
		stage_init_toolkit(tools->stages, &agent->abort.host, "tool stage", "pi-tool",
				   true);
	for (size_t i = 0; i < tools->stage_count; i++) {
		struct stage *stage = &tools->stages[i];

		/* Named among other stages, pi-tool is still ours, and as fast. */
		if (!strcmp(stage->command, "pi-tool")) {
			has_pi_tool = true;
			stage_release(stage);
			stage_init_toolkit(stage, &agent->abort.host, "tool stage", "pi-tool",
					   true);
			for (size_t dir = 0; dir < options->tool_dirs.count; dir++) {
				list_add(&stage->argv, "--tool-dir");
				list_add(&stage->argv, options->tool_dirs.items[dir]);
			}
		}
		if (!wants_none(agent))
			stage_warm_up(stage);
	}
	if (options->tool_dirs.count && !has_pi_tool)
		complain("--tool-dir is for pi-tool, which --tool-cmd replaces; add --tool-cmd "
			 "pi-tool");
}

static struct tool *find(const struct tools *tools, struct span name)
{
	for (size_t i = 0; i < tools->count; i++)
		if (span_is(name, tools->all[i].name))
			return &tools->all[i];
	return NULL;
}

static void add(struct tools *tools, struct stage *stage, json_t *definition)
{
	const char *name = json_get_string(definition, "name", "");

	if (find(tools, span_of(name))) {
		complain("two tool stages have a tool named %s; the first one's is used", name);
		return;
	}
	tools->all = xgrow(tools->all, tools->count, sizeof(*tools->all));
	tools->all[tools->count++] = (struct tool){
		.definition = json_incref(definition),
		.name = name,
		.stage = stage,
		.sequential = json_member_is(definition, "executionMode", "sequential"),
		.optional = json_get_flag(definition, "optional"),
	};
	json_object_del(definition, "optional");
	json_set_default_new(definition, "description", json_string(""));
	json_set_default_new(definition, "parameters",
			     json_pack("{s:s, s:{}}", "type", "object", "properties"));
}

static void list(struct agent *agent, struct stage *stage)
{
	struct buf error = { 0 };
	json_t *reply = stage_ask(stage, span_of("{\"type\":\"list\"}"), &error);
	const json_t *definitions = json_object_get(reply, "tools");
	bool usable = json_is_array(definitions);

	for (size_t i = 0; usable && i < json_array_size(definitions); i++)
		if ((usable = *json_get_string(json_array_get(definitions, i), "name", "")))
			add(&agent->tools, stage, json_array_get(definitions, i));
	if (reply && !usable)
		buf_printf(&error,
			   "the tool stage (%s) must answer {\"type\":\"list\"} with "
			   "{\"type\":\"tools\",\"tools\":[{\"name\":...}]}",
			   stage->command);
	if (!usable)
		agent_fail(agent, &error);
	json_decref(reply);
}

static void explain_unknown(const struct tools *tools, struct span name, struct buf *error)
{
	buf_printf(error, "there is no tool named '%.*s'; choose among", (int)name.len, name.data);
	for (size_t i = 0; i < tools->count; i++)
		buf_printf(error, "%s %s", i ? "," : "", tools->all[i].name);
}

int tools_choose(struct agent *agent, struct buf *error)
{
	struct tools *tools = &agent->tools;

	if (!tools->listed && !wants_none(agent)) {
		tools->listed = true;
		for (size_t i = 0; i < tools->stage_count; i++)
			list(agent, &tools->stages[i]);
	}
	/* Only now: pi-ctl may have replaced the string while the stages were asked. */
	const char *names = json_get_string(agent->settings, "tools", NULL);
	for (size_t i = 0; i < tools->count; i++)
		tools->all[i].offered = !names && !tools->all[i].optional;
	while (names && *(names += strspn(names, ", "))) {
		struct span name = { names, strcspn(names, ", ") };
		struct tool *tool = find(tools, name);

		if (tool)
			tool->offered = true;
		else if (!error->len && !agent_halted(agent))
			explain_unknown(tools, name, error);
		names += name.len;
	}
	return error->len ? -1 : 0;
}

const struct tool *tools_find(const struct tools *tools, const char *name)
{
	const struct tool *tool = find(tools, span_of(name));
	return tool && tool->offered ? tool : NULL;
}

json_t *tools_definitions(const struct tools *tools)
{
	json_t *definitions = json_array();

	for (size_t i = 0; i < tools->count; i++)
		if (tools->all[i].offered)
			json_array_append(definitions, tools->all[i].definition);
	return definitions;
}

json_t *tools_names(const struct tools *tools)
{
	json_t *names = json_array();

	for (size_t i = 0; i < tools->count; i++)
		if (tools->all[i].offered)
			json_array_append_new(names, json_string(tools->all[i].name));
	return names;
}

bool tools_tidy_result(json_t *result)
{
	json_object_del(result, "type");
	json_object_del(result, "toolCallId");
	json_object_del(result, "toolName");
	json_set_default_new(result, "details", json_object());
	return message_tidy_content(result);
}

void tools_release(struct tools *tools)
{
	for (size_t i = 0; i < tools->count; i++)
		json_decref(tools->all[i].definition);
	free(tools->all);
	free(tools->stages);
}
