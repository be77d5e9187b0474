/* --checkpoint: pi-checkpoint, which records what each batch of calls changes. It is outside the
 * run's group, so it takes the last snapshot even if pi-loop is killed. */
#ifndef PI_LOOP_CHECKPOINT_H
#define PI_LOOP_CHECKPOINT_H

#include "run/halt.h"
#include "session/session.h"
#include "settings/settings.h"

/* The caller sets the first three fields. */
struct checkpoint {
	struct halt *halt;
	struct session *session;
	const struct settings *settings;

	struct job *job;
	bool is_recording;
	bool is_in_step; /* there is a snapshot from before some calls, and none from after them */
	bool is_off;     /* it was only to be tried, and has failed */
	json_t *step;    /* the request for the calls that are about to start */
	json_t *edits;   /* for the log of edits, which is kept without --checkpoint too */
};

/* False, with the reason appended to *error, if the run has to be refused. */
bool checkpoint_check(struct checkpoint *checkpoint, const char *directory, struct buf *error);
/* Starts pi-checkpoint if the settings ask for it, and does not wait for it. */
void checkpoint_begin(struct checkpoint *checkpoint);
/* Tells of a call that may change something. */
void checkpoint_add_call(struct checkpoint *checkpoint, const char *tool, const json_t *arguments);
/* Each waits for a snapshot, if one is needed. A snapshot that fails halts the run. */
void checkpoint_before_calls(struct checkpoint *checkpoint);
void checkpoint_after_calls(struct checkpoint *checkpoint);
/* Waits until all is recorded, or an abort's grace is over. False, once that has been said, if the
 * recording failed. */
bool checkpoint_end(struct checkpoint *checkpoint);

#endif
