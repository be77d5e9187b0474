/* Keeps the secrets of pi/secrets.h out of what tools print, and so out of sessions and requests.
 * This guards against an accident such as `env`, not against a model that means to get them. */
#ifndef PI_MASK_H
#define PI_MASK_H

#include "json/json.h"

#define SECRET_MASK "[key hidden by pi-tool]"

/* For output that is still growing, or has yet to be cut: hides whole secrets. */
void mask_whole_secrets(struct buf *text);
/* Such output, without an end that more output may turn into a secret. */
struct span mask_settled(struct span text);

/* For finished text, which a program that knew no secrets may have cut: also hides the start or
 * end of a secret where the rest seems to have been cut off. */
void mask_text(struct buf *text);
/* The same for every string and key in the value. Takes NULL. */
void mask_json(json_t *value);
/* The same for the partialResult of an update, whose text may repeat or continue that of the one
 * before. *begun starts empty for each call, and holds the start of a secret in between. */
void mask_update(json_t *partial_result, struct buf *begun);

/* Whether a call may run: false, with the reason appended to *error, if its arguments could put the
 * mask's text in place of a real key. */
bool mask_allows_call(const char *tool, json_t *arguments, struct buf *error);

#endif
