/* A provider's key: from auth.json, or else models.json, or else the environment. `vendor` is
 * whose variables apply, and may be NULL. */
#ifndef PI_LLM_KEY_H
#define PI_LLM_KEY_H

#include "models/model.h"

/* Judged without running a command. */
bool key_exists(const char *provider, const struct vendor *vendor);
/* Whether either file has one, be it of use or not. */
bool key_is_configured(const char *provider);
/* Whether it has a key other than one in a variable that was most likely set for another vendor. */
bool key_is_own(const char *provider, const struct vendor *vendor);

/* Starts as { 0 }. */
struct key {
	struct buf text; /* empty if there is none */
	bool is_token;   /* it goes as a bearer token, whatever header the API has for keys */
};

/* The key for a request to the model's host. Runs commands; false appends to *error. If a key is
 * kept from that host, appends to *withheld how to send the key on purpose. */
bool key_choose(const struct model *model, struct key *key, struct buf *withheld,
		struct buf *error);

/* The variable to tell a user of. Borrowed until the next call. */
const char *key_variable_name(const struct vendor *vendor);
/* Appends "; why" for each key or login of the provider's that is configured but of no use. */
void key_explain_lack(const char *provider, struct buf *error);

#endif
