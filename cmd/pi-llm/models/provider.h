/* Providers by name: the vendors, and those of models.json. Release each list. */
#ifndef PI_LLM_PROVIDER_H
#define PI_LLM_PROVIDER_H

#include <stdbool.h>

#include "base/list.h"

bool provider_exists(const char *name);
bool provider_has_key(const char *name);
/* Whether it has a key, or a host of the user's that may need none. */
bool provider_is_set_up(const char *name);
/* NULL if it has none. */
const char *provider_default_id(const char *name);
/* The models that it is known to have. */
struct list provider_ids(const char *name);

enum { SET_UP = 1, NOT_SET_UP = 2 };

/* Those that are set up come first, and within each kind the secondary vendors last. */
struct list providers_that_are(unsigned kinds);
/* PROVIDER/ID for each model of those, or of `only` (optional) among them. The list owns them. */
struct list providers_models(unsigned kinds, const char *only);
/* Those that are set up, but the secondary vendors only if there is no other. */
struct list providers_preferred(void);

#endif
