/* How one tool call looks: a title row, and a few rows of its output or its diff. */
#ifndef PI_RENDER_CALL_H
#define PI_RENDER_CALL_H

#include "page.h"
#include "json/json.h"

enum { UNTIMED = -1 };

struct shown_call {
	char *id, *name;
	const struct tool_look *look;
	struct buf subject; /* what the arguments come to, as in "src/a.c:10" */
	struct buf output;  /* the end of it so far */
	size_t lines_written;
	int64_t started_ms; /* or UNTIMED */
	struct shown_call *next;
};

/* Borrows its arguments. */
struct shown_call *call_new(const char *id, const char *name, const json_t *arguments);
void call_free(struct shown_call *call);
void call_update(struct shown_call *call, const json_t *partial_result);

/* For output that can't be drawn again. */
void call_put_started(const struct shown_call *call, struct page *page);
void call_put_running(const struct shown_call *call, struct page *page, int64_t now_ms,
		      bool with_output);
/* The title of a call that has ended. Without a result, it never did. */
void call_put_ended(const struct shown_call *call, struct page *page, const json_t *result,
		    bool failed, int64_t duration_ms);
void call_put_result(const struct shown_call *call, struct page *page, const json_t *result,
		     bool failed);

#endif
