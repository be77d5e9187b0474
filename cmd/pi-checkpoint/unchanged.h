/* Most of a scan's time goes on finding that files have not changed. So threads check the items of
 * the earlier scan from its end backwards, until they meet the new scan. */
#ifndef PI_CHECKPOINT_UNCHANGED_H
#define PI_CHECKPOINT_UNCHANGED_H

#include "store.h"

/* `known` must stay as it is until unchanged_end(). */
void unchanged_begin(const struct store *store, const struct listing *known);
/* Takes an item of `known`. False if it has changed, or has not been checked yet. */
bool unchanged_includes(const struct item *item);
void unchanged_end(void);

#endif
