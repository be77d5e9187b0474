/* A session that the editor has open, and the settings and commands that it is offered. */
#ifndef PI_ACP_SESSION_H
#define PI_ACP_SESSION_H

#include "front/front.h"
#include "updates.h"
#include "wire.h"

struct editor_session {
	char *id; /* what -s takes, so that a later process finds the session by it */
	char *directory;
	char *mcp_file; /* the editor's MCP servers; NULL if it has none */
	struct front front;
	struct updates updates;
	bool has_prompted;

	/* From a session/prompt to its answer, which spans several runs if calls wait. */
	struct turn {
		json_t *request_id; /* NULL between turns */
		json_t *last_reply; /* of the current run */
		int64_t reply_count;
		json_t *question; /* the record of `pi-ctl pending` that the editor is asked about
				   */
		json_int_t question_id;
		bool has_run, is_cancelled;
	} turn;

	struct editor_session *next;
};

/* What all sessions share. */
struct acp {
	struct settings flags;
	struct session_options options; /* -s and -c are for the first new session */
	struct group helpers;
	json_t *capabilities; /* the editor's */
	struct editor_session *sessions;
};

struct editor_session *session_find(const struct acp *acp, const char *id);
/* Opens the stored session at `path`, which it takes, or with NULL a new one. The request gives its
 * "cwd" and "mcpServers". Returns NULL after refusing the request. */
struct editor_session *session_open(struct acp *acp, const struct request *request, char *path);
/* Frees a session whose server has been stopped. */
void session_free(struct acp *acp, struct editor_session *session);

/* A new list of the model and the thinking level, as configOptions. */
json_t *session_describe_options(struct editor_session *session);
void session_set_option(struct editor_session *session, const struct request *request);
void session_send_commands(struct editor_session *session);
/* Asks pi-ctl for the figures, and sends them. */
void session_send_usage(struct editor_session *session);

#endif
