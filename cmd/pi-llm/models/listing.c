#include "models/listing.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "auth/authorize.h"
#include "base/near.h"
#include "base/utf8.h"
#include "models/choice.h"
#include "models/config.h"
#include "models/preference.h"
#include "models/provider.h"
#include "net/url.h"
#include "request/exchange.h"
#include "wire/wire.h"

enum { PAGES_MAX = 200 };

/* A provider's models gather in an object: by id, the limits that its server reported. */
static void add_known(json_t *models, const char *provider)
{
	struct list ids = provider_ids(provider);

	if (provider_default_id(provider))
		json_object_set_new(models, provider_default_id(provider), json_object());
	for (size_t i = 0; i < ids.count; i++)
		json_object_set_new(models, ids.items[i], json_object());
	list_release(&ids);
}

/* Gemini lists models for embeddings too. */
static bool can_chat(const json_t *entry)
{
	const json_t *methods = json_object_get(entry, "supportedGenerationMethods");

	return !methods || json_lists(methods, "generateContent");
}

static void add_page(json_t *models, const struct listing *listing, const json_t *page)
{
	size_t index;
	json_t *entry;

	json_array_foreach (json_object_get(page, listing->array), index, entry) {
		const char *id = json_get_string(entry, listing->id, "");

		if (listing->id_prefix && span_starts_with(span_of(id), listing->id_prefix))
			id += strlen(listing->id_prefix);
		if (*id && can_chat(entry))
			json_object_set_new(
				models, id,
				json_pack("{s:I, s:I}", "contextWindow",
					  json_get_integer(entry, listing->context_window, 0),
					  "maxTokens",
					  json_get_integer(entry, listing->max_tokens, 0)));
	}
}

static json_t *fetch_page(const struct client *client, const struct model *host,
			  const struct credentials *credentials, const char *cursor,
			  struct failure *failure)
{
	const struct listing *listing = host->wire->listing;
	struct buf path = { 0 };

	buf_add_text(&path, listing->path);
	if (*cursor) {
		buf_printf(&path, "?%s=", listing->cursor_parameter);
		url_add_encoded(&path, cursor);
	}
	char *url = url_join(host->base_url, path.data);
	struct http_transfer *transfer =
		exchange_start(&client->options, &(struct http_request){ .url = url }, credentials);
	while (!transfer->done)
		reactor_wait(http_deadline());

	json_t *page = json_parse(buf_span(&transfer->body), NULL);
	if (!http_status_is_ok(transfer))
		exchange_explain(failure, transfer, credentials);
	else if (!json_is_array(json_object_get(page, listing->array)) && !json_is_array(page))
		failure_set(failure, FAILURE_FINAL, "the response is not a list of models");
	http_free(transfer);
	free(url);
	buf_release(&path);
	/* Together sends the bare array. */
	return json_is_array(page) ? json_pack("{s:o}", listing->array, page) : page;
}

static bool follow_pages(const struct client *client, const struct model *host,
			 const struct credentials *credentials, json_t *models,
			 struct failure *failure)
{
	const struct listing *listing = host->wire->listing;
	json_t *page = NULL;
	const char *cursor = "";

	for (int count = 0; !failure->kind; count++) {
		json_t *next = fetch_page(client, host, credentials, cursor, failure);
		bool repeats = *cursor && json_member_is(next, listing->cursor, cursor);

		json_decref(page);
		page = next;
		add_page(models, listing, page);
		cursor = json_get_string(page, listing->cursor, "");
		if (!*cursor || repeats || json_is_false(json_object_get(page, "has_more")))
			break;
		if (count == PAGES_MAX)
			failure_set(failure, FAILURE_FINAL, "the list has over %d pages",
				    PAGES_MAX);
	}
	json_decref(page);
	return !failure->kind;
}

static bool add_served(struct client *client, json_t *models, const char *provider)
{
	const json_t *listed = config_models(provider);
	struct credentials credentials = { 0 };
	struct failure failure = { 0 };
	struct model *host =
		model_new(provider, json_get_string(json_array_get(listed, 0), "id", ""),
			  &client->options, &failure.message);
	bool ok = host && !host->wire->listing;

	if (host && !ok && host->lack)
		buf_add_text(&failure.message, host->lack);
	else if (host && !ok)
		ok = auth_suffices(host, &client->options, &failure.message) &&
		     credentials_gather(&credentials, host, &client->options, &client->hooks,
					&failure.message) &&
		     follow_pages(client, host, &credentials, models, &failure);
	credentials_mask(&credentials, &failure.message);
	if (!ok)
		complain("cannot ask %s for its models: %.500s", provider, failure.message.data);
	buf_release(&failure.message);
	credentials_release(&credentials);
	model_free(host);
	return ok;
}

static void add_tokens(struct buf *out, int64_t tokens, const char *label)
{
	if (tokens > 0)
		buf_printf(out, "  %5.0fk %s", (double)tokens / 1000, label);
}

static void print_row(struct buf *out, const struct model *model)
{
	double input = json_number_value(json_object_get(model->cost, "input"));
	double output = json_number_value(json_object_get(model->cost, "output"));
	size_t start = out->len;

	utf8_add_printable(out, span_of(model->name));
	if (model->context_window > 0 && out->len - start < 44)
		buf_printf(out, "%*s", (int)(44 - (out->len - start)), "");
	add_tokens(out, model->context_window, "context");
	add_tokens(out, model->max_tokens, "output");
	if (model->is_priced)
		buf_printf(out, "  $%g in, $%g out", input, output);
	buf_add_char(out, '\n');
}

static bool matches_all(const char *provider, const char *id, const struct list *patterns)
{
	char *name = lower_case(xformat("%s%s%s", provider, *provider ? "/" : "", id));
	bool matches = true;

	for (size_t i = 0; matches && i < patterns->count; i++) {
		char *pattern = lower_case(xformat("*%s*", patterns->items[i]));
		matches = fnmatch(pattern, name, 0) == 0;
		free(pattern);
	}
	free(name);
	return matches;
}

static void print_model(struct client *client, const struct listing_options *options,
			const struct model *model, bool has_key)
{
	if (options->json) {
		json_t *object = model_to_json(model);

		json_object_set_new(object, "hasKey", json_boolean(has_key));
		json_object_set_new(object, "enabled",
				    json_boolean(preferences_enable(model->name)));
		sink_add_json_new(&client->output, object);
		return;
	}
	if (options->all)
		buf_add_text(&client->output.pending, has_key ? "key     " : "no key  ");
	print_row(&client->output.pending, model);
}

/* Returns how many were printed. */
static size_t print_models(struct client *client, const struct listing_options *options,
			   const char *provider, json_t *models, const struct list *patterns)
{
	bool has_key = client->options.base_url || provider_is_set_up(provider) ||
		       auth_presence(vendor_named(provider)) == AT_HAND;
	struct buf unsupported = { 0 };
	size_t count = 0;
	const char *id;
	json_t *limits;

	json_object_foreach (models, id, limits) {
		struct model *model =
			matches_all(client->options.base_url ? "" : provider, id, patterns)
				? model_new(provider, id, &client->options, &unsupported)
				: NULL;

		if (!model)
			continue;
		/* The server knows better than a guess from the model's relatives. */
		int64_t window = json_get_integer(limits, "contextWindow", 0);
		if (!model->context_window || (window && !model->is_listed))
			model->context_window = window;
		int64_t cap = json_get_integer(limits, "maxTokens", 0);
		if (!model->max_tokens || (cap && !model->is_listed))
			model->max_tokens = cap;
		print_model(client, options, model, has_key);
		model_free(model);
		count++;
	}
	buf_release(&unsupported);
	return count;
}

static struct list providers_to_list(const struct client *client, const char *named, bool all)
{
	struct list providers = { 0 };
	struct buf error = { 0 };

	if (client->options.base_url) {
		list_add(&providers, provider_at_base_url(&client->options, ""));
	} else if (!config_load(&error)) {
		die(EXIT_USAGE, "%s", error.data);
	} else if (!named) {
		providers = providers_that_are(all ? SET_UP | NOT_SET_UP : SET_UP);
	} else if (provider_exists(named)) {
		list_add(&providers, named);
	} else {
		providers = providers_that_are(SET_UP | NOT_SET_UP);
		if (!near_suggest(&error, named, &providers))
			buf_add_text(&error, "; pi-providers(7) lists them");
		die(EXIT_USAGE, "there is no provider '%s'%s", named, error.data);
	}
	return providers;
}

static void explain_empty_list(const struct listing_options *options, const char *named,
			       const struct list *patterns)
{
	if (!patterns->count)
		return;
	char *typed = list_join(patterns, "-");
	struct buf near = { 0 };

	choice_suggest(&near, typed, named);
	complain("no model matches%s%s",
		 named || options->all ? "" : " among those that have a key (--all has the rest)",
		 buf_text(&near));
	buf_release(&near);
	free(typed);
}

int list_models(struct client *client, const struct listing_options *options,
		const struct list *patterns)
{
	const char *typed = options->provider;
	char *named = typed ? xformat("%.*s", (int)strcspn(typed, "/"), typed) : NULL;
	struct list providers = providers_to_list(client, named, options->all);
	int status = EXIT_OK;
	size_t count = 0;

	/* A key command is most often written for one provider; the others must not get its key. */
	if (providers.count > 1)
		stage_release(&client->hooks.api_key);
	for (size_t i = 0; i < providers.count; i++) {
		const char *provider = providers.items[i];
		bool asks = !options->offline && !options->all;
		json_t *models = json_object();

		add_known(models, provider);
		if (asks && !add_served(client, models, provider))
			status = EXIT_ERROR;
		count += print_models(client, options, provider, models, patterns);
		json_decref(models);
	}
	if (!providers.count && !patterns->count && !options->json)
		complain("no provider is set up; export a key, or see every model with "
			 "--list-models --all");
	else if (!count && !options->json && !client->options.base_url)
		explain_empty_list(options, named, patterns);
	list_release(&providers);
	free(named);
	return status;
}
