/* For fuzzers of files that are found rather than named: a home directory to put them in. */
#ifndef PI_FUZZ_FILES_H
#define PI_FUZZ_FILES_H

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/dirs.h"
#include "base/file.h"

static char *home;

static void remove_home(void)
{
	file_remove_tree(home);
}

/* The home is also pi's folder, and has a file with this content under each of the names. */
static void plant_files(const char *const *names, struct span content)
{
	if (!home) {
		if (!(home = mkdtemp(dirs_temporary("pi-fuzz.XXXXXX"))))
			abort();
		atexit(remove_home);
		setenv("HOME", home, 1);
		setenv("PI_CODING_AGENT_DIR", home, 1);
	}
	int fd = open(home, O_RDONLY);

	for (; *names; names++)
		if (file_replace_at(fd, *names, content, false) < 0)
			abort();
	close(fd);
}

#endif
