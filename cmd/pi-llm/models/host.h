/* Where a model is served. */
#ifndef PI_LLM_HOST_H
#define PI_LLM_HOST_H

#include "models/vendor.h"

struct host {
	const struct vendor *vendor; /* may be NULL if there is an own_url */
	const char *model_id;
	const char *own_url; /* the user's, or NULL */
	struct buf lack;     /* gets what the user must set to make the URL whole */
};

/* The URL that models.json or a variable gives for all of a provider's models, or NULL. */
const char *host_of_provider(const char *provider);

/* Each result is the caller's to free. */

/* The base URL: the user's, or else listed_url (optional), or else the vendor's. What is lacking
 * stays in it as {NAME}. */
char *host_url(struct host *host, const char *listed_url);
/* What the host calls the model. */
char *host_model_name(const struct host *host);

#endif
