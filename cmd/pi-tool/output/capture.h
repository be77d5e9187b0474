/* Output of any length in bounded memory, as a person would have seen it but for keys: its end
 * for the model, the whole in a spill file. */
#ifndef PI_TOOL_CAPTURE_H
#define PI_TOOL_CAPTURE_H

#include "output/screen.h"
#include "tool.h"

/* A private file for output that a result leaves out. It is made when first written. */
struct spill {
	char *path;
	int fd, error;
	uintmax_t size; /* of all that it was given, even past its limit */
};

/* Starts as { 0 }. */
struct capture {
	struct screen screen;       /* its text is the end of the output */
	struct spill start, frames; /* what came before that, and what the screen folded */
	uintmax_t spilled_newlines;
	bool has_output;
	bool keeps_deltas;
	struct buf unsent; /* the bytes that no update has had as its delta */
};

void capture_add(struct capture *capture, struct span bytes);
/* Sends the last few lines as an update, with all that is new if the call wants deltas. Those that
 * are not the last end between characters. */
void capture_report(struct capture *capture, struct call *call, bool is_last);
/* Puts what fits in the call's text, and says where the rest is. Returns the
 * length of what fitted. */
size_t capture_finish(struct capture *capture, struct call *call);
void capture_release(struct capture *capture);

#endif
