/* The line under the prompt: the directory and its branch, the model, how full its context is, the
 * cost, and the guards. */
#ifndef PI_CHAT_STATUS_H
#define PI_CHAT_STATUS_H

#include "front/front.h"
#include "screen.h"

/* Starts as { 0 }, but for the first field. */
struct status {
	struct front *front;
	json_t *model; /* as pi-llm describes it; NULL if it can't be used */
	struct buf location;
	struct meter meter;
};

/* Asks the other programs anew. Unless screen is NULL, it shows why a model can't be used. */
void status_refresh(struct status *status, struct screen *screen);
/* The model's name, or `for_stage` if an --llm-cmd runs with no name given. */
const char *status_model_name(const struct status *status, const char *for_stage);
/* Appends the parts, with SEPARATOR between them. */
void status_describe(const struct status *status, struct buf *out);
void status_release(struct status *status);

#endif
