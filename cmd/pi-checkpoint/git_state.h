/* Working out what has to be put back in the project's repositories. Nothing here changes one. */
#ifndef PI_CHECKPOINT_GIT_STATE_H
#define PI_CHECKPOINT_GIT_STATE_H

#include "plan.h"

enum { SHORT_ID_LEN = 12 };

/* What is to be done to one repository. repository.h describes the keys of a state. */
struct git_change {
	struct span identity;
	json_t *expected, *wanted;    /* the keys that the steps changed */
	json_t *now;                  /* the whole state */
	json_t *base;                 /* all refs, as they are to be */
	const char *top, *wanted_top; /* where the repository is, and where it belongs */
	bool is_missing, goes;        /* there is no such repository now, or is to be none */
	struct git_change *next;
};

/* Reports as edited what has changed since, and any commit of the steps that has been pushed or
 * built on. */
struct git_change *git_state_check(const struct plan *plan);
/* Adds the pairs of the step that would reverse the changes. */
void git_state_list_reverse(struct store *store, const struct git_change *changes,
			    struct listing *pairs);
/* Call it after an undo has restored the files. Reports the repositories that the steps destroyed.
 */
void git_state_report_losses(struct store *store, const struct git_change *changes);

bool git_state_is_ref(const char *key);
bool git_state_is_stash(const char *key);
/* Reports the part of the repository that a key stands for. */
void git_state_report_key(enum outcome outcome, const struct git_change *change, const char *key);

#endif
