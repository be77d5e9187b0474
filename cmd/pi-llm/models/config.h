/* pi's models.json and auth.json, from $PI_CODING_AGENT_DIR or ~/.pi/agent. */
#ifndef PI_LLM_CONFIG_H
#define PI_LLM_CONFIG_H

#include "json/json.h"

/* Reads and checks both files, unless that has succeeded before. A missing file is an empty one.
 * Until then, all that follows finds nothing. */
bool config_load(struct buf *error);

/* Reads auth.json again if it was loaded and has changed. */
void config_reload_logins(void);

/* Borrowed for good; NULL if absent. */
json_t *config_providers(void);
json_t *config_provider(const char *provider);
json_t *config_models(const char *provider); /* those that can chat */
json_t *config_model(const char *provider, const char *id);
/* All that --base-url takes from the files: the "cost" of the model in a provider with that origin,
 * or else with that name. Needs no config_load(), and passes over a file that is broken. */
json_t *config_cost_at(const char *url, const char *provider, const char *id);
/* Borrowed until the next reload; NULL if absent. */
json_t *config_logins(void);
json_t *config_login(const char *provider);
const char *config_stored_key(const char *provider);
json_t *config_variables(const char *provider); /* the "env" of its login */
/* From that "env", or else the environment; NULL if unset or empty. */
const char *config_variable(const char *provider, const char *variable);

/* Whether that "env" chooses a cloud's account. Keys in the environment are then for another. */
bool config_names_account(const char *provider);

/* About a model in the shape that models.json has. */
bool config_is_chat_model(const json_t *model);
bool config_model_is_valid(json_t *model);

/* Appends "FILE:LINE: FIELD " for a member of an object in either file, or with a NULL key for
 * the object itself. */
void config_name_field(struct buf *out, const json_t *object, const char *key);

#endif
