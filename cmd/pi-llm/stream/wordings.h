/* Servers tell many errors apart by their words alone. All of those words are here. */
#ifndef PI_LLM_WORDINGS_H
#define PI_LLM_WORDINGS_H

#include <stdbool.h>
#include <stdint.h>

enum wording {
	OVERFLOW,
	REPLY_CAP, /* about the cap on the reply, though it may sound like an overflow */
	THROTTLED,
	SPENT,
	PASSING,
	PASSING_STOP, /* a reason for stopping */
	PROMPT_CUT,
	LIMIT_AND_REQUEST,
	AFFORDABLE,
	WAIT,

	/* What a server dislikes in a request. */
	ROLE_ORDER,
	SYSTEM_ROLE,
	UNKNOWN_DEVELOPER,
	CALL_ID_FORM,
	STALE_THINKING,
	ANY_THINKING,
	NAMES_CAP,
	UNVERIFIED_SUMMARY,
	UNKNOWN_CACHE_KEY,
	UNKNOWN_RETENTION,
	MISSING_THINKING,
	ANY_IMAGE,
	SOME_IMAGE,
	UNKNOWN_STREAM_OPTIONS,
	OLD_CAP_NAME,
};

bool says(const char *text, enum wording wording);
/* By how many tokens one request is more than a limit on the rate allows, so that no wait can help;
 * or 0. */
int64_t says_excess(const char *text);
/* How many tokens of a reply the balance would pay for, or 0. */
int64_t says_affordable(const char *text);
/* How long to wait before trying again, or 0. */
int64_t says_wait_ms(const char *text);

#endif
