/* The wire formats. Each has an encoder, a decoder and a row in wire.c. */
#ifndef PI_LLM_WIRE_H
#define PI_LLM_WIRE_H

#include "models/model.h"
#include "wire/content.h"

struct reply;

#define CACHE_MARKER ",'cache_control':{'type':'ephemeral'}"

/* The messages of a request, encoded, with commas between them. */
struct body {
	const struct model *model;
	struct buf text;
	/* Where CACHE_MARKER goes in this request, or 0. It moves on with each turn, so it is never
	 * written into the text. */
	size_t marker_at;
};

/* A call and what came of it, which is never empty. */
struct result {
	const struct part *call;
	struct content content;
	bool is_error;
};

/* What may change from one request to the next without spoiling a provider's cache. */
struct settings {
	const struct model *model;
	enum level level;
	const char *effort; /* the provider's word for the level; NULL: say nothing of thinking */
	int64_t max_tokens; /* 0: say nothing */
	double temperature; /* negative: say nothing */
	const char *session_id;
	bool has_tools;

	json_t *members;  /* the encoder adds those that close the body */
	const char *beta; /* and may ask for an anthropic-beta header */
};

struct encoder {
	/* Opens the body, up to where its first message goes. `system` is a JSON string or absent;
	 * each tool has a name, a description and parameters of type object. */
	void (*head)(struct buf *out, const struct model *model, struct span system, json_t *tools);
	/* History has repaired what these get. */
	void (*user)(struct body *body, const struct content *content);
	void (*assistant)(struct body *body, const struct content *content);
	void (*results)(struct body *body, const struct result *results, size_t count);
	void (*settings)(struct settings *settings);
	/* Optional, if the model is part of the path. */
	void (*path)(struct buf *out, const struct model *model);
	size_t id_len_max;
	bool checks_own_ids; /* refuses odd call ids even if the model made them */
};

/* How to ask for a list of models, and read it. */
struct listing {
	const char *path, *array, *id, *id_prefix;
	const char *context_window, *max_tokens;
	const char *cursor, *cursor_parameter; /* NULL: there is one page */
};

struct wire {
	const char *name;
	const char *vendor; /* who defined it */
	const char *path;
	const char *key_header; /* NULL: a bearer token */
	const char *version_header;
	const struct encoder *encoder;
	/* Reads one event, a valid JSON object. */
	void (*decode)(struct reply *reply, struct span event);
	void (*conclude)(struct reply *reply); /* optional; after the last event */
	bool ends_with_done;                   /* "data: [DONE]" ends a whole reply */
	bool may_end_at_stop; /* a reply with a stop reason is whole without a last event */
	const struct listing *listing;
};

/* NULL if there is none. Takes NULL. */
const struct wire *wire_named(const char *name);
/* What a server of unknown make most likely speaks. */
const struct wire *wire_default(void);
void wire_add_names(struct buf *out);

extern const struct encoder anthropic_encoder, chat_encoder, responses_encoder, gemini_encoder;
void anthropic_decode(struct reply *reply, struct span event);
void chat_decode(struct reply *reply, struct span event);
void chat_conclude(struct reply *reply);
void responses_decode(struct reply *reply, struct span event);
void gemini_decode(struct reply *reply, struct span event);

#endif
