#include "models/model.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "models/catalog.h"
#include "models/config.h"
#include "models/host.h"
#include "net/url.h"
#include "pi/setup.h"
#include "wire/wire.h"

const char *const level_names[LEVEL_COUNT] = { "off",  "minimal", "low", "medium",
					       "high", "xhigh",   "max" };

enum level level_named(struct span name)
{
	for (enum level level = LEVEL_OFF; level < LEVEL_COUNT; level++)
		if (span_is(name, level_names[level]))
			return level;
	return LEVEL_UNSET;
}

/* Ids have colons of their own, as in qwen3:8b, so only a level's name counts. */
enum level level_cut(char *name)
{
	char *colon = strrchr(name, ':');
	enum level level = colon ? level_named(span_of(colon + 1)) : LEVEL_UNSET;

	if (level != LEVEL_UNSET)
		*colon = '\0';
	return level;
}

/* The members of `compat` in models.json. A quirk holds if the member has the value `when`. */
static const struct compat_switch {
	const char *name, *when;
	enum quirk quirk;
} compat_switches[] = {
	{ "allowEmptySignature", "true", EMPTY_SIGNATURE },
	{ "cacheControlFormat", "anthropic", CACHE_MARKERS },
	{ "forceAdaptiveThinking", "true", ADAPTIVE_THINKING },
	{ "maxTokensField", "max_completion_tokens", MAX_COMPLETION_TOKENS },
	{ "requiresAssistantAfterToolResult", "true", BRIDGE_AFTER_RESULTS },
	{ "requiresNonNullAssistantContent", "true", CONTENT_IS_NEVER_NULL },
	{ "requiresReasoningContentOnAssistantMessages", "true", REASONING_CONTENT },
	{ "requiresToolCallId", "false", NO_CALL_IDS },
	{ "requiresToolResultName", "true", NAMED_RESULTS },
	{ "sendSessionAffinityHeaders", "true", SESSION_AFFINITY },
	{ "sessionAffinityFormat", "openai-nosession", NO_SESSION_ID },
	{ "supportsCacheControlOnTools", "false", NO_MARKER_ON_TOOLS },
	{ "supportsDeveloperRole", "true", DEVELOPER_ROLE },
	{ "supportsEagerToolInputStreaming", "true", EAGER_ARGUMENTS },
	{ "supportsExplicitPromptCacheMode", "true", CACHE_OPTIONS },
	{ "supportsLongCacheRetention", "false", NO_LONG_CACHE },
	{ "supportsMidConvoEffort", "true", THINKING_IS_BOUND },
	{ "supportsReasoningEffort", "false", NO_EFFORT },
	{ "supportsReasoningReplay", "false", NO_THINKING_REPLAY },
	{ "supportsStore", "true", STORE },
	{ "supportsTemperature", "false", NO_TEMPERATURE },
	{ "supportsUsageInStreaming", "false", NO_STREAM_OPTIONS },
	{ "thinkingConfig", "budget", THINKING_BUDGET },
	{ "thinkingTokenBudgetField", "thinking_budget", THINKING_BUDGET },
	{ "zaiToolStream", "true", EAGER_ARGUMENTS },
};

static void set_quirk(struct model *model, unsigned quirk, bool holds)
{
	model->quirks = holds ? model->quirks | quirk : model->quirks & ~quirk;
}

static void apply_compat(struct model *model, const json_t *compat)
{
	for (size_t i = 0; i < COUNT_OF(compat_switches); i++) {
		const struct compat_switch *row = &compat_switches[i];
		const json_t *value = json_object_get(compat, row->name);
		const char *word = json_is_true(value) ? "true" : "false";

		if (value)
			set_quirk(model, row->quirk,
				  !strcmp(json_get_string(compat, row->name, word), row->when));
	}
	model->thinking_format = json_get_string(compat, "thinkingFormat", model->thinking_format);
	json_object_set(model->extras, "provider", json_object_get(compat, "openRouterRouting"));
}

static void set_thinks(struct model *model, enum thinks thinks)
{
	if (thinks == model->thinks)
		return;
	model->thinks = thinks;
	for (enum level level = LEVEL_OFF; level < LEVEL_COUNT; level++)
		model->levels[level] =
			level <= LEVEL_HIGH || thinks == THINKS_PERHAPS ? level_names[level] : NULL;
}

/* Tiers belong to the prices that they came with. */
static void apply_cost(struct model *model, json_t *cost)
{
	if (json_object_size(cost))
		json_object_del(model->cost, "tiers");
	json_object_update(model->cost, cost);
}

/* A rate that nobody gave is taken to be that of input, so that no token passes a budget unseen. */
static void complete_cost(struct model *model)
{
	json_t *given = json_object_get(model->cost,
					json_object_get(model->cost, "input") ? "input" : "output");

	model->is_priced = given;
	for (const char *const *rate = WORDS("input", "output", "cacheRead", "cacheWrite"); *rate;
	     rate++)
		json_set_default_new(model->cost, *rate, json_real(json_number_value(given)));
}

/* The catalog's entries, and a provider, a model and an override in models.json, have members of
 * the same names. */
static void apply_settings(struct model *model, const json_t *settings)
{
	const json_t *input = json_object_get(settings, "input");
	const char *key;
	json_t *word;

	if (json_object_get(settings, "reasoning"))
		set_thinks(model, json_get_flag(settings, "reasoning") ? THINKS : THINKS_NEVER);
	json_object_foreach (json_object_get(settings, "thinkingLevelMap"), key, word)
		if (level_named(span_of(key)) != LEVEL_UNSET)
			model->levels[level_named(span_of(key))] = json_string_value(word);
	if (input)
		set_quirk(model, TEXT_ONLY, !json_lists(input, "image"));
	model->context_window = json_get_integer(settings, "contextWindow", model->context_window);
	model->max_tokens = json_get_integer(settings, "maxTokens", model->max_tokens);
	apply_cost(model, json_object_get(settings, "cost"));
	json_object_update(model->headers, json_object_get(settings, "headers"));
	json_object_update(model->extras, json_object_get(settings, "samplingParams"));
	apply_compat(model, json_object_get(settings, "compat"));
}

static void apply_vendor(struct model *model, const struct vendor *vendor)
{
	model->quirks |= vendor->quirks;
	model->thinking_format = vendor->thinking_format;
	model->affinity_header = vendor->affinity_header;
	if (vendor->marks_claude &&
	    (strstr(model->id, "anthropic/") || strstr(model->id, "claude")))
		model->quirks |= CACHE_MARKERS;
	/* Azure serves other makers' models too, and lists them with the older API. */
	if (!strcmp(vendor->name, "azure") &&
	    json_member_is(model->listed, "api", "openai-completions"))
		set_quirk(model, CACHE_KEY | DEVELOPER_ROLE, false);
}

/* The host that the user has named for the model, or NULL. Sets its url_source. */
static const char *find_own_url(struct model *model, const struct llm_options *options)
{
	const char *in_file =
		json_get_string(config_model(model->provider, model->id), "baseUrl",
				json_get_string(config_provider(model->provider), "baseUrl", NULL));
	const char *url = in_file ? in_file : host_of_provider(model->provider);
	bool aws_is_moved = !strcmp(model->provider, "amazon-bedrock") &&
			    environment_setting("AWS_ENDPOINT_URL");

	model->url_source = options->base_url     ? URL_FROM_FLAG
			    : in_file             ? URL_FROM_FILE
			    : url || aws_is_moved ? URL_FROM_ENVIRONMENT
						  : URL_USUAL;
	return options->base_url ? options->base_url : url;
}

static bool choose_wire(struct model *model, const struct llm_options *options, const char *own_url,
			struct buf *error)
{
	const json_t *entry = config_model(model->provider, model->id);
	const json_t *source =
		json_object_get(entry, "api") ? entry : config_provider(model->provider);
	const char *usual = model->vendor ? model->vendor->api : NULL;

	if (usual && model->vendor->claude_api && span_starts_with(span_of(model->id), "claude"))
		usual = model->vendor->claude_api;
	/* Where the catalog gives an API with a URL, it says nothing of the user's own host. */
	if (!own_url || !json_object_get(model->listed, "baseUrl"))
		usual = json_get_string(model->listed, "api", usual);
	const char *api = options->api ? options->api : json_get_string(source, "api", usual);

	/* A server of unknown make most likely speaks openai-completions. */
	model->wire = wire_named(api || source ? api : "openai-completions");
	if (model->wire)
		return true;
	config_name_field(error, source, "api");
	buf_add_text(error, api ? "must be one of " : "is missing; it must be one of ");
	wire_add_names(error);
	return false;
}

static bool is_on_listed_api(const struct model *model)
{
	return json_member_is(model->listed, "api", model->wire->name);
}

static bool choose_host(struct model *model, const char *own_url, struct buf *error)
{
	const struct vendor *vendor = model->vendor;
	struct host host = { vendor, model->id, own_url, { 0 } };

	model->needs_key = vendor && vendor->default_model && model->url_source != URL_FROM_FLAG &&
			   (!host.own_url || vendor->has_customer_hosts);
	if (!host.own_url && !vendor) {
		config_name_field(error, config_provider(model->provider), "baseUrl");
		buf_add_text(error, "is missing; a provider of your own needs one");
		return false;
	}
	if (!vendor) /* a cloud's API has its paths wherever it is served */
		host.vendor = vendor_named(model->wire->vendor);
	model->base_url =
		host_url(&host, json_get_string(is_on_listed_api(model) ? model->listed : NULL,
						"baseUrl", NULL));
	model->lack = host.lack.data;
	model->served_id = host_model_name(&host);
	return true;
}

static void gather_facts(struct model *model)
{
	const struct vendor *host = model->vendor ? model->vendor : vendor_at(model->base_url);
	const json_t *settings = config_provider(model->provider);
	const json_t *entry = config_model(model->provider, model->id);
	const json_t *override =
		json_object_get(json_object_get(settings, "modelOverrides"), model->id);

	set_thinks(model, entry ? THINKS_NEVER : THINKS_PERHAPS);
	if (model->wire->encoder == &responses_encoder)
		model->quirks |= CACHE_KEY;
	if (model->wire->encoder == &gemini_encoder && predates_gemini_3(model))
		model->quirks |= NO_CALL_IDS | THINKING_BUDGET;
	if (host)
		apply_vendor(model, host);
	/* On another API, this quirk would ask for Z.ai's tool_stream. */
	if (!is_on_listed_api(model))
		json_object_del(json_object_get(model->listed, "compat"),
				"supportsEagerToolInputStreaming");
	if (!model->listed)
		model->quirks |= entry ? TEXT_ONLY : host ? host->unknown_model_quirks : 0;
	apply_settings(model, model->listed);
	size_t listed_headers = json_object_size(model->headers);
	apply_settings(model, settings);
	apply_settings(model, entry);
	apply_settings(model, override);
	if (model->url_source == URL_FROM_FLAG)
		apply_cost(model, config_cost_at(model->base_url, model->provider, model->id));
	complete_cost(model);
	if (json_is_true(pi_setup_get("images.blockImages")))
		model->quirks |= TEXT_ONLY;
	model->has_own_headers = json_object_size(model->headers) > listed_headers;
	model->title = json_get_string(override, "name", json_get_string(entry, "name", model->id));
}

struct model *model_new(const char *provider, const char *id, const struct llm_options *options,
			struct buf *error)
{
	struct model *model = xmalloc(sizeof(*model));
	bool is_declared = config_model(provider, id), is_in_catalog = catalog_has(provider, id);

	*model = (struct model){
		.name = options->base_url ? xstrdup(id) : xformat("%s/%s", provider, id),
		.provider = xstrdup(provider),
		.id = xstrdup(id),
		.vendor = vendor_named(provider),
		.is_listed = is_declared || is_in_catalog,
		/* What the user has declared inherits nothing from a relative. */
		.listed = is_in_catalog || !is_declared ? catalog_entry(provider, id) : NULL,
		.cost = json_object(),
		.headers = json_object(),
		.extras = json_object(),
		.stale_thinking = json_object(),
	};
	const char *own_url = find_own_url(model, options);

	if (!choose_wire(model, options, own_url, error) || !choose_host(model, own_url, error)) {
		model_free(model);
		return NULL;
	}
	gather_facts(model);
	if (options->base_url && !model->vendor)
		model->vendor = vendor_named(model->wire->vendor);
	return model;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	free(model->name);
	free(model->provider);
	free(model->id);
	free(model->base_url);
	free(model->served_id);
	free(model->lack);
	json_decref(model->listed);
	json_decref(model->cost);
	json_decref(model->headers);
	json_decref(model->extras);
	json_decref(model->stale_thinking);
	free(model);
}

int64_t level_budget(enum level level, int64_t max_tokens)
{
	enum { ANSWER_TOKENS_MIN = 1024 };
	static const int budgets[LEVEL_COUNT] = { 0, 1024, 2048, 8192, 16384, 16384, 16384 };
	int64_t room = max_tokens - ANSWER_TOKENS_MIN;

	return max_tokens && room < budgets[level] ? room : budgets[level];
}

enum level model_level(const struct model *model, enum level wanted)
{
	if (wanted == LEVEL_UNSET)
		wanted = model->thinks == THINKS ? LEVEL_MEDIUM : LEVEL_OFF;
	if (model->thinks == THINKS_NEVER)
		return LEVEL_OFF;
	for (enum level level = wanted; level < LEVEL_COUNT; level++)
		if (model->levels[level])
			return level;
	while (wanted > LEVEL_OFF && !model->levels[wanted])
		wanted--;
	return wanted;
}

json_t *model_to_json(const struct model *model)
{
	char *url = url_without_secrets(model->base_url, NULL);
	json_t *object = json_pack(
		"{s:o, s:o, s:s, s:o, s:o, s:b, s:[s, s*], s:O}", "id",
		json_text(span_of(model->id)), "name", json_text(span_of(model->title)), "api",
		model->wire->name, "provider", json_text(span_of(model->provider)), "baseUrl",
		json_text(span_of(url)), "reasoning", model->thinks != THINKS_NEVER, "input",
		"text", model_has(model, TEXT_ONLY) ? NULL : "image", "cost", model->cost);
	json_t *names = json_array(), *words = json_object();

	for (enum level level = LEVEL_OFF; level < LEVEL_COUNT; level++) {
		json_object_set_new(words, level_names[level],
				    json_pack("s?", model->levels[level]));
		if (model_level(model, level) == level)
			json_array_append_new(names, json_string(level_names[level]));
	}
	json_object_set_new(object, "priced", json_boolean(model->is_priced));
	json_object_set_new(object, "thinkingLevels", names);
	if (model->context_window)
		json_object_set_new(object, "contextWindow", json_integer(model->context_window));
	if (model->max_tokens)
		json_object_set_new(object, "maxTokens", json_integer(model->max_tokens));
	if (model->thinks != THINKS_NEVER)
		json_object_set(object, "thinkingLevelMap", words);
	json_decref(words);
	free(url);
	return object;
}
