/* Whole assistant messages out of what an llm stage gave, however little that was. */
#ifndef PI_LOOP_REPLY_H
#define PI_LOOP_REPLY_H

#include "model/partial.h"

/* From a done or error record, which it may change. NULL, with the reason appended to *error, if
 * the record is of no use. */
json_t *reply_from_record(json_t *record, const struct partial *partial, struct buf *error);
/* From what was streamed before the stage failed or was aborted. */
json_t *reply_cut_short(const struct partial *partial, const char *stop_reason, const char *why);
/* Makes an error of a reply that claims to be whole, but has only thinking or nothing. */
bool reply_fail_if_empty(json_t *reply);

#endif
