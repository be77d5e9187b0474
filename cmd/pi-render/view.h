/* The conversation as it is shown: finished rows on a page, and a footer of what is under way. */
#ifndef PI_RENDER_VIEW_H
#define PI_RENDER_VIEW_H

#include "call.h"
#include "format.h"
#include "markdown.h"

/* An empty row stands between blocks of different kinds. */
enum block { BLOCK_NONE, BLOCK_TEXT, BLOCK_THINKING, BLOCK_CALLS, BLOCK_NOTES, BLOCK_PROMPT };

/* Starts as { 0 }, but for the page's settings and `has_footer`. */
struct view {
	struct page page;
	bool has_footer, hides_thinking;

	enum block block;
	struct markdown markdown;
	struct page held;        /* notes that wait for the end of the text that is streaming */
	json_t *calls;           /* the open ones: for each id an array, as ids may repeat */
	size_t running;          /* how many of them are live */
	const json_t *announced; /* the call whose title is the page's last row */
	json_t *last;            /* {call, result, isError} of the call that ended last */
	struct buf activity;     /* what the spinner stands for; empty when idle */
	int64_t activity_started_ms;
	json_t *queued; /* the last queue_update */
	json_t *jobs;   /* of the last background_update */

	struct tally tally; /* of this run */
	bool showed_abort;
	/* What deltas have shown of the reply under way, which its message must not repeat. */
	struct reply {
		bool seen_start;
		size_t text_shown, thinking_shown; /* in bytes */
		size_t argument_bytes;
		char tool[64]; /* whose arguments are streaming */
	} reply;
};

void view_stream(struct view *view, enum block block, struct span text);
void view_end_stream(struct view *view);
/* A message from the user. A long text is cut short, but never the lines that name attachments. */
void view_prompt(struct view *view, struct span text, struct span attached);
/* A notice, such as an error or a retry, of one or more lines. `sign` goes before the first. */
void view_note(struct view *view, unsigned style, const char *sign, struct span text);
/* What the user typed for a front end, whose answer follows as notes. */
void view_command(struct view *view, struct span text);
/* A whole patch, in colour. */
void view_patch(struct view *view, struct span patch);
/* Steals the queue_update event. */
void view_queue_new(struct view *view, json_t *update);
/* NULL for none. */
void view_activity(struct view *view, const char *activity);

/* Steals the call; see call.h. */
void view_start_call_new(struct view *view, const char *id, json_t *call);
/* The oldest open call with this id, borrowed, or NULL. */
json_t *view_find_call(const struct view *view, const char *id);
/* Ends the call that view_find_call() finds. */
void view_end_call(struct view *view, const char *id, json_t *result, bool failed);
/* Shows a {call, result} again, with all of its output. NULL: no call has ended yet. */
void view_show_whole(struct view *view, const json_t *ended);
/* Ends whatever is still open. */
void view_settle(struct view *view);
/* The open calls were deferred, so view_settle() must not show them as failed. */
void view_leave_waiting(struct view *view);

/* Fills draft->text. True if it will look different after SPINNER_MS. */
bool view_footer(const struct view *view, struct page *draft, int64_t now_ms);
void view_release(struct view *view);

#endif
