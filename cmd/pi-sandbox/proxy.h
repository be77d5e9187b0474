/* The HTTP proxy behind net:HOST. It runs outside, on a socket that was made inside. */
#ifndef PI_SANDBOX_PROXY_H
#define PI_SANDBOX_PROXY_H

#include "sandbox.h"

/* On the sandbox's own loopback, where no other port is taken yet. */
enum { PROXY_PORT = 31280 };

/* Inside: a listening socket, or -1. */
int proxy_listen(void);
/* Outside: serves that socket from a new process, which dies with this one. */
void proxy_start(const struct sandbox *box, int listener);

#endif
