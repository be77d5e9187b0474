/* What all commands share: the session, the way to ask the other programs, and responses. */
#ifndef PI_RPC_RPC_H
#define PI_RPC_RPC_H

#include "agent/resolve.h"
#include "front/client.h"
#include "proc/toolkit_command.h"

/* A program needs its own grace, and then time to close its output. */
enum { ABORT_PATIENCE_MS = 3 * GROUP_GRACE_MS };

/* A command being handled. It fails if `error` has text. */
struct rpc_call {
	json_t *command;
	json_t *data; /* of the response; optional */
	struct buf error;
	bool deferred; /* a copy of it will be responded to */
};

/* From a command that starts it to its agent_settled, which may span several of pi-loop's runs. */
struct run {
	enum { RUN_NONE, RUN_PROMPT, RUN_COMPACTION } kind;
	enum { PHASE_WORKING, PHASE_BACKOFF, PHASE_ENDING } phase;
	struct rpc_call call; /* without a command if nobody awaits a response */
	json_t *settled, *compaction_end;
	bool has_begun, has_late_messages, aborted, ended;
};

struct rpc {
	struct sink out;
	struct group group; /* of every program but pi-loop */
	char *session;
	bool session_exists;
	bool session_is_ours; /* we chose its name, so it goes if it stays empty */
	bool keeps_no_session;
	const char *session_folder; /* for new ones; NULL: the usual place */

	struct settings
		settings; /* of flags and commands; they outweigh what a session remembers */

	struct resolved setup; /* in force, as of the current command */
	char *origin;          /* the directory that the flags were typed in */

	struct client client;
	struct run run;
	struct bash *bashes;
	struct watch pump;
	bool stopping;
};

/* A slow client holds a program back, but not one that we are waiting to see go. */
static inline bool rpc_may_pass_on(const struct rpc *rpc, bool is_aborted)
{
	return is_aborted || !sink_is_full(&rpc->out);
}

/* Reads what a run would now be started with, and enters its directory. */
void rpc_refresh(struct rpc *rpc, struct buf *error);
/* Returns the call to respond to later, in place of this one. */
struct rpc_call rpc_defer(struct rpc_call *call);
/* Sends the response, unless it is deferred, and releases the call. */
void rpc_respond(struct rpc *rpc, struct rpc_call *call);
/* Runs a quick program, with `input` (stolen; optional) as a line on its stdin. Returns a new array
 * of its lines, as JSON or else as strings, or NULL with the reason appended to *error. */
json_t *rpc_ask(struct rpc *rpc, const struct list *argv, json_t *input, struct buf *error);
/* Clients want a session's id before its first run, which would otherwise create it. */
bool rpc_ensure_session(struct rpc *rpc, struct buf *error);
/* rpc_ask() for pi-ctl or pi-queue on the session, which is created if need be. */
json_t *rpc_ask_session(struct rpc *rpc, const char *const *words, json_t *input,
			struct buf *error);
/* For when only success matters, and for when only the first line does. */
bool rpc_tell_session(struct rpc *rpc, const char *const *words, json_t *input, struct buf *error);
json_t *rpc_first_new(json_t *lines);
/* A new string with a message's text; NULL if that is blank. */
json_t *rpc_text_of(const json_t *message);

#endif
