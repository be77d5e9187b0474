#ifndef PI_COMPACT_MESSAGE_TEXT_H
#define PI_COMPACT_MESSAGE_TEXT_H

#include "json/json.h"

/* Appends a message as plain text for the summariser: long results and arguments clipped, and
 * nothing of a message that the model never saw. */
void message_text_for_summary(struct buf *out, json_t *message);

#endif
