/* Calls that go on after their result: jobs, which a run waits for, and services, which it does
 * not. The stage later prints an "ended" record. That is stored in FILE.d, and becomes a message
 * before the model's next request, in this run or a later one. */
#ifndef PI_LOOP_BACKGROUND_H
#define PI_LOOP_BACKGROUND_H

#include "guard/checkpoint.h"
#include "run/chain.h"
#include "run/transcript.h"

enum { BACKGROUND_MAX = 64 };

struct background {
	struct halt *halt;
	struct transcript *transcript;
	struct checkpoint *checkpoint;
	/* Does to an "ended" record what is done to a result, in place. */
	void (*revise)(const json_t *job, json_t *ended, void *context);
	void *context;
	bool outlasts_runs; /* services do, and jobs outlast a wait for approval */
	int other_readers;  /* while above 0, someone else reads the tool stages' output */

	struct background_call *calls; /* those that run, oldest first */
	struct kept_stage *kept;
	struct watch reader;
	bool is_all_told;  /* in this run, FILE.d was seen to hold no ended call, and none has ended
			      since */
	json_t *announced; /* the last background_update */
};

/* A new string to send a call's stage as its id: `id`, with a suffix if a running call has it. */
json_t *background_unused_id(const struct background *background, const json_t *id);
/* Takes over a call whose result has "continues". Steals job, {toolCallId, kind, log?, call, args,
 * tag, canCancel}. On failure the call is cancelled. */
bool background_add_new(struct background *background, struct stage *stage, json_t *job,
			struct buf *error);
/* Whether a tool stage's record was the end of a background call, which is then stored. */
bool background_take_record(struct background *background, const struct stage *stage,
			    const json_t *record);

/* Whether a job is running. */
bool background_has_jobs(const struct background *background);
/* Whether a job has ended that the model has not been told of. */
bool background_has_news(const struct background *background);
/* Whether either is so. */
bool background_is_due(const struct background *background);
/* For undo, what changes while a job runs is the agent's. So this takes the snapshot that follows a
 * batch of calls, unless a job runs. */
void background_record_changes(const struct background *background);
/* Adds a message to the transcript for each job and service that has ended. */
void background_deliver(struct background *background);
/* Emits background_update if anything has changed. `waiting`: the run only waits for its jobs. */
void background_announce(struct background *background, bool waiting);

/* As a run ends: ends the calls that do not outlast it, and waits for them within the grace. */
void background_end_run(struct background *background, bool waits_for_approval);
/* Before the tool stages are dismissed: takes the processes that still have calls. */
void background_keep_stages(struct background *background, const struct chain *stages);
/* Before new tool stages start: gives each a kept process that has its command line. */
void background_prepare_stages(struct background *background, const struct chain *stages);

#endif
