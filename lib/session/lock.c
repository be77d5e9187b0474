#include "session/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static struct flock region(short type, int byte)
{
	return (struct flock){ .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };
}

static int change(int fd, int command, struct flock lock)
{
	int result;

	do
		result = fcntl(fd, command, &lock);
	while (result < 0 && errno == EINTR);
	return result;
}

int lock_wait(int fd, int byte)
{
	return change(fd, F_SETLKW, region(F_WRLCK, byte));
}

int lock_try(int fd, int byte)
{
	return change(fd, F_SETLK, region(F_WRLCK, byte));
}

int lock_try_shared(int fd, int byte)
{
	return change(fd, F_SETLK, region(F_RDLCK, byte));
}

void lock_release_from(int fd, int byte)
{
	change(fd, F_SETLK,
	       (struct flock){ .l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = byte });
}

void lock_release(int fd, int byte)
{
	int saved = errno;

	change(fd, F_SETLK, region(F_UNLCK, byte));
	errno = saved;
}

bool lock_is_held(int fd, int byte, pid_t *holder)
{
	struct flock lock = region(F_WRLCK, byte);
	bool held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	if (holder)
		*holder = held && lock.l_pid > 0 ? lock.l_pid : 0;
	return held;
}
