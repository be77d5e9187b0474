#include "guard/ancestor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/platform.h"

#define OFFER_NAME "pi-accounts"

void ancestor_offer(const struct session_dir *dir, struct span text)
{
	static int fd = -1;

	if (fd < 0 && text.len) {
		fd = openat(dir->fd, OFFER_NAME, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
		unlinkat(dir->fd, OFFER_NAME, 0);
	}
	if (fd >= 0 &&
	    (pwrite(fd, text.data, text.len, 0) < 0 || ftruncate(fd, (off_t)text.len) < 0))
		file_close(&fd);
}

void ancestor_read_offer(struct buf *text)
{
	char *path = platform_find_ancestors_file("pi-loop", OFFER_NAME);

	if (path)
		file_read(path, text, FILE_SIZE_MAX);
	free(path);
}
