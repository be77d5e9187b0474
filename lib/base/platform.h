/* System calls that POSIX.1-2008 lacks. -DPI_POSIX builds the portable side. */
#ifndef PI_PLATFORM_H
#define PI_PLATFORM_H

#include <sys/types.h>

#include "base/buf.h"

/* A pipe that is closed on exec. */
int platform_pipe(int fds[2]);
/* Closes every descriptor from `first` on. Safe between vfork and exec. */
void platform_close_from(int first);
/* The running program's absolute path, the caller's to free, or NULL. */
char *platform_own_path(const char *argv0);
/* Sets the name that ps shows for this process. */
void platform_name_process(const char *name);
/* Opens fd's pipe or terminal again, non-blocking. Setting the flag on fd itself would affect the
 * other processes that share fd. Returns -1 if that is not possible. */
int platform_reopen_for_writing(int fd);
/* Whether the reader of the pipe that fd writes to has bytes left; false if that is unknown. */
bool platform_pipe_holds_bytes(int fd);
/* A descriptor for the working directory, good for fchdir() even where it is not readable. */
int platform_open_cwd(void);
/* Both are 0 if fd is no terminal, or one that was never given a size. */
void platform_terminal_size(int fd, int *columns, int *rows);
/* Makes fd the controlling terminal of the session that the caller leads. Safe after vfork. */
int platform_take_terminal(int fd);
/* Whether a process of that group has /dev/tty open. Where that is unknown: whether one could. */
bool platform_group_uses_terminal(pid_t group);
/* A new path by which to read a removed file of that name, which the nearest `program` among this
 * process's ancestors still has open. NULL if there is none, and on any system but Linux. */
char *platform_find_ancestors_file(const char *program, const char *name);
/* A file's extended attributes, its ACL included; only Linux has them here. The first appends them
 * to *out in a form that only the second reads. The third does both. */
int platform_read_attributes(int fd, struct buf *out);
int platform_write_attributes(int fd, struct span attributes);
int platform_copy_attributes(int from, int to);
/* True if a folder's entry says that it is a regular file; false if it takes lstat() to tell. */
struct dirent;
bool platform_is_plain_file(const struct dirent *entry);
/* When a file was made, in nanoseconds; 0 if the system does not say. A link is not followed. */
uint64_t platform_birth_time(int dir_fd, const char *path);
/* Gives the system the memory that was freed, which glibc would keep for reuse. */
void platform_return_memory(void);
/* Fills in at most 256 random bytes. */
void platform_random(void *bytes, size_t count);
/* Runs start(context), which must exec or _exit, in a new process without copying this one. */
pid_t platform_start_process(void (*start)(void *), void *context);

#endif
