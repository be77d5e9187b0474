/* Putting back what a plan's steps did in the project's repositories: the index entry by entry, the
 * branches and tags, and HEAD. */
#ifndef PI_CHECKPOINT_GIT_STATE_H
#define PI_CHECKPOINT_GIT_STATE_H

#include "plan.h"

/* Returns a new object that says what is to be done, and changes nothing. Reports as edited what
 * has changed since, and any commit of the steps that has been pushed or built on. A redo gives as
 * `skipped` what git_state_list_skipped() gave for its undo. */
json_t *git_state_check(const struct plan *plan, const json_t *skipped);
/* A new object that stands for the parts which are as wanted already. */
json_t *git_state_list_skipped(json_t *repositories);
/* Call it before the files are restored, which may move a repository. */
void git_state_restore(const struct plan *plan, json_t *repositories);
/* Call it afterwards. Reports the repositories that the steps destroyed. */
void git_state_report_losses(const struct plan *plan, json_t *repositories);

#endif
