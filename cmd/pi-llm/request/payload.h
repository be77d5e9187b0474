/* The body of an HTTP request, kept from one request to the next. */
#ifndef PI_LLM_PAYLOAD_H
#define PI_LLM_PAYLOAD_H

#include "net/http.h"
#include "request/history.h"
#include "request/images.h"

/* The cap on a reply is not lowered below this to make room for a prompt. */
enum { REPLY_TOKENS_MIN = 8192 };

/* A request from the loop, read in place. Any member may be absent. */
struct request {
	struct span type, model, thinking_level, system_prompt, messages, tools, session_id, keep,
		cache_retention;
};

/* Starts as { 0 }. */
struct payload {
	struct span parts[HTTP_BODY_PARTS]; /* the body */
	const char *beta;                   /* the value of an anthropic-beta header, or NULL */
	struct buf session_id;
	json_t *renamed; /* from tools_fit() */
	int64_t cap;     /* on the reply's tokens, as sent; 0 if there is none */

	struct history history;
	struct images images;
	uint64_t system_hash;
	struct buf head, head_source, tail;
	bool has_tools;
};

/* text is a valid JSON object. */
struct request request_read(struct span text);

/* Borrows model until payload_release(), which must come before another model is given, and next if
 * this returns false: the messages that the request wants kept are not here. */
bool payload_take_messages(struct payload *payload, const struct request *request,
			   const struct model *model);
/* The second half of that. Call it again, with `keep` 0, once the model's quirks or payload->images
 * have changed. */
bool payload_encode_messages(struct payload *payload, const struct request *request,
			     const struct model *model, size_t keep);
/* Then makes the body. Returns false with the reason appended to *error if there is nothing that
 * could be sent. */
bool payload_build(struct payload *payload, const struct request *request,
		   const struct model *model, enum level level, const struct llm_options *options,
		   struct buf *error);
void payload_release(struct payload *payload);

#endif
