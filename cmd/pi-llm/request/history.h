/* Turns any transcript into messages that a provider accepts. This is the one place where history
 * is repaired. Messages come one at a time and only their encoding is kept, so a turn costs what
 * is new; those of a turn whose calls are not all answered are held until it closes. */
#ifndef PI_LLM_HISTORY_H
#define PI_LLM_HISTORY_H

#include "wire/wire.h"

/* How far the encoding has come. */
struct history_position {
	size_t len, marker_at;
	int64_t tokens; /* an estimate */
	bool after_results;
};

struct history {
	struct body body;
	struct history_position at;
	struct history_position settled; /* without the open turn, which may yet change */
	size_t count;                    /* of messages given */
	int64_t newest_timestamp;
	json_t *wire_ids; /* those in use */

	/* The open turn: an assistant message, each call's result, and what came between them. */
	char *assistant;
	struct content calls;
	struct buf *results;
	size_t unanswered;
	struct buf postponed; /* the content of user messages, a line each */
};

/* Borrows model until history_release(). */
void history_init(struct history *history, const struct model *model);
/* message is valid JSON on one line, of any shape. */
void history_add(struct history *history, struct span message);
/* Makes history->body whole, as if no more were to come. More may still be added. */
void history_complete(struct history *history);
void history_release(struct history *history);

#endif
