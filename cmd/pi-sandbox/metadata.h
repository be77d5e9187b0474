/* Landlock does not confine changes to a file's permissions, owner or times, and a seccomp filter
 * cannot see a path. So the filter hands those system calls to pi-sandbox, which makes each call
 * itself if the file is one that the command may write. */
#ifndef PI_SANDBOX_METADATA_H
#define PI_SANDBOX_METADATA_H

#include <seccomp.h>

#include "sandbox.h"

/* Inside: adds the rules that hand the calls over. */
bool metadata_add_rules(scmp_filter_ctx filter);
/* Outside: answers the calls that come on the filter's descriptor, while the reactor waits. */
void metadata_serve(const struct sandbox *box, int listener);

#endif
