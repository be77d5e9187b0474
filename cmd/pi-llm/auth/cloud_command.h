/* A cloud's own command, such as aws or gcloud, run for its credentials. */
#ifndef PI_LLM_CLOUD_COMMAND_H
#define PI_LLM_CLOUD_COMMAND_H

#include "base/buf.h"

/* As hook_run_command(), with the "env" of the provider's entry in auth.json: without that, the
 * command would speak for another account. */
bool cloud_command_run(const char *provider, const char *name, const char *command, struct buf *out,
		       struct buf *error);

#endif
