/* Whether and how a request gets its authority: by a key or, for want of one, by a method. */
#ifndef PI_LLM_AUTHORIZE_H
#define PI_LLM_AUTHORIZE_H

#include "auth/method.h"

/* Takes NULL. */
enum presence auth_presence(const struct vendor *vendor);
/* Whether the model has credentials or needs none, judged without running a command. If not,
 * appends what to do to *error. */
bool auth_suffices(const struct model *model, const struct llm_options *options, struct buf *error);

/* The method that a request with these headers still needs, or NULL. */
const struct auth_method *auth_method_for(const struct model *model,
					  const struct credentials *credentials);

/* --login and --logout. Returns the exit status. */
int auth_sign(const char *provider, bool in);

#endif
