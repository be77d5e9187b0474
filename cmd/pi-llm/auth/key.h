/* A provider's key: from auth.json, or else models.json, or else the environment. `vendor` is
 * whose variables apply, and may be NULL. */
#ifndef PI_LLM_KEY_H
#define PI_LLM_KEY_H

#include "models/vendor.h"

/* Judged without running a command. */
bool key_exists(const char *provider, const struct vendor *vendor);
/* Whether it has a key other than one in a variable that was most likely set for another vendor. */
bool key_is_own(const char *provider, const struct vendor *vendor);

/* As written there, or NULL. */
const char *key_in_models_json(const char *provider);
/* The first of the vendor's variables that holds a key or a token, or NULL. */
const char *key_exported_variable(const char *provider, const struct vendor *vendor);
/* Whether there is a setting, and all the variables in it are set. *unset is optional. */
bool key_setting_is_whole(const char *setting, struct buf *unset);

/* The variable to tell a user of. Borrowed until the next call. */
const char *key_variable_name(const struct vendor *vendor);
/* Appends "; why" for each key or login of the provider's that is configured but of no use. */
void key_explain_lack(const char *provider, struct buf *error);

#endif
