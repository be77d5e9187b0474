/* How one tool call looks: a title row, and a few rows of its output or its diff. A call is a JSON
 * object with the toolName, args and partialResult of its events, startedMs if it is seen live,
 * and durationMs once it has ended. */
#ifndef PI_RENDER_CALL_H
#define PI_RENDER_CALL_H

#include "page.h"
#include "json/json.h"

/* A new call for a toolCall block. */
json_t *call_of_block(const json_t *block);
/* A new call for a command that the user ran, a bashExecution message. It is its own result. */
json_t *call_of_command(const json_t *message);
/* A result's diff, without the two lines that name the file. */
struct span call_diff(const json_t *result);
/* What a call of write puts in its file. */
struct span call_written(const json_t *call);

/* The two sides share `rows`, so that a long removal can't push out what replaces it. */
void call_put_diff(struct page *page, struct span diff, size_t rows);
/* The title alone, for output that has no footer. */
void call_put_started(const json_t *call, struct page *page);
void call_put_running(const json_t *call, struct page *page, int64_t now_ms, bool with_output);
/* The title of a call that has ended; result is NULL if it never got one. */
void call_put_ended(const json_t *call, struct page *page, const json_t *result, bool failed);
void call_put_result(const json_t *call, struct page *page, const json_t *result, bool failed);
/* The same, with nothing left out. */
void call_put_whole(const json_t *call, struct page *page, const json_t *result, bool failed);

#endif
