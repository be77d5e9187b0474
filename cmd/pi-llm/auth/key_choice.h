/* Which of a provider's keys a request gets, given the host that it goes to. */
#ifndef PI_LLM_KEY_CHOICE_H
#define PI_LLM_KEY_CHOICE_H

#include "models/model.h"

/* Starts as { 0 }. */
struct key {
	struct buf text; /* empty if there is none */
	bool is_token;   /* it goes as a bearer token, whatever header the API has for keys */
};

/* The key for a request to the model's host. Runs commands; false appends to *error. If a key is
 * kept from that host, appends to *withheld how to send the key on purpose. */
bool key_choose(const struct model *model, struct key *key, struct buf *withheld,
		struct buf *error);

#endif
