/* A token is renewed by a process of its own, `pi-mcp --renew`, outside our process group. The
 * server may spend the old refresh token as soon as it is sent, so the new one must be stored even
 * if we are killed meanwhile. */
#ifndef PI_MCP_RENEWAL_H
#define PI_MCP_RENEWAL_H

#include "config/entry.h"

/* As token_file_fresh(). Waits on the reactor. */
json_t *renewal_run(const struct config *config, const char *rejected, struct buf *error);
/* From now on no renewal is waited for. */
void renewal_stop_waiting(void);
/* The other process: reads what renewal_run() sends. Returns the exit status. */
int renewal_serve(void);

#endif
