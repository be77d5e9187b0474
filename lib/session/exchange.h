/* An exchange is a queued message and the work on it, up to its answer. Steering that arrives
 * before the answer joins the exchange. A failed exchange can be resumed, until a new prompt comes
 * or the session leaves its branch. */
#ifndef PI_SESSION_EXCHANGE_H
#define PI_SESSION_EXCHANGE_H

#include "session/session.h"

enum { EXCHANGE_UNSETTLED = -1 };

struct exchange {
	int status;    /* of its latest end, or EXCHANGE_UNSETTLED */
	bool goes_on;  /* something was stored since that end, so a run may be at work on it */
	json_t *note;  /* the SESSION_SETTLED note of that end, if there is one */
	json_t *reply; /* the last reply before that end, if there is one */
};

/* `message` is the index of the message's entry. */
void exchange_read(struct exchange *exchange, const struct session *session, size_t message);
void exchange_release(struct exchange *exchange);
/* For a run whose last reply reads like an answer but is none, as when a check is still owed. A
 * queued message that is stored next then joins the exchange. */
void exchange_keep_open(struct session *session);

#endif
