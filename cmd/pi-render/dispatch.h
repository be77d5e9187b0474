/* What each record means for the view. A record is an event of pi-loop or pi-llm, an entry of a
 * session file, or a bare message; any other is passed over. */
#ifndef PI_RENDER_DISPATCH_H
#define PI_RENDER_DISPATCH_H

#include "view.h"

/* Starts as { 0 }, but for the view's settings. */
struct dispatch {
	struct view view;
	bool running, replied;
	int64_t started_ms;
	struct buf last_entry; /* its id */
	struct buf scratch;
};

/* `record` has passed scan_is_valid(). */
void dispatch_record(struct dispatch *dispatch, struct span record);
/* Ends what is open, and adds the closing line. */
void dispatch_close(struct dispatch *dispatch);
void dispatch_release(struct dispatch *dispatch);

#endif
