/* The providers that need no configuration. Their models are in the catalog. */
#ifndef PI_LLM_VENDOR_H
#define PI_LLM_VENDOR_H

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
	CONTENT_IS_NEVER_NULL = 1 << 18,
	NO_THINKING_REPLAY = 1 << 19,
	NO_MARKER_ON_TOOLS = 1 << 20,
	ALTERNATING_ROLES = 1 << 21, /* as strict chat templates demand */
	NO_SYSTEM_ROLE = 1 << 22,
	SESSION_AFFINITY = 1 << 23, /* finds a warm cache by a header that names the session */
	NO_SESSION_ID = 1 << 24,    /* refuses the header that openai-responses has for that */
	NO_LONG_CACHE = 1 << 25,
	CACHE_OPTIONS = 1 << 26, /* takes prompt_cache_options for prompt_cache_retention */
	NO_SUMMARY = 1 << 27,    /* of its thinking */
	MARKED_ERRORS = 1 << 28, /* learns that a call failed from the text of the result */
	NO_CALL_IDS = 1 << 29,
	THINKING_BUDGET = 1 << 30, /* takes a number of tokens in place of a level */
};

struct vendor {
	const char *name, *api;
	const char *base_url;      /* {NAME} stands for that environment variable */
	const char *variable;      /* X, of X_API_KEY and X_BASE_URL */
	const char *default_model; /* NULL: a local server, which needs no key */
	unsigned quirks;

	const char *thinking_format; /* as in models.json; NULL: "openai" */
	const char *other_key_variable, *other_url_variable;
	const char *claude_api; /* for ids that start with "claude", if not `api` */
	/* Holds a key that another vendor reads too, so it is no sign that this one is wanted. */
	const char *shared_key_variable;
	const char *token_variable;       /* holds a bearer token, to use for want of a key */
	const char *key_header;           /* NULL: the API's */
	const char *key_scheme;           /* what precedes the key in that header */
	const char *session_header;       /* must name the session */
	const char *base_path;            /* for a base URL that names only a host */
	const char *affinity_header;      /* for SESSION_AFFINITY; NULL: x-session-affinity */
	bool marks_claude;                /* its Claude models need CACHE_MARKERS */
	const char *deployments_variable; /* holds "ID=NAME,...": its names for models */
	unsigned unknown_model_quirks;    /* those of its newest models */
	bool has_customer_hosts;          /* so a URL of the user's needs a key too */
};

/* Ends with { 0 }, in the order in which a default is looked for. */
extern const struct vendor vendors[];

/* Each returns NULL if there is none. Only a primary vendor is known by its URL. */
const struct vendor *vendor_named(const char *name);
const struct vendor *vendor_at(const char *url);
/* The vendor of that name or, for a provider that pi reaches only by a sign-in of its own, one
 * that sells the same models for a key. */
const struct vendor *vendor_selling(const char *provider);
/* The others' variables, such as AWS's, are often exported for other ends, so such a vendor is
 * the default only when nothing else is set up. Takes NULL. */
bool vendor_is_secondary(const struct vendor *vendor);

/* NULL if unset or empty. Takes NULL. */
const char *environment_setting(const char *variable);

#endif
