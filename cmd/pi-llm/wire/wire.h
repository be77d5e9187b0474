/* The wire formats. Each has an encoder, a decoder and a row in wire.c. */
#ifndef PI_LLM_WIRE_H
#define PI_LLM_WIRE_H

#include "base/buf.h"

struct reply;

/* How to ask for a list of models, and read it. */
struct listing {
	const char *path, *array, *id, *id_prefix;
	const char *context_window, *max_tokens;
	const char *cursor, *cursor_parameter; /* NULL: there is one page */
};

struct wire {
	const char *name;
	const char *vendor;         /* who defined it */
	const char *path_before_id; /* NULL: the body names the model */
	const char *path;
	const char *key_header; /* NULL: a bearer token */
	const char *version_header;
	const struct encoder *encoder; /* wire/encoder.h */
	const struct framing *framing; /* stream/stream.h */
	/* Reads one event, a valid JSON object. */
	void (*decode)(struct reply *reply, struct span event);
	void (*conclude)(struct reply *reply); /* optional; after the last event */
	bool ends_with_done;                   /* "data: [DONE]" ends a whole reply */
	bool may_end_at_stop; /* a reply with a stop reason is whole without a last event */
	const struct listing *listing;
};

/* NULL if there is none. Takes NULL. */
const struct wire *wire_named(const char *name);
void wire_add_names(struct buf *out);

extern const struct framing aws_framing, sse_framing;
extern const struct encoder anthropic_encoder, bedrock_encoder, chat_encoder, responses_encoder,
	gemini_encoder;
void anthropic_decode(struct reply *reply, struct span event);
void bedrock_decode(struct reply *reply, struct span event);
void chat_decode(struct reply *reply, struct span event);
void chat_conclude(struct reply *reply);
void responses_decode(struct reply *reply, struct span event);
void gemini_decode(struct reply *reply, struct span event);

#endif
