/* What a tool is, and what it may do with its call. Each call has a process to itself, which a
 * signal simply ends unless the tool has something to finish. Its exit frees what the call used,
 * unless the tool is tidy. */
#ifndef PI_TOOL_TOOL_H
#define PI_TOOL_TOOL_H

#include "proc/sink.h"

/* The most that a result shows the model. */
enum { RESULT_LINES_MAX = 2000, RESULT_BYTES_MAX = 50 * 1024 };

/* In seconds; 0 is none. */
struct timeouts {
	double usual, longest;
};

struct call {
	const struct tool *tool;
	const struct timeouts *timeouts;
	const char *id, *name;
	json_t *arguments; /* validated */
	json_t *variables; /* optional: for the programs that it runs */
	char *path;        /* for call_path() */
	bool wants_deltas; /* all of a command's output, as it comes */
	struct sink *out;

	/* The result. Each part is optional. */
	struct buf text;
	json_t *blocks; /* content that follows the text */
	json_t *details, *usage;
	bool terminate;
	bool continues; /* a result has gone out already, so this one is sent as "ended" */
};

/* A built-in tool's schema is made from a table of these, which ends with { 0 }. */
struct parameter {
	const char *name, *type;
	const char *description; /* only what the name does not say: every request pays for it */
	const char *choices;     /* optional: a JSON array */
	bool required;
	bool any_bytes;                 /* a string that may hold NUL */
	const struct parameter *fields; /* of each object in an array */
};

struct tool {
	const char *name, *description;
	const struct parameter *parameters;
	bool sequential, read_only;
	bool tidy;     /* leaves nothing behind in its process, which can then take another call */
	bool optional; /* offered to the model only on request */
	/* Fills in the result. False makes it an error. */
	bool (*run)(struct call *call);

	/* Set by the toolbox. */
	json_t *schema;
	const char *program;
};

extern const struct tool read_tool, write_tool, edit_tool, bash_tool, grep_tool, find_tool, ls_tool;

/* Runs an executable that has a manifest. */
bool external_run(struct call *call);

/* The "path" argument, or ".", as a file name. */
const char *call_path(struct call *call);
/* A numeric argument, rounded down and brought within `least` and a size that can be added to. */
size_t call_count(const struct call *call, const char *name, size_t least, size_t fallback);
/* Each adds a paragraph to the result's text. The second is false. */
void call_note(struct call *call, const char *format, ...) PRINTF_LIKE(2);
#define call_fail(...) (call_note(__VA_ARGS__), false)
/* Fails with "Cannot VERB PATH: " and errno's text. */
bool call_fail_on(struct call *call, const char *verb, const char *path);
/* Steals value. */
void call_set_detail_new(struct call *call, const char *key, json_t *value);
/* Reports progress, unless the reader is behind and has not asked for the delta, which is optional.
 * Steals both. */
void call_update_new(struct call *call, json_t *partial_result, json_t *delta);
/* Sends the result record, and releases what the call holds. */
void call_finish(struct call *call, bool succeeded);

#endif
