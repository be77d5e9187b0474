/* The limits, prices and quirks of the models that vendors are known to serve. */
#ifndef PI_LLM_CATALOG_H
#define PI_LLM_CATALOG_H

#include "base/list.h"
#include "json/json.h"

/* When the built-in catalog was made, in milliseconds since 1970. Newer stores are laid over it. */
int64_t catalog_made_at(void);
/* Adds the provider's ids. */
void catalog_add_ids(struct list *ids, const char *provider);
/* Whether the id is listed, or is a snapshot such as ID-20251001 of one that is. */
bool catalog_has(const char *provider, const char *id);

/* A new object in the shape of a model of models.json, or NULL. One that is not listed may get
 * the settings of its nearest relative, but never a "cost". */
json_t *catalog_entry(const char *provider, const char *id);

#endif
