/* Servers tell many errors apart by their words alone. All of those words are here. */
#ifndef PI_LLM_WORDINGS_H
#define PI_LLM_WORDINGS_H

#include <stdbool.h>

enum wording {
	OVERFLOW,
	REPLY_CAP, /* about the cap on the reply, though it may sound like an overflow */
	THROTTLED,
	SPENT,
	PASSING,
	PASSING_STOP, /* a reason for stopping */
	PROMPT_CUT,
	LIMIT_AND_REQUEST,

	/* What a server dislikes in a request. */
	ROLE_ORDER,
	SYSTEM_ROLE,
	UNKNOWN_DEVELOPER,
	CALL_ID_FORM,
	STALE_THINKING,
	MISSING_THINKING,
	ANY_IMAGE,
	SOME_IMAGE,
	UNKNOWN_STREAM_OPTIONS,
	OLD_CAP_NAME,
};

bool says(const char *text, enum wording wording);
/* Whether one request is more than a limit on the rate allows, so that no wait can help. */
bool says_it_can_never_fit(const char *text);

#endif
