#include "tools/tools.h"

#include <stdlib.h>

#include "agent/roles.h"
#include "base/alloc.h"
#include "guard/spending.h"
#include "message/message.h"
#include "pi/mask.h"
#include "pi/secrets.h"
#include "pi/setup.h"

#define LIST_REQUEST "{\"type\":\"list\"}"

static bool wants_mcp(const struct settings *settings)
{
	return settings_count(settings, SET_MCP) && pi_setup_has_file("mcp.json");
}

static void add_mcp_stage(struct tools *tools, const char *const options[])
{
	if (settings_count(tools->settings, SET_NO_MCP))
		return;
	struct stage *stage = chain_add(&tools->stages);
	stage_init_toolkit(stage, &tools->halt->host, "tool stage", "pi-mcp", true);
	list_add_words(&stage->argv, options);
}

/* pi-llm shares these too, but a call that was approved runs before any request. */
static void learn_headers(const struct settings *settings)
{
	for (size_t i = 0; i < settings_count(settings, SET_HEADER); i++) {
		char *name = xstrdup(settings_text_at(settings, SET_HEADER, i));
		char *colon = strchr(name, ':');

		if (colon) {
			*colon = '\0';
			secrets_add_header(name, colon + 1 + strspn(colon + 1, " \t"));
		}
		free(name);
	}
}

/* A stage's first list, if the trial of the sandbox gave it. Borrowed. */
static json_t *known_list(const struct tools *tools, size_t stage)
{
	return stage == 0 && !tools->listed ? tools->sandbox->tool_list : NULL;
}

void tools_start_new(struct tools *tools, json_t *answer_tool)
{
	struct stage_host *host = &tools->halt->host;

	learn_headers(tools->settings);
	tools->answer_tool = answer_tool;
	tools->index_of_name = json_object();
	tools->servers = json_array();
	tools->found = json_array();
	chain_add_setting(&tools->stages, host, "tool stage", tools->settings, SET_TOOL_CMD);
	if (!tools->stages.count) {
		struct stage *stage = chain_add(&tools->stages);

		stage_init_toolkit(stage, host, "tool stage", "pi-tool", true);
		for (size_t i = 0; i < settings_count(tools->settings, SET_TOOL_DIR); i++)
			list_add_words(&stage->argv,
				       WORDS("--tool-dir",
					     settings_text_at(tools->settings, SET_TOOL_DIR, i)));
	}
	sandbox_confine(tools->sandbox, &tools->stages);
	if (wants_mcp(tools->settings))
		add_mcp_stage(tools, WORDS("--setup"));
	for (size_t i = 0; i < settings_count(tools->settings, SET_MCP_CONFIG); i++)
		add_mcp_stage(tools, WORDS("--config",
					   settings_text_at(tools->settings, SET_MCP_CONFIG, i)));
	if (settings_count(tools->settings, SET_SUBAGENT)) {
		struct stage *stage = chain_add(&tools->stages);

		stage_init_toolkit(stage, host, "tool stage", "pi-subagent", true);
		tools->halt->sub_agent_levels = roles_levels_left();
		/* Copies, as `pi-ctl set` may replace a value before the stage is started again. */
		settings_merge(&tools->for_subagents, tools->settings);
		settings_add_flags(&tools->for_subagents, SETTING_FLAG, &stage->argv);
	}
	for (size_t i = 0; env_get(host->env->items, CALL_VARIABLE) && i < tools->stages.count; i++)
		env_set(&tools->stages.stages[i].env, CALL_VARIABLE, SOME_CALL);
	background_prepare_stages(tools->background, &tools->stages);
	if (settings_is(tools->settings, SET_TOOLS, ""))
		return;
	for (size_t i = 0; i < tools->stages.count; i++)
		if (!known_list(tools, i))
			stage_warm_up(&tools->stages.stages[i]);
}

static struct tool *find(const struct tools *tools, const char *name)
{
	const json_t *index = json_object_get(tools->index_of_name, name);
	return index ? &tools->all[json_integer_value(index)] : NULL;
}

static void add(struct tools *tools, struct stage *stage, json_t *definition, bool can_cancel)
{
	const char *name = json_get_string(definition, "name", "");

	if (find(tools, name)) {
		complain("two tool stages have a tool named %s; the first one's is used", name);
		return;
	}
	json_object_set_new(tools->index_of_name, name, json_integer((json_int_t)tools->count));
	tools->all = xgrow(tools->all, tools->count, sizeof(*tools->all));
	tools->all[tools->count++] = (struct tool){
		.definition = json_incref(definition),
		.name = name,
		.stage = stage,
		.can_cancel = can_cancel,
		.sequential = json_member_is(definition, "executionMode", "sequential"),
		.optional = json_get_flag(definition, "optional"),
		.read_only = json_get_flag(definition, "readOnly"),
	};
	json_object_del(definition, "optional");
	json_object_del(definition, "readOnly");
	json_set_default_new(definition, "description", json_string(""));
	json_set_default_new(definition, "parameters",
			     json_pack("{s:s, s:{}}", "type", "object", "properties"));
}

static void take_servers(struct tools *tools, const struct stage *stage, json_t *servers)
{
	json_t *server, *exposure;
	const char *name;
	size_t index;

	json_array_extend(tools->servers, servers);
	json_array_foreach (servers, index, server) {
		json_object_foreach (json_object_get(server, "tools"), name, exposure) {
			struct tool *tool = find(tools, name);

			if (!tool || tool->stage != stage)
				continue;
			tool->server = server;
			tool->is_direct = span_is(json_span(exposure), "direct");
			tool->is_deferred = span_is(json_span(exposure), "deferred");
		}
	}
}

static void take_list(struct tools *tools, struct stage *stage, struct job *job, struct buf *error)
{
	pid_t pid = job ? job->pid : -1;
	json_t *known = known_list(tools, (size_t)(stage - tools->stages.stages));
	json_t *reply =
		known ? json_incref(known) : stage_await(stage, job, span_of(LIST_REQUEST), error);
	const json_t *definitions = json_object_get(reply, "tools");
	bool usable = json_is_array(definitions);

	secrets_load_keys();
	mask_json(reply);
	for (size_t i = 0; usable && i < json_array_size(definitions); i++)
		if ((usable = *json_get_string(json_array_get(definitions, i), "name", "")))
			add(tools, stage, json_array_get(definitions, i),
			    json_get_flag(reply, "canCancel"));
	take_servers(tools, stage, json_object_get(reply, "servers"));
	tools->is_incomplete |= json_get_flag(reply, "incomplete");
	if (reply && !usable)
		buf_printf(error,
			   "the tool stage (%s) must answer {\"type\":\"list\"} with "
			   "{\"type\":\"tools\",\"tools\":[{\"name\":...}]}",
			   stage->command);
	if (!usable)
		halt_fail(tools->halt, error);
	/* Only the process that we started can promise to stay, not one further down a pipeline. */
	stage->resident |= json_get_integer(reply, "canStay", 0) == pid;
	if (!stage->resident) /* it can have no calls in the background, so no abort spares it */
		stage->group = NULL;
	json_decref(reply);
}

static void forget_all(struct tools *tools)
{
	while (tools->count)
		json_decref(tools->all[--tools->count].definition);
	free(tools->all);
	tools->all = NULL;
	json_object_clear(tools->index_of_name);
	json_array_clear(tools->servers);
	tools->is_incomplete = false;
}

static void start_list(struct tools *tools)
{
	forget_all(tools);
	if (tools->answer_tool)
		add(tools, NULL, tools->answer_tool, false);
}

/* All the stages are asked before any is waited for. */
static void list(struct tools *tools)
{
	const struct chain *chain = &tools->stages;
	struct asking {
		struct job *job;
		struct buf error;
	} *asked = xcalloc(chain->count, sizeof(*asked));

	start_list(tools);
	tools->background->other_readers++;
	for (size_t i = 0; i < chain->count; i++)
		if (!known_list(tools, i))
			asked[i].job = stage_post(&chain->stages[i], span_of(LIST_REQUEST),
						  &asked[i].error);
	for (size_t i = 0; i < chain->count; i++)
		take_list(tools, &chain->stages[i], asked[i].job, &asked[i].error);
	tools->background->other_readers--;
	free(asked);
	tools->listed = true;
	tools->changed = false;
	if (settings_count(tools->settings, SET_TOOL_DIR) && !find(tools, "read") &&
	    !halt_is_stopping(tools->halt))
		complain("--tool-dir is for pi-tool, which --tool-cmd replaces; add --tool-cmd "
			 "pi-tool");
}

static void explain_unknown(const struct tools *tools, const char *name, struct buf *error)
{
	buf_printf(error, "there is no tool named '%s'; choose among", name);
	for (size_t i = 0; i < tools->count; i++)
		buf_printf(error, "%s %s", i ? "," : "", tools->all[i].name);
}

/* The tools of --subagent need not be listed in --tools. Under --max-tools with no --tools, all
 * that are allowed are offered. */
static void apply_limits(struct tools *tools)
{
	const struct settings *settings = tools->settings;
	const char *most = settings_text(settings, SET_MAX_TOOLS);
	json_t *allowed = settings_split_names(most ? most : "");
	struct tool *subagent = find(tools, "subagent");

	if (subagent && settings_count(settings, SET_SUBAGENT) &&
	    !settings_is(settings, SET_TOOLS, ""))
		subagent->offered = true;
	for (struct tool *tool = tools->all; most && tool < tools->all + tools->count; tool++)
		if (tool->stage)
			tool->offered = json_lists(allowed, tool->name) &&
					(tool->offered || !settings_count(settings, SET_TOOLS));
	json_decref(allowed);
}

bool tools_choose(struct tools *tools, struct buf *error)
{
	if ((!tools->listed || tools->changed) && !settings_is(tools->settings, SET_TOOLS, ""))
		list(tools);
	else if (!tools->listed)
		start_list(tools);
	const char *chosen = settings_text(tools->settings, SET_TOOLS), *unknown = NULL;
	json_t *names = settings_split_names(chosen ? chosen : "");

	for (size_t i = 0; i < tools->count; i++)
		tools->all[i].offered = !tools->all[i].stage ||
					(!chosen && pi_setup_offers_tool(tools->all[i].name,
									 !tools->all[i].optional));
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));
		struct tool *tool = find(tools, name);

		if (tool)
			tool->offered = true;
		else if (!unknown && !halt_is_stopping(tools->halt))
			unknown = name;
	}
	apply_limits(tools);
	if (unknown)
		explain_unknown(tools, unknown, error);
	json_decref(names);
	return !unknown;
}

const struct tool *tools_find(const struct tools *tools, const char *name)
{
	bool is_search = tools->search.definition && !strcmp(name, TOOL_SEARCH);
	const struct tool *tool = is_search ? &tools->search : find(tools, name);

	return tool && tool->offered ? tool : NULL;
}

json_t *tools_definitions(const struct tools *tools)
{
	json_t *definitions = json_array();

	for (size_t i = 0; i < tools->count; i++)
		if (tools->all[i].offered && !tools->all[i].left_out)
			json_array_append(definitions, tools->all[i].definition);
	json_array_append(definitions, tools->search.definition);
	/* Last and in the order of their finding, so that what a provider has cached stays in
	 * front. */
	for (size_t i = 0; i < json_array_size(tools->found); i++) {
		const struct tool *tool =
			find(tools, json_string_value(json_array_get(tools->found, i)));

		if (tool && tool->left_out)
			json_array_append(definitions, tool->definition);
	}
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
	json_object_del(result, "toolsChanged");
	json_set_default_new(result, "details", json_object());
	return message_tidy_content(result);
}

void tools_release(struct tools *tools)
{
	forget_all(tools);
	json_decref(tools->index_of_name);
	json_decref(tools->answer_tool);
	json_decref(tools->servers);
	json_decref(tools->found);
	json_decref(tools->search.definition);
	settings_release(&tools->for_subagents);
	*tools = (struct tools){ .background = tools->background,
				 .halt = tools->halt,
				 .settings = tools->settings,
				 .sandbox = tools->sandbox };
}
