/* --list-models */
#ifndef PI_LLM_LISTING_H
#define PI_LLM_LISTING_H

#include "client.h"

struct listing_options {
	bool wanted, json, offline;
	const char *provider; /* what -m said, or NULL for every provider that is usable */
};

/* Prints the models whose names hold all the words. Returns the exit status. */
int list_models(struct client *client, const struct listing_options *options,
		const struct list *words);

#endif
