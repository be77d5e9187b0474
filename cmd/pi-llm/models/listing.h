/* --list-models */
#ifndef PI_LLM_LISTING_H
#define PI_LLM_LISTING_H

#include "client.h"

struct listing_options {
	bool wanted, json, offline, all;
	const char *provider; /* what -m said, or NULL for every provider that is set up */
};

/* Prints the models whose names match all the patterns. Returns the exit status. */
int list_models(struct client *client, const struct listing_options *options,
		const struct list *patterns);

#endif
