/* One tool call, from tool_execution_start to its result message. */
#ifndef PI_LOOP_CALL_H
#define PI_LOOP_CALL_H

#include "guard/checkpoint.h"
#include "guard/spending.h"
#include "run/transcript.h"
#include "tools/hooks.h"
#include "tools/tools.h"

#define CALL_CANCELLED "The user cancelled this call, which may have done part of its work."

/* What every call goes through. */
struct caller {
	struct halt *halt;
	struct events *events;
	struct transcript *transcript;
	struct tools *tools;
	struct hooks *hooks;
	struct checkpoint *checkpoint;
	struct spending *spending;
	const struct resolved *setup;
	size_t spender_count; /* of the calls that run together, those that could start an agent */
	json_t *pending;      /* the ids of the calls that have begun and not ended */
	json_t *cancelled;    /* the set of those that pi-ctl wants ended */
};

struct tool_call {
	json_t *block;           /* as the model sent it; borrowed from the reply */
	const struct tool *tool; /* NULL if it is unknown */
	json_t *arguments;       /* validated */
	json_t *id;              /* as its stage knows it, while it runs */
	struct job *job;         /* while it runs */
	int64_t started_ms;      /* 0 if it never ran */
	json_t *result;
	const json_t *note; /* from open_calls_read(), if an earlier run deferred the batch */
	const char
		*changed_file; /* the file of an approved write or edit, if it has changed since */
	json_t *deferral;      /* the reason, if a hook defers it */
	bool is_rewritten;     /* a hook has changed its arguments */
	bool terminates;       /* a hook blocked it, and asked not to go back to the model */
	bool cancel_sent;
	struct buf begun_secret; /* see mask_update() */
	char tag[40]; /* names it to the agents that it starts, as its id may not be unique */
};

/* Announces, validates and asks the hook. A call that fails there has ended on return. */
void call_prepare(struct caller *caller, struct tool_call *call, json_t *reply);
/* Stores, before any of these prepared calls is launched, what must outlast a crash. */
void calls_commit(struct caller *caller, const struct tool_call *calls, size_t count);
/* Sends a prepared call to its stage, or ends it if that can't be done. */
void call_launch(struct caller *caller, struct tool_call *call);
/* Takes an update or the result. False if the record is not one. */
bool call_take_record(struct caller *caller, struct tool_call *call, json_t *record);
/* Ends a call that was launched: with its result if one came, else with `trouble`. */
void call_finish(struct caller *caller, struct tool_call *call, const char *trouble);
/* For struct background: masks an "ended" record, has the after-tool hooks revise it, and charges
 * its usage. */
void caller_revise_ended(const json_t *job, json_t *ended, void *context);
/* Marks the calls with these ids, or with none all, and returns a new array of those it knows. */
json_t *caller_cancel(struct caller *caller, const json_t *ids);
bool call_is_cancelled(const struct caller *caller, const struct tool_call *call);
/* Stores that some of these prepared calls wait for approval, and releases them all unrun. */
void calls_defer(struct caller *caller, struct tool_call *calls, size_t count);
/* Stores that these calls have not started, where no hook has had their reply stored as held. */
void calls_hold_back(struct caller *caller, const struct tool_call *calls, size_t count);
/* Adds the result message to the transcript and to results, and releases the call. Returns
 * whether the result asks to terminate. */
bool call_record(struct caller *caller, struct tool_call *call, json_t *results);

#endif
