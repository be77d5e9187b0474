/* What a wire format needs in order to write a request. history.c has repaired all that it gets. */
#ifndef PI_LLM_ENCODER_H
#define PI_LLM_ENCODER_H

#include "models/model.h"
#include "wire/content.h"

static inline bool keeps_cache_long(const struct model *model)
{
	return model->retention == RETAIN_LONG && !model_has(model, NO_LONG_CACHE);
}

/* A pattern for emit(): the member that asks Claude to cache all up to here. */
static inline const char *cache_control(const struct model *model)
{
	return model->retention == RETAIN_NONE ? ""
	       : keeps_cache_long(model)       ? ",'cache_control':{'type':'ephemeral','ttl':'1h'}"
					       : ",'cache_control':{'type':'ephemeral'}";
}

/* The messages of a request, encoded, with commas between them. */
struct body {
	const struct model *model;
	struct buf text;
	/* Where a cache marker goes in this request, or 0. It moves on with each turn, so it is
	 * never written into the text. */
	size_t marker_at;
	int64_t tokens, blocks; /* history.c estimates them */
	enum { SAID_NOTHING, SAID_USER, SAID_ASSISTANT, SAID_RESULTS } last;
	bool has_calls;
};

/* A tool call and its result, whose content is never empty. */
struct result {
	const struct part *call;
	struct content content;
	bool is_error;
};

/* What may change from one request to the next without spoiling a provider's cache. */
struct sampling {
	const struct model *model;
	enum level level;
	const char *effort; /* the provider's word for the level; NULL: say nothing of thinking */
	int64_t max_tokens; /* 0: say nothing */
	double temperature; /* negative: say nothing */
	const char *session_id;
	bool has_tools, has_calls;
	const char *beta; /* an encoder sets this to ask for an anthropic-beta header */
};

/* The effort, with our "off" as the "none" that providers take. */
static inline const char *effort_named(const struct sampling *sampling)
{
	return strcmp(sampling->effort, "off") ? sampling->effort : "none";
}

struct encoder {
	/* Opens the body, up to where its first message goes. `system` is a JSON string or absent;
	 * each tool has a name, a description and parameters of type object. */
	void (*head)(struct buf *out, const struct model *model, struct span system, json_t *tools);
	void (*user)(struct body *body, const struct content *content);
	void (*assistant)(struct body *body, const struct content *content);
	/* Returns false if results can't hold images. A user message then brings them. */
	bool (*results)(struct body *body, const struct result *results, size_t count);
	/* Writes the members that follow the messages. */
	void (*tail)(struct buf *out, struct sampling *sampling);
	const char *(*cache_marker)(const struct model *model); /* NULL if the format has none */
	size_t id_len_max;
	bool checks_own_ids; /* refuses odd call ids even if the model made them */
};

/* What an encoder's tail() writes, as a new object. */
static inline json_t *encoder_last_members(const struct encoder *encoder, struct sampling *sampling)
{
	struct buf text = { 0 };

	emit(&text, "{");
	encoder->tail(&text, sampling);
	emit(&text, "}");
	json_t *members = json_parse(buf_span(&text), NULL);
	buf_release(&text);
	return members;
}

#endif
