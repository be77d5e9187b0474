/* --gate: a pi-gate for each file of rules, at the end of the before-tool hooks. */
#ifndef PI_LOOP_GATE_H
#define PI_LOOP_GATE_H

#include "agent/resolve.h"
#include "run/chain.h"

/* Starts as { 0 }, and must outlast the hooks. */
struct gates {
	struct stage_host *host;
	struct list *commands; /* those of the agents above, then our own; each owns its words */
	size_t count;
	struct list files; /* of their rules, with those that are included; owned */
	bool is_reviewed;
};

/* Tries each gate out. Returns false after appending to *error why one can't work. */
bool gates_open(struct gates *gates, const struct resolved *resolved, struct stage_host *host,
		struct buf *error);
/* Warns, once, of each rule that names none of these tools. Steals the array of names. */
void gates_review_new(struct gates *gates, json_t *tools);
void gates_add_to(const struct gates *gates, struct chain *hooks);
/* For a server's next run, as the rules may have changed. Fails if they have gone bad. */
bool gates_renew(const struct gates *gates, struct chain *hooks, struct buf *error);
void gates_release(struct gates *gates);

#endif
