/* Output of any length in bounded memory: its end for the model, the whole in a spill file. */
#ifndef PI_TOOL_CAPTURE_H
#define PI_TOOL_CAPTURE_H

#include "tool.h"

/* Starts as { 0 }. */
struct capture {
	struct buf tail;
	uintmax_t size, newlines;
	size_t unsent; /* the end of the tail that no update has had as its delta */

	char *spill_path; /* NULL until the output outgrows a result */
	int spill_fd, spill_errno;
};

void capture_add(struct capture *capture, struct span bytes);
/* Sends the last few lines as an update, with all that is new if the call wants deltas. Those that
 * are not the last end between characters. */
void capture_report(struct capture *capture, struct call *call, bool is_last);
/* Puts what fits in the call's text, and says where the rest is. Returns the
 * length of what fitted. */
size_t capture_finish(struct capture *capture, struct call *call);

#endif
