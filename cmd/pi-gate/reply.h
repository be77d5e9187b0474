/* The gate's reply to one request of the before-tool stage. */
#ifndef PI_GATE_REPLY_H
#define PI_GATE_REPLY_H

#include "files.h"

/* Each returns a new reference. The first may ask the user. */
json_t *reply_to(struct gate *gate, const json_t *request);
json_t *reply_to_fault(const char *fault);
/* The wider "always" that a question would offer: {label, rules}, or {} if there is none. */
json_t *reply_offer(struct gate *gate, const json_t *request);
/* Stores "always" for the request's call or, if it has any, for its "rules". */
bool reply_remember(const json_t *request, struct buf *error);

#endif
