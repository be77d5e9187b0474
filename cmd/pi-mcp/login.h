/* --login and --logout. Each says what happened on stderr, and returns the exit status. */
#ifndef PI_MCP_LOGIN_H
#define PI_MCP_LOGIN_H

#include "server.h"

int login(struct server *server);
int logout(const struct server *server);

#endif
