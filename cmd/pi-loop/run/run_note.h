/* What a run leaves about itself in FILE.d, for pi-ctl, -c, --finish and the next run. */
#ifndef PI_LOOP_RUN_NOTE_H
#define PI_LOOP_RUN_NOTE_H

#include "agent.h"

/* This note has no status until an abort gives it one. So if it stays as it is, the run was killed.
 * Also says what the run lacks of the last one, and has the session record its setup if that has
 * changed. */
void run_note_begin(struct agent *agent);
/* Steals `end`, which is {status, reason, errorMessage?}. */
void run_note_end_new(struct agent *agent, json_t *end, bool began, bool is_finished);
/* Whether the last run finished its task, and the transcript is as it left it. */
bool run_note_says_finished(const struct agent *agent);

#endif
