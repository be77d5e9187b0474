/* Output of any length in bounded memory, as a person would have seen it but for keys: its end
 * for the model, the whole in a spill file. */
#ifndef PI_TOOL_CAPTURE_H
#define PI_TOOL_CAPTURE_H

#include "output/screen.h"
#include "tool.h"

/* Starts as { 0 }. */
struct capture {
	struct screen screen;                /* its text is the end of the output */
	uintmax_t dropped, dropped_newlines; /* what came before that */
	bool has_output;
	bool keeps_deltas;
	struct buf unsent; /* the bytes that no update has had as its delta */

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
void capture_release(struct capture *capture);

#endif
