#ifndef PI_BASE64_H
#define PI_BASE64_H

#include "base/buf.h"

void base64_encode(struct buf *out, struct span bytes);
/* Passes over padding and line breaks. False at any other byte that is not a digit. */
bool base64_decode(struct buf *out, struct span text);

#endif
