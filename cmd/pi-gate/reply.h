/* The gate's reply to one request of the before-tool stage. */
#ifndef PI_GATE_REPLY_H
#define PI_GATE_REPLY_H

#include "files.h"

/* Each returns a new reference. The first may ask the user. */
json_t *reply_to(struct gate *gate, const json_t *request);
json_t *reply_to_fault(const char *fault);
/* Stores "always" for the request's call, without asking. */
bool reply_remember(const json_t *request, struct buf *error);

#endif
