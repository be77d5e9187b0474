/* What grep and find share: a run of ripgrep over the call's path, whose finds make a listing. */
#ifndef PI_TOOL_RIPGREP_H
#define PI_TOOL_RIPGREP_H

#include "base/glob.h"
#include "base/list.h"
#include "search/listing.h"
#include "search/survey.h"

struct search {
	struct list arguments;
	const char *glob; /* optional; not given to ripgrep, which would then undo .gitignore */
	bool glob_ignores_case;
	struct glob *pattern;
	bool has_lines; /* each path comes with a line, as "12:match" or "11-context" */
	/* The path is relative to the call's, and ends in NUL. False ends the search. Without
	 * `has_lines`, an empty path follows the last. */
	bool (*take)(struct search *search, struct span path, struct span line);
	struct survey survey;
	struct buf prefix; /* what makes such a path work from the working directory */
	struct listing listing;
	const char *if_empty;
};

bool ripgrep_run(struct call *call, struct search *search);
/* As strcmp(), in the order of finds: what a folder holds comes right after the folder's name. */
int ripgrep_order(const char *a, const char *b);
/* Whether the call's "hide" argument, which a gate adds, leaves out such a path. */
bool ripgrep_hides(const struct search *search, struct span path);

#endif
