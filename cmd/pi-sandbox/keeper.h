/* The keeper is the parent of the sandboxed command. It passes signals on to the command, and kills
 * all that the command started when the command or pi-sandbox ends.
 *
 * It talks with pi-sandbox over a socket, in messages of one byte that may carry a descriptor:
 *	keeper:     ready
 *	pi-sandbox: start, with standard error
 *	keeper:     a descriptor to serve, if any: the proxy's socket, or Landlock's filter
 *	pi-sandbox: a signal's number, any number of times
 *	keeper:     the command's exit status, once nothing is left */
#ifndef PI_SANDBOX_KEEPER_H
#define PI_SANDBOX_KEEPER_H

#include <stdbool.h>

/* The socket, in the keeper. */
enum { KEEPER_FD = 3 };

/* As its first argument, these make pi-sandbox the keeper inside bubblewrap. */
#define KEEPER_ALONE "--keeper"
#define KEEPER_WITH_PROXY "--keeper-with-proxy"

/* `fd` is -1 for none. */
void keeper_send(int socket_fd, int byte, int fd);
/* Returns the byte, or -1 if the other side has gone. *fd (optional) is -1 if none came. */
int keeper_receive(int socket_fd, int *fd);
/* Be the keeper. confine() (optional) runs in the command's process, just before the command. */
_Noreturn void keeper_run(const char *const *command, bool wants_proxy, void (*confine)(void));
/* Kills and reaps every process below this one, which must be a subreaper. */
void keeper_kill_descendants(void);

#endif
