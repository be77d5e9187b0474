/* A record says how the triggers and protected files were when a sandbox started. It is a file in
 * the state folder, locked while the sandbox runs, so that another process can clear up after a
 * kill. */
#ifndef PI_SANDBOX_RECORD_H
#define PI_SANDBOX_RECORD_H

#include "sandbox.h"

/* With `copies`, it also holds the protected files themselves, which Landlock leaves writable.
 * Exits with status 2 on failure. */
void record_open(const struct sandbox *box, bool copies);
/* Clears up after this process's sandbox. False if a tool changed a protected file, or if something
 * could not be set aside. */
bool record_close(void);

enum settling {
	SETTLE_DEAD,    /* clear up after the sandboxes that were killed */
	SETTLE_COMPARE, /* also compare the protected files of the session's running sandboxes */
	SETTLE_ALL,     /* also set aside the triggers that those have made */
};

/* In every case, it sets aside what a running sandbox has put in ./.pi. Returns as record_close().
 */
bool record_settle(enum settling settling, const char *session);

#endif
