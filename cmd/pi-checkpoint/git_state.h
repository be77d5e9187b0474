/* Working out what has to be put back in the project's repositories. Nothing here changes one. */
#ifndef PI_CHECKPOINT_GIT_STATE_H
#define PI_CHECKPOINT_GIT_STATE_H

#include "plan.h"

enum { SHORT_ID_LEN = 12 };

/* Returns a new object that says what is to be done, and changes nothing. Reports as edited what
 * has changed since, and any commit of the steps that has been pushed or built on. */
json_t *git_state_check(const struct plan *plan);
/* Adds the changes of the step that would reverse what is to be done. */
void git_state_list_reverse(const struct plan *plan, json_t *repositories, struct listing *changes);
/* Call it after the files are restored. Reports the repositories that the steps destroyed. */
void git_state_report_losses(const struct plan *plan, json_t *repositories);

/* For each repository there is an object:
 *   expected, wanted   the keys of the state that the steps changed
 *   now                the whole state
 *   base               all refs, as they were before the steps
 *   top, wantedTop     where the repository is, and where it belongs
 *   missing, goes      the steps end, or begin, without this repository */
/* The value of a key in "expected", "wanted" or "now"; empty if there is none. */
const char *git_state_value(const json_t *change, const char *state, const char *key);
bool git_state_is_ref(const char *key);
bool git_state_is_stash(const char *key);
/* Reports the part of the repository that a key stands for. */
void git_state_report_key(enum outcome outcome, const json_t *change, const char *key);

#endif
