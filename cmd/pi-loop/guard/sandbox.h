/* --sandbox: the pi-sandbox command that the tool stages run under. */
#ifndef PI_LOOP_SANDBOX_H
#define PI_LOOP_SANDBOX_H

#include "agent/resolve.h"
#include "run/chain.h"

/* Starts as { 0 }, and must outlast the stages. The lists own their words, and are empty when
 * there is no sandbox. */
struct sandbox {
	struct list command;
	struct list writable; /* pi-prompt's options for the folders that a tool can change */
};

/* Tries the sandbox out. Returns false after appending to *error why it can't work. */
bool sandbox_open(struct sandbox *sandbox, const struct resolved *resolved, struct buf *error);
/* Puts stages that have not started into the sandbox. */
void sandbox_confine(const struct sandbox *sandbox, struct chain *stages);
/* For a server's next run: a sandbox that stays up no longer protects a file that was replaced
 * from outside. */
void sandbox_renew(const struct sandbox *sandbox, struct chain *stages);
void sandbox_release(struct sandbox *sandbox);

#endif
