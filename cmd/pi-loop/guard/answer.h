/* --schema: the tool by which the model gives a typed answer, and what becomes of misfits. */
#ifndef PI_LOOP_ANSWER_H
#define PI_LOOP_ANSWER_H

#include "session/session.h"

#define ANSWER_TOOL "answer"

enum { ANSWER_TRIES = 3 };

/* Starts as { 0 }, which asks for no typed answer. */
struct answer {
	json_t *parameters;
	uint64_t stamp;  /* of the file that they came from */
	bool is_wrapped; /* the schema is that of the one parameter, "value" */
	json_t *value;   /* once one fits */
	int misfits;     /* replies in a row that ended without one */
	struct buf why;  /* the last of them, unless a result has told the model */
};

/* Whether it holds the schema that the file has now. A NULL path stands for no schema. */
bool answer_is_current(const struct answer *answer, const char *schema_path);
/* Replaces the schema. Returns false after appending the file, the line and the fix to *error. */
bool answer_open(struct answer *answer, const char *schema_path, struct buf *error);
json_t *answer_definition(const struct answer *answer);
/* Takes the validated arguments of a call, and returns its result. */
json_t *answer_take_call(struct answer *answer, json_t *arguments);
/* After each turn: whether the loop has to stop, with a value or to be told `why`. A value that
 * came beside a call that failed is dropped. */
bool answer_ends_loop(struct answer *answer, const json_t *reply, const json_t *results);
/* A new reference to the value with which the transcript ends, or NULL. A misfit there sets `why`.
 */
json_t *answer_recall(struct answer *answer, const struct session *session);
/* A new user message that asks again. */
json_t *answer_correction(struct answer *answer);
void answer_forget(struct answer *answer);
void answer_release(struct answer *answer);

#endif
