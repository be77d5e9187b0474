/* Messages from a stream that users hand us: a message a line, a run's events, or a session file.
 */
#ifndef PI_MESSAGE_INPUT_H
#define PI_MESSAGE_INPUT_H

#include "json/json.h"

/* A new array of the messages in text, which is consumed. NULL after appending "line N: why" to
 * *error. */
json_t *message_input_parse(struct buf *text, struct buf *error);

#endif
