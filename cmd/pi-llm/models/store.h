/* Catalogs that are newer than the built-in one: pi's models-store.json, and our own file of that
 * name and shape, {PROVIDER: {"lastModified": MILLISECONDS, "models": [MODEL...]}}. */
#ifndef PI_LLM_STORE_H
#define PI_LLM_STORE_H

#include "base/list.h"
#include "json/json.h"

#define STORE_FILE "models-store.json"

/* The provider's models in the stores that were modified after `since`, as a borrowed object: by
 * id, the text of each entry. Reads each list once. */
json_t *store_ids(const char *provider, int64_t since);
/* A new object with the members of a model that a store may decide, or NULL if one is wrong or it
 * is no chat model. Its URL and headers are not among them: they say where a key goes. */
json_t *store_facts(json_t *model);
/* Replaces a file in the state folder in one step. Sets errno on failure. */
bool store_save(const char *name, const json_t *content, bool durable);

#endif
