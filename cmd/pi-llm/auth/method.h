/* The ways to authenticate other than by a key. Each is a file, and a row in authorize.c. */
#ifndef PI_LLM_METHOD_H
#define PI_LLM_METHOD_H

#include "auth/credentials.h"
#include "stream/failure.h"

/* What can be seen of a method's credentials without running a command or using the network. */
enum presence {
	ABSENT,
	AT_HAND, /* usable, but perhaps set up for other tools, so no reason to pick the provider */
	OFFERED, /* set up on purpose: the provider may become the default */
};

struct auth_method {
	const char *vendor;
	const char *advice;  /* what to do for want of credentials */
	const char *command; /* optional: where this is installed, it may supply them */
	enum presence (*presence)(void);
	/* Adds headers to a request whose URL and body are final, or sets *failure. */
	void (*authorize)(struct credentials *credentials, const struct model *model,
			  const struct http_request *request, struct failure *failure);
	/* Optional: the server refused what authorize() last gave. Forgets that, and returns
	 * whether it had been kept from earlier, so that new credentials may fare better. */
	bool (*forget)(void);
	int refusal; /* the status that says so */
	/* Optional. False appends to *error. */
	bool (*login)(struct buf *error), (*logout)(struct buf *error);
};

extern const struct auth_method aws_method, google_method, openrouter_method;

#endif
