/* How to reach a server, from the command line or one entry of an mcpServers file. */
#ifndef PI_MCP_ENTRY_H
#define PI_MCP_ENTRY_H

#include "base/list.h"
#include "json/json.h"

#define STATELESS_VERSION "2026-07-28"

/* In seconds; 0 is no limit. */
struct timeouts {
	double silence_s; /* for an answer or progress */
	double total_s;
};

/* Where an entry comes from, which decides how its values expand and its tools are named. */
enum dialect { DIALECT_OPTIONS, DIALECT_FILE, DIALECT_PI };

/* Owns every string, those in the list too. */
struct config {
	char *name;   /* "" if it was given none */
	char *label;  /* names the server in messages */
	char *prefix; /* of its tools' names */
	char *choice; /* the options that choose it, as a shell would take them */
	enum dialect dialect;
	json_t *entry; /* as it was written; NULL for a command line */
	struct list argv;
	char *cwd;
	char *url; /* NULL for a server that we start */
	/* "env", "headers" and "oauth", each an object of strings. `commands` has a {field, key,
	 * command} for each string that is a command's output, to be filled in before a start. */
	json_t *values, *commands;
	struct timeouts timeouts;
	bool verbose;
};

/* Fills *config, which starts with its defaults, from one member of "mcpServers". On failure
 * returns false with the reason, which never quotes a value, in *error. */
bool config_read(struct config *config, json_t *entry, struct buf *error);
/* Puts the credentials among its values on the list of secrets, here and in the agent. */
void config_share_secrets(const struct config *config);
/* Its tools are then called mcp__NAME__TOOL or, if name is NULL, keep their own names. */
void config_set_name(struct config *config, const char *name);
/* A string of the entry's "oauth", borrowed, or NULL. */
const char *config_oauth(const struct config *config, const char *key);
/* A new array with a "NAME: VALUE" string for each of its headers. */
json_t *config_header_lines(const struct config *config);
void config_release(struct config *config);

/* What an entry lets the model have. A server that offers nothing is not started. */
bool config_offers_tool(const json_t *entry, const char *name);
bool config_offers_resources(const json_t *entry);
bool config_offers_anything(const json_t *entry);
/* For a tool on offer: "direct", "deferred", or "auto" if the entry does not say. */
const char *config_exposure(const json_t *entry, const char *name);

#endif
