/* A scan lists the project's directory, and stores the files that are new or changed. */
#ifndef PI_CHECKPOINT_SCAN_H
#define PI_CHECKPOINT_SCAN_H

#include "store.h"

/* The caller sets the first four fields. */
struct scan {
	struct store *store;
	struct listing *known; /* an earlier scan */
	/* `known` is from just before a command. Each folder then stays ignored or not, as it was,
	 * so that a rename or a change to .gitignore makes no file look new or deleted. */
	bool follows;
	const json_t *own_files; /* absolute paths to leave out, beside sessions and our output */

	struct listing found;
	json_t *left_out;
};

/* Lists the whole directory, and the state of each repository. */
void scan_directory(struct scan *scan);
/* Lists one more path, even if nothing is there. A file is stored if it is no larger than
 * size_max. */
void scan_path(struct scan *scan, const char *path, uint64_t size_max);
/* Lists each known path that has not been found, as it may lie where the scan did not look. */
void scan_known_paths(struct scan *scan);
/* Lists and stores all that lies in a folder, ignored or not. */
void scan_whole_folder(struct scan *scan, const char *path);

#endif
