/* What a hook may reply. A reply that decides nothing must not pass for consent. */
#ifndef PI_LOOP_HOOK_REPLY_H
#define PI_LOOP_HOOK_REPLY_H

#include "proc/stage.h"

enum hook_kind { HOOK_BEFORE_TOOL, HOOK_AFTER_TOOL, HOOK_STOP_AFTER_TURN };

/* Asks the hook. Returns a new reply, which is {} or decides something, and in which each known
 * field has the right type. A field that was null is left out. Returns NULL after appending to
 * *error how the hook failed. */
json_t *hook_ask(struct stage *hook, enum hook_kind kind, json_t *request, struct buf *error);

#endif
