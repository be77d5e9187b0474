#ifndef PI_BASE64_H
#define PI_BASE64_H

#include "base/buf.h"

void base64_encode(struct buf *out, struct span bytes);
/* With - and _ for + and /, and no padding. */
void base64_encode_for_url(struct buf *out, struct span bytes);
/* Passes over padding and line breaks. False at any other byte that is not a digit. */
bool base64_decode(struct buf *out, struct span text);

#endif
