/* A person's sign-in: OAuth's authorization code grant, with PKCE. */
#ifndef PI_MCP_BROWSER_H
#define PI_MCP_BROWSER_H

#include "config/entry.h"

/* Fills in a record as account.h describes it. False after appending the reason to *error. */
bool browser_sign_in(const struct config *config, json_t *record, struct buf *error);

#endif
