/* --sandbox: the pi-sandbox command that the tool stages run under, and what a run does around it.
 * Every function does nothing, and succeeds, when there is no sandbox. */
#ifndef PI_LOOP_SANDBOX_H
#define PI_LOOP_SANDBOX_H

#include "agent/resolve.h"
#include "run/chain.h"
#include "run/halt.h"

/* Starts as { 0 }, and must outlast the stages. The lists own their words, and are empty when
 * there is no sandbox. */
struct sandbox {
	struct list command;
	struct list writable;   /* pi-prompt's options for the folders that a tool can change */
	struct buf description; /* for the system prompt */
	/* pi-tool's list, from the trial of the sandbox; NULL under --tool-cmd. So pi-tool need not
	 * start, nor the project be searched for what to protect, before the first call. */
	json_t *tool_list;
	char *session, *directory, *private_folder;
	bool is_landlock, had_pi_folder, has_named_home;
};

/* Sets aside what an earlier sandbox left that could run outside. Call it before reading a
 * project's settings, with or without a sandbox. `directory` is optional. False if an abort may
 * have cut that short; the run must then not start. */
bool sandbox_clear_up(const char *directory, const struct halt *halt);
/* Moves the folders that a tool can write to the end of the stages' PATH. */
void sandbox_order_path(struct resolved *resolved);
/* Tries the sandbox out. Returns false after appending to *error why it can't work. */
bool sandbox_open(struct sandbox *sandbox, const struct resolved *resolved,
		  const struct list *rules_files, struct group *group, struct buf *error);
/* Puts stages that have not started into the sandbox. */
void sandbox_confine(const struct sandbox *sandbox, struct chain *stages);
/* After a call: adds to its result what the sandbox refused. Returns false, with the
 * reason appended to *error, if a protected file was changed; that must fail the run. */
bool sandbox_review_call(const struct sandbox *sandbox, const struct halt *halt, const char *tool,
			 json_t *result, struct buf *error);
/* Sets aside what the run's tools made that could run outside, and returns as the above. Unless
 * `keep_running`, it first ends the sandboxed stages, within the halt's grace. The next
 * run then starts them afresh, and so protects the files as they are by then. */
bool sandbox_end_run(struct sandbox *sandbox, struct chain *stages, bool keep_running,
		     const struct halt *halt, struct buf *error);
void sandbox_release(struct sandbox *sandbox);

#endif
