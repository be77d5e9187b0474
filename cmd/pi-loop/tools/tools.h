/* The tool stages, and which of their tools the model is offered. */
#ifndef PI_LOOP_TOOLS_H
#define PI_LOOP_TOOLS_H

#include "proc/stage.h"

struct agent;

struct tool {
	json_t *definition;
	const char *name;
	struct stage *stage;
	bool sequential, optional, offered;
};

struct tools {
	struct stage *stages;
	size_t stage_count;
	bool listed;
	struct tool *all;
	size_t count;
};

void tools_start(struct agent *agent);
/* Applies the "tools" setting, asking the stages for their lists the first time. A stage that
 * fails fails the agent. Returns -1, with a reason in *error, if the setting names no such tool. */
int tools_choose(struct agent *agent, struct buf *error);
/* Among those offered; NULL if there is none. */
const struct tool *tools_find(const struct tools *tools, const char *name);
/* New arrays, of those offered. */
json_t *tools_definitions(const struct tools *tools);
json_t *tools_names(const struct tools *tools);
/* Gives a stage's result the shape that events promise. False if its content is of no use. */
bool tools_tidy_result(json_t *result);
void tools_release(struct tools *tools);

#endif
