/* When old messages are summarised, and which. The compact stage writes the summary. */
#ifndef PI_LOOP_COMPACTION_H
#define PI_LOOP_COMPACTION_H

#include "agent/remembered.h"
#include "model/context.h"
#include "model/model.h"
#include "model/retry.h"

enum compaction_reason { COMPACTION_THRESHOLD, COMPACTION_OVERFLOW, COMPACTION_MANUAL };

struct compaction {
	struct halt *halt;
	struct events *events;
	struct session *session;
	const struct model *model;
	const struct context *context;
	const struct retry *retry;
	struct spending *spending;
	struct stage stage;
	/* {cut, hash, progress} of a summary that was stopped between two of its pieces, or NULL.
	 */
	json_t *unfinished;
	json_t *failed_usage; /* what the tries that failed have cost, during one compaction */
	bool running;
	unsigned failures, turns_to_skip; /* of those made before the window was full */
	bool overflowed; /* one was made for an overflow, and no good reply has come since */
};

void compaction_start(struct compaction *compaction);
/* For each run: takes up the summary that an earlier run left unfinished. */
void compaction_recall(struct compaction *compaction, const struct remembered *remembered);
/* Whether the context nears the end of the model's window, if that is known. After each failure
 * it lets more requests go by. */
bool compaction_is_due(struct compaction *compaction);
/* Whether an automatic one could shorten the first `length` messages. */
bool compaction_may_help(const struct compaction *compaction, size_t length);
/* Emits compaction_start and compaction_end. A failure stores nothing, and fails the run unless
 * the context still fits. */
void compaction_run(struct compaction *compaction, enum compaction_reason reason,
		    const char *instructions);

#endif
