#include "session/lock.h"

#include <errno.h>
#include <fcntl.h>

/* A `count` of 0 stands for all bytes from that one on. */
static int change(int fd, short type, int byte, int count)
{
	struct flock lock = {
		.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = count
	};

	return fcntl(fd, F_SETLK, &lock);
}

int lock_try(int fd, int byte)
{
	return change(fd, F_WRLCK, byte, 1);
}

int lock_try_shared(int fd, int byte)
{
	return change(fd, F_RDLCK, byte, 1);
}

void lock_release_from(int fd, int byte)
{
	change(fd, F_UNLCK, byte, 0);
}

void lock_release(int fd, int byte)
{
	int saved = errno;

	change(fd, F_UNLCK, byte, 1);
	errno = saved;
}

bool lock_is_held(int fd, int byte, pid_t *holder)
{
	struct flock lock = {
		.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
	};
	bool held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	if (holder)
		*holder = held && lock.l_pid > 0 ? lock.l_pid : 0;
	return held;
}
