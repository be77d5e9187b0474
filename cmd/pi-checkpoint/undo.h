/* The commands that users type. Each returns the exit status, or exits with status 1. */
#ifndef PI_CHECKPOINT_UNDO_H
#define PI_CHECKPOINT_UNDO_H

#include "runs.h"

struct undo {
	struct runs runs;
	struct session session;
	bool all, force;
};

int undo_show_diff(struct undo *undo);
int undo_go_back(struct undo *undo);
int undo_go_forward(struct undo *undo);

#endif
