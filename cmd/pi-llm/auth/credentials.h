/* The key and the other headers of a request, and keeping them out of everything else. */
#ifndef PI_LLM_CREDENTIALS_H
#define PI_LLM_CREDENTIALS_H

#include "models/model.h"
#include "request/hooks.h"

/* Starts as { 0 }. Each list owns its strings. */
struct credentials {
	struct list headers; /* "Name: value" */
	struct list secrets;
	bool has_key;
	struct buf withheld; /* see key_choose() */
};

/* Adds the key, if there is one, and the headers of models.json and --header. Runs commands. */
bool credentials_gather(struct credentials *credentials, const struct model *model,
			const struct llm_options *options, struct hooks *hooks, struct buf *error);
/* Adds a header that is no secret, or replaces the one of that name. An empty value removes it. */
void credentials_set_header(struct credentials *credentials, struct span name, struct span value);
/* The same for one that is: `scheme`, as in "Bearer ", and then the secret. */
void credentials_set_secret(struct credentials *credentials, const char *name, const char *scheme,
			    struct span secret);
/* A header's value, borrowed until the next change, or NULL. */
const char *credentials_header(const struct credentials *credentials, const char *name);
/* Adds an item to a header that is a list. */
void credentials_extend_header(struct credentials *credentials, const char *name, const char *item);
/* A new object of the headers, with *** for each secret. */
json_t *credentials_masked_headers(const struct credentials *credentials);
/* Puts the secrets on the list that tools' results are masked with. */
void credentials_share(const struct credentials *credentials);
/* Replaces each secret in text, which a server may have echoed, with ***. */
void credentials_mask(const struct credentials *credentials, struct buf *text);
void credentials_release(struct credentials *credentials);

#endif
