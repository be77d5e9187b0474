/* Turns any transcript into messages that a provider accepts. This is the one place where history
 * is repaired. Messages come one at a time and only their encoding is kept, so a turn costs what
 * is new. What follows the last assistant message is held too, since more may join it. */
#ifndef PI_LLM_HISTORY_H
#define PI_LLM_HISTORY_H

#include "wire/encoder.h"

struct history {
	struct body body;
	size_t count; /* of messages given */
	int64_t newest_timestamp;
	json_t *wire_ids; /* those in use */

	/* The open turn: the last assistant message's calls, their results, and what users said. */
	char *assistant;
	struct content calls;
	struct buf *results;
	struct buf said;     /* the content of user messages, a line each */
	bool is_complete;    /* body includes the open turn */
	struct body settled; /* then, body as it was before; only its numbers are valid */
};

/* Borrows model until history_release(). */
void history_init(struct history *history, const struct model *model);
/* message is valid JSON on one line, of any shape. */
void history_add(struct history *history, struct span message);
/* Makes history->body whole, as if no more were to come. More may still be added. */
void history_complete(struct history *history);
void history_release(struct history *history);

#endif
