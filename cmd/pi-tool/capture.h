/* Output of any length in bounded memory: its end for the model, the whole in a spill file. */
#ifndef PI_TOOL_CAPTURE_H
#define PI_TOOL_CAPTURE_H

#include "tool.h"

/* Starts as { 0 }. */
struct capture {
	struct buf tail;
	uintmax_t size, newlines;

	char *spill_path; /* NULL until the output outgrows a result */
	int spill_fd, spill_errno;
};

void capture_add(struct capture *capture, struct span bytes);
/* Sends the last few lines as an update. */
void capture_report(const struct capture *capture, struct call *call);
/* Puts what fits in the call's text, says where the rest is, and releases the capture. Returns the
 * length of what fitted. */
size_t capture_finish(struct capture *capture, struct call *call);

#endif
