/* Which of a provider's keys a request gets, given the host that it goes to. */
#ifndef PI_LLM_KEY_CHOICE_H
#define PI_LLM_KEY_CHOICE_H

#include "models/model.h"

/* Starts as { 0 }. */
struct key {
	struct buf text;      /* empty if there is none */
	bool is_token;        /* it goes as a bearer token, whatever header the API has for keys */
	const char *withheld; /* a variable whose key must not go to the host of --base-url */
};

/* Runs commands; false appends to *error. A host that the environment names gets the
 * environment's key first. */
bool key_choose(const struct model *model, struct key *key, struct buf *error);

#endif
