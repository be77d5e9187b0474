/* Turns any transcript into messages that a provider accepts. This is the one place where history
 * is repaired. Messages come one at a time and only their encoding is kept, so a turn costs what
 * is new. What follows the last assistant message is held too, since more may join it. */
#ifndef PI_LLM_HISTORY_H
#define PI_LLM_HISTORY_H

#include "wire/encoder.h"

/* How things stood just before an assistant message opened a turn. */
struct turn_start {
	size_t count, wire_id_count;
	int64_t newest_timestamp;
	struct body body; /* of its text, only the length may be used */
};

struct history {
	struct body body;
	size_t count; /* of messages given */
	int64_t newest_timestamp;
	json_t *wire_ids;      /* those in use */
	bool replays_thinking; /* some reply goes back with any thinking that it has */
	struct turn_start *turns;
	size_t turn_count;

	/* The open turn: the last assistant message's calls, their results, and what users said. */
	char *assistant;
	struct content calls;
	struct buf *results;
	struct buf said;     /* the content of user messages, a line each */
	bool is_complete;    /* body includes the open turn */
	struct body settled; /* body before the open turn joined it; a copy as in turn_start */
};

/* Borrows model until history_release(). */
void history_init(struct history *history, const struct model *model);
/* Forgets all but the first `keep` messages, and adds an array of others: valid JSON on one line,
 * of any shape. To forget any, a turn must have begun there and the first new message must begin
 * one; if not, returns false and leaves a history that is only fit to be released. */
bool history_replace(struct history *history, size_t keep, struct span messages);
/* Adds a user's content that counts as no message. */
void history_add_user(struct history *history, struct span content);
/* Makes history->body whole, as if no more were to come. More may still be added. */
void history_complete(struct history *history);
void history_release(struct history *history);

#endif
