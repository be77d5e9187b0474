/* One settings.json of pi's. */
#ifndef PI_PI_SETTINGS_FILE_H
#define PI_PI_SETTINGS_FILE_H

#include "json/json.h"

/* A new object with the settings that we can honour; each other one adds a string to `notices`.
 * If the file may name a default model that can't be read, the reason goes to *unreadable too. */
json_t *pi_settings_file_read(const char *path, json_t *notices, struct buf *unreadable);
/* A borrowed value, by a name such as "retry.maxRetries"; or NULL. */
json_t *pi_settings_get(json_t *settings, const char *name);
bool pi_settings_offer_tool(const json_t *settings, const char *name, bool usually);
/* A new object: the project's settings laid over the user's. */
json_t *pi_settings_merge(const json_t *user, const json_t *project);

#endif
