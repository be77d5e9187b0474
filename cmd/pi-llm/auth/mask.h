#ifndef PI_LLM_MASK_H
#define PI_LLM_MASK_H

#include "base/buf.h"

/* Puts *** for the secret in text, also where it is escaped as in JSON, C, a URL or HTML. */
void mask_secret(struct buf *text, const char *secret);

#endif
