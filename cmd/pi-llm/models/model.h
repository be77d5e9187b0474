/* All that is known of one model: the catalog's facts, then models.json's, then the flags'. */
#ifndef PI_LLM_MODEL_H
#define PI_LLM_MODEL_H

#include "models/vendor.h"
#include "settings/table.h"
#include "json/json.h"

#define CUSTOM_PROVIDER "custom"

/* pi-llm's flags. */
struct llm_options {
	const char *cache_retention;
	const char *api, *base_url;
	const char *api_key_cmd, *on_payload, *on_response;
	struct list headers;
	long max_tokens;    /* 0: the model's */
	double temperature; /* negative: the provider's */
	double connect_timeout_s, idle_timeout_s;
};

enum level {
	LEVEL_UNSET = -1,
	LEVEL_OFF,
	LEVEL_MINIMAL,
	LEVEL_LOW,
	LEVEL_MEDIUM,
	LEVEL_HIGH,
	LEVEL_XHIGH,
	LEVEL_MAX,
	LEVEL_COUNT
};

extern const char *const level_names[LEVEL_COUNT];
/* LEVEL_UNSET if there is no such level. */
enum level level_named(struct span name);
/* Takes a :LEVEL off the end of a name, if it has one. */
enum level level_cut(char *name);

/* An unlisted model is taken to think only when it is asked to. */
enum thinks { THINKS_NEVER, THINKS, THINKS_PERHAPS };

/* How long a provider is asked to keep a prompt in its cache. */
enum retention { RETAIN_SHORT, RETAIN_LONG, RETAIN_NONE };

enum url_source { URL_USUAL, URL_FROM_FILE, URL_FROM_ENVIRONMENT, URL_FROM_FLAG };

struct model {
	char *name; /* selects it again */
	char *provider, *id, *base_url;
	enum url_source url_source;
	char *served_id; /* what a request calls it */
	char *lack;      /* what the user must set to make base_url whole, or NULL */
	const char *title;
	const struct wire *wire;
	const struct vendor *vendor; /* whose key variables apply, or NULL */
	bool needs_key;              /* false for a local host, or one that the user named */
	bool has_own_headers;        /* from models.json, where one may hold a key */
	bool is_listed, is_priced;
	unsigned quirks;
	const char *affinity_header;        /* see struct vendor */
	enum retention retention;           /* for the request at hand */
	int64_t context_window, max_tokens; /* 0: unknown */
	int64_t cap_limit;      /* the most that the server allows for a reply, if it has said */
	size_t cap_limit_count; /* how many messages the history had then */

	enum thinks thinks;
	const char *levels[LEVEL_COUNT]; /* the provider's words; NULL for a level that it lacks */
	const char *thinking_format;

	json_t *listed;  /* the catalog's entry, or NULL; it owns some of the strings above */
	json_t *cost;    /* as in models.json */
	json_t *headers; /* their values not yet expanded */
	/* The replies whose thinking the server has refused, as a set of hashes. When the history
	 * is next encoded, those among its first stale_count messages join them. */
	json_t *stale_thinking;
	size_t stale_count;
	int stale_refusals; /* since the server last took thinking back */
	json_t *extras;     /* more members for each request's body */
};

/* Returns NULL after appending the reason to *error. The id need not be listed anywhere. */
struct model *model_new(const char *provider, const char *id, const struct llm_options *options,
			struct buf *error);
/* Takes NULL. */
void model_free(struct model *model);

static inline bool model_has(const struct model *model, enum quirk quirk)
{
	return model->quirks & quirk;
}

/* Signatures and images in results came with Gemini 3. */
static inline bool predates_gemini_3(const struct model *model)
{
	return strstr(model->id, "gemini-1.") || strstr(model->id, "gemini-2.");
}

/* How many tokens a level may think, where the API takes a number. */
int64_t level_budget(enum level level, int64_t max_tokens);
/* The nearest level that the model has, upwards first; for LEVEL_UNSET, its default. */
enum level model_level(const struct model *model, enum level wanted);
/* A new object in the shape of pi's Model. */
json_t *model_to_json(const struct model *model);

#endif
