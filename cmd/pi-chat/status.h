/* The line under the prompt: the directory and its branch, the model, how full its context is, the
 * cost, and the guards. */
#ifndef PI_CHAT_STATUS_H
#define PI_CHAT_STATUS_H

#include "front/front.h"
#include "screen.h"

/* Starts as { 0 }. */
struct status {
	json_t *model;       /* as pi-llm describes it; NULL if it can't be used */
	struct buf location; /* empty outside a git repository */
	uint64_t stamp;      /* of the session's file */
	json_t *stats;       /* as pi-ctl gave them then */
	double tokens, window, cost, budget;
	bool names_model, has_gate, has_sandbox;
};

/* Asks the other programs anew. Unless screen is NULL, it shows why a model can't be used. */
void status_refresh(struct status *status, struct front *front, struct screen *screen);
/* Whether another program has changed the conversation since the last refresh. */
bool status_is_stale(const struct status *status, struct front *front);
/* Keeps the figures up during a run. */
void status_count(struct status *status, struct span usage, bool is_reply);
/* The model's name, or `for_stage` if an --llm-cmd runs with no name given. */
const char *status_model_name(const struct status *status, const char *for_stage);
/* Appends the parts, with SEPARATOR between them. */
void status_describe(const struct status *status, struct buf *out);
void status_release(struct status *status);

#endif
