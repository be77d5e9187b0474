/* Providers' keys, kept out of results, and so out of sessions and requests. This guards against
 * an accident such as `env`, not against a model that means to get them. */
#ifndef PI_SECRETS_H
#define PI_SECRETS_H

#include "json/json.h"

#define SECRET_MASK "[key hidden by pi-tool]"

/* Learns them from the environment and from pi's files. */
void secrets_load(void);
bool secrets_has_mask(struct span text);
void secrets_mask(struct buf *text);
/* In every string of the value. Takes NULL. */
void secrets_mask_json(json_t *value);
/* The text without an end that more output may turn into a key. */
struct span secrets_settled(struct span text);

#endif
