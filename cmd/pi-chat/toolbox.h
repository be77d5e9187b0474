/* The commands about what the agent can use: its tools, MCP servers, gates and background jobs. */
#ifndef PI_CHAT_TOOLBOX_H
#define PI_CHAT_TOOLBOX_H

#include "chat.h"

void do_tools(struct chat *chat, const char *list);
void do_mcp(struct chat *chat);
void do_gate(struct chat *chat, const char *rules);
void do_jobs(struct chat *chat);

/* A new array of pi-tool's tools, each with its name as "label". */
json_t *toolbox_list(struct chat *chat);

#endif
