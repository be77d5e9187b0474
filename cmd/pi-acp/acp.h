/* The sessions that an editor has open, and the requests that it makes about them. */
#ifndef PI_ACP_H
#define PI_ACP_H

#include "front/front.h"
#include "wire.h"

/* What all sessions share. */
struct acp {
	struct settings flags;
	struct session_options options; /* -s and -c are for the first new session */
	bool shows_notices;             /* the editor can */
	struct editor_session *sessions;
};

struct editor_session {
	struct acp *acp;
	char *id;       /* what -s takes, so that a later process finds the session by it */
	char *mcp_file; /* the editor's MCP servers; NULL if it has none */
	struct front front;
	struct meter meter;
	json_t *model; /* as catalog.h describes it */
	bool has_prompted;
	json_t *open_calls; /* each {id, shown}, where `shown` is the editor's tool call */

	/* From a session/prompt to its answer, which spans several runs if calls wait. */
	struct turn {
		json_t *request_id; /* NULL between turns */
		json_t *offer;      /* the gate's wider "always" for the call that waits, or NULL */
		bool expects_prompt; /* the next prompt is the editor's own, which it shows itself
				      */
		bool streamed_text, streamed_thinking; /* of the reply under way */
		bool is_cancelled, has_run, was_cut_off;
		int64_t reply_count; /* of the current run */
	} turn;

	struct editor_session *next;
};

/* A request or notification from the editor. It is refused with `code` if `error` gets text. */
struct request {
	struct acp *acp;
	json_t *id, *params;
	struct editor_session *session; /* the open session that it names, or NULL */
	enum wire_error code;           /* starts as WIRE_BAD_PARAMS */
	struct buf error;
};

typedef void method(struct request *request);

/* methods.c: handles one message, for service_run(). */
void methods_take(void *acp, json_t *message, const char *fault);

/* session.c */
method do_new, do_load, do_resume, do_close, do_list;
/* Cancels the session's work, and frees it. */
void session_end(struct editor_session *session);

/* choices.c */
method do_set_option;
/* A new list of the model and the thinking level, as configOptions. */
json_t *choices_describe(struct editor_session *session);
void choices_send_commands(struct editor_session *session);

/* turn.c */
method do_prompt, do_cancel;
/* Takes the editor's response to the session's permission request. */
void turn_take_permission(struct editor_session *session, const json_t *response);
/* Passes on what the session's server has said. False if there was nothing. */
bool turn_attend(struct editor_session *session);
/* Cancels any turn, and waits until the server has gone. */
void turn_stop_server(struct editor_session *session);

/* prompt.c: a new user message from the blocks of a prompt, or NULL after appending to *error. */
json_t *prompt_to_message(const json_t *blocks, struct buf *error);

/* updates.c: session/update notifications. */
/* Steals the members. */
void updates_send_new(const struct editor_session *session, const char *kind, json_t *members);
/* Both are optional. An editor that can't show notices is sent none. */
void updates_warn(const struct editor_session *session, const char *title, const char *description);
/* Asks pi-ctl how full the context is and what the session has cost, and sends that. */
void updates_measure(struct editor_session *session);
void updates_take_event(struct editor_session *session, const json_t *event);
void updates_replay(struct editor_session *session, const json_t *message);
/* A new array of the text and image blocks of a message or result, in the protocol's shapes. */
json_t *updates_blocks_of(const json_t *message);

/* calls.c: tool calls, which these functions know by the model's ids. */
/* A stored call is not `is_live`. Returns the editor's tool call, borrowed. */
json_t *calls_announce(struct editor_session *session, const char *id, const char *name,
		       json_t *arguments, bool is_live);
/* The result is optional. */
void calls_update(struct editor_session *session, const char *id, const char *status,
		  const json_t *result);
/* Ends the call that a record names by its toolCallId and isError. */
void calls_end(struct editor_session *session, const json_t *record, const json_t *result);
/* Marks the calls that are still open as failed. */
void calls_fail_open(struct editor_session *session);
/* Shows that front.waiting waits, and returns a new tool call for the question about it. */
json_t *calls_show_waiting(struct editor_session *session);

#endif
