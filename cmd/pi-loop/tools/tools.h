/* The tool stages, and which of their tools the model is offered. */
#ifndef PI_LOOP_TOOLS_H
#define PI_LOOP_TOOLS_H

#include "guard/sandbox.h"
#include "run/halt.h"

struct tool {
	json_t *definition;
	const char *name;
	struct stage *stage; /* NULL for the answer tool, which is always offered */
	bool can_cancel, sequential, optional, read_only, offered;
};

struct tools {
	struct halt *halt;
	const struct settings *settings;
	const struct sandbox *sandbox;
	struct chain stages;
	struct settings for_subagents;
	json_t *answer_tool; /* its definition, if there is a schema */
	bool listed;
	bool changed; /* a stage has said so since */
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
/* New arrays, of those offered. */
json_t *tools_definitions(const struct tools *tools);
json_t *tools_names(const struct tools *tools);
/* Gives a stage's result the shape that events promise. False if its content is of no use. */
bool tools_tidy_result(json_t *result);
void tools_release(struct tools *tools);

#endif
