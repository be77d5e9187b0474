/* The vendors and models that need no configuration. */
#ifndef PI_LLM_CATALOG_H
#define PI_LLM_CATALOG_H

#include "base/buf.h"

/* How a host or model departs from the plainest form of its API. */
enum quirk {
	ADAPTIVE_THINKING = 1 << 0,    /* takes an effort, not a budget of tokens */
	BRIDGE_AFTER_RESULTS = 1 << 1, /* a user message may not follow a tool result */
	CACHE_KEY = 1 << 2,
	CACHE_MARKERS = 1 << 3,
	DEVELOPER_ROLE = 1 << 4,
	EAGER_ARGUMENTS = 1 << 5, /* streams a call's arguments only when asked to */
	EMPTY_SIGNATURE = 1 << 6, /* takes unsigned thinking back */
	MAX_COMPLETION_TOKENS = 1 << 7,
	NAMED_RESULTS = 1 << 8,
	NINE_CHARACTER_IDS = 1 << 9,
	NO_EFFORT = 1 << 10,
	NO_STREAM_OPTIONS = 1 << 11,
	NO_TEMPERATURE = 1 << 12,
	REASONING_CONTENT = 1 << 13, /* on every assistant message */
	STORE = 1 << 14,
	TEXT_ONLY = 1 << 15,
	THINKING_IN_CONTENT = 1 << 16,
	THINKING_IS_BOUND = 1 << 17, /* signed together with all that came before it */
};

struct vendor {
	const char *name, *api;
	const char *base_url;      /* NULL: each customer has their own */
	const char *variable;      /* X, of X_API_KEY and X_BASE_URL */
	const char *default_model; /* NULL: a local server, which needs no key */
	unsigned quirks;

	const char *thinking_format; /* as in models.json; NULL: "openai" */
	const char *other_key_variable;
	const char *token_variable;    /* holds a bearer token, to use for want of a key */
	const char *key_header;        /* NULL: the API's */
	const char *base_path;         /* for a base URL that names only a host */
	const char *models_of;         /* the vendor whose models it sells */
	const char *marked_models;     /* ids that start with this need CACHE_MARKERS */
	unsigned unknown_model_quirks; /* those of its newest models */
};

/* Dollars for a million tokens. */
struct prices {
	double input, output, cache_read, cache_write;
};

struct catalog_model {
	const char *vendor, *id;
	int context_window, max_tokens;
	/* The thinking levels that it has, "none" being an "off" that must be named. NULL if it
	 * does not think. */
	const char *levels;
	unsigned quirks;
	struct prices prices;
	int tier_above; /* input tokens, from which tier_prices hold; 0: never */
	struct prices tier_prices;
};

/* Both end with { 0 }. Vendors are in the order in which a default is looked for. */
extern const struct vendor vendors[];
extern const struct catalog_model catalog[];

/* Each returns NULL if there is none. */
const struct vendor *vendor_named(const char *name);
const struct vendor *vendor_at(const char *url);
const struct catalog_model *catalog_find(const struct vendor *vendor, const char *id);

bool vendor_sells(const struct vendor *vendor, const struct catalog_model *model);
/* The value of one of the vendor's variables, such as "_API_KEY"; NULL if unset or empty. */
const char *vendor_setting(const struct vendor *vendor, const char *suffix);
/* The same for any variable. Takes NULL. */
const char *environment_setting(const char *variable);

#endif
