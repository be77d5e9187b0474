/* Why a request failed, and whether trying again can help. */
#ifndef PI_LLM_FAILURE_H
#define PI_LLM_FAILURE_H

#include "net/http.h"

enum failure_kind {
	FAILURE_NONE,
	FAILURE_FINAL,
	FAILURE_TRANSIENT,
	FAILURE_OVERFLOW, /* the context is too long */
	FAILURE_RESEND,   /* "keep" can't be honoured */
};

/* Starts as { 0 }. The first failure stands: the functions below leave one that is set alone. */
struct failure {
	enum failure_kind kind;
	struct buf message;
	int status;             /* of the response, or as named inside the stream; or 0 */
	bool is_spent;          /* a quota or a balance is used up */
	int64_t retry_after_ms; /* as the provider asked, or 0 */
};

/* Whether the value of an event's "error" member tells of one. */
bool failure_is_told(struct span error);
void failure_set(struct failure *failure, enum failure_kind kind, const char *format, ...)
	PRINTF_LIKE(3);
/* From what a provider sent: JSON in any of the usual shapes, or any other bytes. status is the
 * HTTP status, or 0 for an error inside a stream. */
void failure_read(struct failure *failure, int status, struct span body);
/* From a reason for stopping that is neither an end nor a cap. explanation is JSON, or absent. */
void failure_read_stop(struct failure *failure, const char *reason, struct span explanation);
/* From a gateway's copy, as JSON, of any reason that its provider gave. Most are no failure. */
void failure_read_native_stop(struct failure *failure, struct span reason);
/* From a response whose status is not 2xx. */
void failure_read_response(struct failure *failure, const struct http_transfer *transfer);

#endif
