/* --gate and --sandbox: the command lines of pi-gate and pi-sandbox for this run. */
#ifndef PI_LOOP_GUARDS_H
#define PI_LOOP_GUARDS_H

#include "run/chain.h"

/* Starts as { 0 }, and must outlast the stages that it was applied to. */
struct guards {
	json_t *gates;    /* an array of words each: those of the agents above, then our own */
	json_t *sandbox;  /* words, or NULL */
	json_t *writable; /* pi-prompt's options for what a tool in the sandbox can change */
};

/* Tries each guard out, and hands the gates down to sub-agents. Returns -1 after appending to
 * *error why one can't work. */
int guards_open(struct guards *guards, const struct settings *settings, struct buf *error);
void guards_add_gates(const struct guards *guards, struct chain *hooks, struct stage_host *host);
/* Puts stages that have not started into the sandbox, if there is one. */
void guards_confine(const struct guards *guards, struct chain *stages);
/* For a server's next run: the rules may have changed, and a file that was replaced from outside
 * is no longer protected in a sandbox that stayed up. Fails if the rules have gone bad. */
int guards_renew(const struct guards *guards, struct chain *hooks, struct chain *tools,
		 struct buf *error);
void guards_tell_prompter(const struct guards *guards, struct stage *prompter);
void guards_release(struct guards *guards);

#endif
