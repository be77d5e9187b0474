/* Operations on whole files. A function that returns int is like a system call: it gives 0, or -1
 * with errno set. */
#ifndef PI_FILE_H
#define PI_FILE_H

#include <sys/types.h>

#include "base/buf.h"

/* The size limit for a file that a user names. */
enum { FILE_SIZE_MAX = 128 * 1024 * 1024 };

/* Append everything to *out. More than `limit` bytes is EFBIG. */
int file_read(const char *path, struct buf *out, size_t limit);
int file_read_all(int fd, struct buf *out, size_t limit);
/* From now on, file_read() calls `wait` before each read of a pipe, for a program that must heed
 * signals meanwhile. `wait` returns true once fd is readable, or false to fail with EINTR. */
void file_wait_with(bool (*wait)(int fd, void *context), void *context);
int file_write_all(int fd, struct span bytes);
/* Like mkdir -p, for path itself or for the folder that will hold it. */
int file_make_dirs(const char *path, mode_t mode);
int file_make_parent_dirs(const char *path, mode_t mode);
/* Gives dir_fd/name (mode 0600) its new content in one step. With `durable`, the content and the
 * name are on disk on return. */
int file_replace_at(int dir_fd, const char *name, struct span content, bool durable);
struct stat;
/* A number that differs after any change to the file. */
uint64_t file_stamp(const struct stat *status);
/* After a failed read or write: whether to try again. Waits for `events` if fd is non-blocking,
 * as an inherited descriptor may be. */
bool file_can_retry(int fd, short events);
/* Makes the names in the folder at dir_fd/path durable. */
int file_sync_folder(int dir_fd, const char *path);
/* Whether `path` is a folder, or a link to one. */
bool file_is_folder(const char *path);
/* Whether both paths lead to one file. */
bool file_is_same(const char *a, const char *b);
/* Like rm -rf. Errors are ignored. */
void file_remove_tree(const char *path);
/* Closes *fd unless it is -1, and makes it -1. Leaves errno alone. */
void file_close(int *fd);

#endif
