/* Tools on demand. Many tools of MCP servers would cost more than the conversation, so they are
 * left out of the request until the model finds them with tool_search. */
#ifndef PI_LOOP_ON_DEMAND_H
#define PI_LOOP_ON_DEMAND_H

#include "session/session.h"
#include "tools/tools.h"

/* After tools_choose(): marks the tools to leave out, and offers tool_search if there are any. */
void on_demand_apply(struct tools *tools);
/* Takes up the tools that earlier runs of the session found. */
void on_demand_recall(struct tools *tools, const struct session *session);
/* Carries out a call of tool_search, and has the session record what it found. Returns a new
 * result.
 */
json_t *on_demand_search(struct tools *tools, struct session *session, const json_t *arguments);
/* Appends, for the system prompt, the instructions of each server whose tools are declared. */
void on_demand_add_instructions(const struct tools *tools, struct buf *prompt);

#endif
