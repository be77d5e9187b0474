/* When old messages are summarised, and which. The compact stage writes the summary. */
#ifndef PI_LOOP_COMPACTION_H
#define PI_LOOP_COMPACTION_H

#include "agent.h"

enum compaction_reason { COMPACTION_THRESHOLD, COMPACTION_OVERFLOW, COMPACTION_MANUAL };

/* Never, while the model's window is unknown. */
bool compaction_is_due(const struct agent *agent);
/* Whether the first `length` messages hold any that could be summarised. */
bool compaction_is_possible(const struct agent *agent, size_t length);
/* Emits compaction_start and compaction_end. A failure stores nothing and fails the agent. */
void compaction_run(struct agent *agent, enum compaction_reason reason, const char *instructions);

#endif
