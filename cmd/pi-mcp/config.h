/* How to reach a server, from the command line or an mcpServers file. */
#ifndef PI_MCP_CONFIG_H
#define PI_MCP_CONFIG_H

#include "base/list.h"
#include "json/json.h"

/* In seconds; 0 is no limit. */
struct timeouts {
	double silence_s; /* for an answer or progress */
	double total_s;
};

/* Owns every string, those in the lists too. */
struct config {
	char *label;  /* names the server in messages */
	char *prefix; /* of its tools' names */
	struct list argv, env;
	char *cwd;
	char *url; /* NULL for a server that we start */
	struct list headers;
	struct timeouts timeouts;
	bool verbose;
};

/* Fills *config, which starts with its defaults, from one member of "mcpServers". On failure
 * returns -1 with the reason, which never quotes a value, in *error, which must start empty. */
int config_read(struct config *config, json_t *entry, struct buf *error);
/* Its tools are then called mcp__NAME__TOOL or, if name is NULL, keep their own names. */
void config_set_name(struct config *config, const char *name);
bool config_is_enabled(const json_t *entry);
void config_release(struct config *config);

#endif
