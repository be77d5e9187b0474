/* The tool stages, and which of their tools the model is offered. */
#ifndef PI_LOOP_TOOLS_H
#define PI_LOOP_TOOLS_H

#include "guard/sandbox.h"
#include "run/halt.h"
#include "tools/background.h"

#define TOOL_SEARCH "tool_search"

struct tool {
	json_t *definition;
	const char *name;
	struct stage *stage; /* NULL for answer and tool_search, which are always offered */
	bool can_cancel, sequential, optional, read_only, offered;
	const json_t *server;        /* its MCP server in `servers`, or NULL */
	bool is_direct, is_deferred; /* it must be declared, or left out; otherwise size decides */
	bool left_out;               /* of requests until it is found; it can still be called */
};

struct tools {
	struct halt *halt;
	const struct settings *settings;
	const struct sandbox *sandbox;
	struct background *background;
	struct chain stages;
	struct settings for_subagents;
	json_t *answer_tool; /* its definition, if there is a schema */
	bool listed;
	bool changed;       /* a stage has said so since */
	bool is_incomplete; /* a stage could not reach all its servers */
	bool declares_more; /* tool_search has found tools since tools_choose() */
	json_t *servers;    /* {name, tools, description?, instructions?} of each MCP server */
	json_t *found;      /* the names that tool_search has found, in that order */
	struct tool search; /* has no definition unless tools are left out */
	struct tool *all;
	size_t count;
	json_t *index_of_name;
};

/* Steals answer_tool, which may be NULL. */
void tools_start_new(struct tools *tools, json_t *answer_tool);
/* Applies the "tools" setting, asking the stages for their lists the first time and after a
 * change. A stage that fails fails the run. Returns false, with a reason in *error, if the setting
 * names no such tool. */
bool tools_choose(struct tools *tools, struct buf *error);
/* Among those offered; NULL if there is none. */
const struct tool *tools_find(const struct tools *tools, const char *name);
/* New arrays: of the tools that a request declares, and of all that are offered. */
json_t *tools_definitions(const struct tools *tools);
json_t *tools_names(const struct tools *tools);
/* Gives a stage's result the shape that events promise. False if its content is of no use. */
bool tools_tidy_result(json_t *result);
void tools_release(struct tools *tools);

#endif
