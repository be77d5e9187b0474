/* The one list of secrets that this process knows. pi/mask.h hides them. */
#ifndef PI_SECRETS_H
#define PI_SECRETS_H

#include "json/json.h"

struct secret {
	struct span value;
	/* NULL, unless the value could be an ordinary word. Then it is a secret only where it
	 * follows this variable's name. */
	const char *name;
	bool is_stored; /* loading found it */
};

/* Learns the secrets in the environment and in the files that hold keys. A later call reads the
 * files that have changed. Runs no command, and forgets nothing. */
void secrets_load_keys(void);
/* The same, and the project's .env files too. The search for those can take
 * milliseconds, so the first call should wait until a tool is called. */
void secrets_load(void);
/* Names the project's folder, which until then is the working directory. */
void secrets_look_in(const char *folder);
/* A path, made absolute from that folder if one was named. The caller frees it. */
char *secrets_project_path(const char *path);
/* Borrowed until the next secret is added. */
const struct secret *secrets_all(size_t *count);

/* Adds a key, token or password, unless it is a placeholder such as "ollama". */
void secrets_add(const char *value);
/* The same for a header's value, in which a scheme such as "Bearer" may come first. */
void secrets_add_credential(const char *header_value);
/* Adds the value if the name is that of a secret. */
void secrets_add_variable(const char *name, const char *value);
/* Adds what another process shared: an array of [VALUE, NAME or null]. */
void secrets_add_shared(const json_t *pairs);
/* Adds a header's value, as users write it, if it is a credential. */
void secrets_add_header(const char *name, const char *setting);

/* Whether a header of this name holds a secret. */
bool secret_is_in_header(const char *name);
/* Whether what was given as a key is a variable's name that lacks its $. */
bool secret_is_variable_name(const char *key);

#endif
