/* Locks on single bytes of a file. They die with their holder and are not inherited. Closing any
 * descriptor of the file drops them, so a process opens a lock file once. */
#ifndef PI_LOCK_H
#define PI_LOCK_H

#include <stdbool.h>
#include <sys/types.h>

/* Never waits. Returns 0, or -1 with errno set. */
int lock_try(int fd, int byte);
/* The same for a lock that others may share. */
int lock_try_shared(int fd, int byte);
void lock_release(int fd, int byte);
/* Releases that byte and all after it. */
void lock_release_from(int fd, int byte);
/* Whether another process holds it. *holder (optional) is its id, or 0 if we can't see it. */
bool lock_is_held(int fd, int byte, pid_t *holder);

#endif
