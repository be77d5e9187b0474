#include "models/listing.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "models/choice.h"
#include "models/config.h"
#include "request/exchange.h"
#include "request/url.h"
#include "wire/wire.h"

enum { PAGES_MAX = 200 };

/* A provider's models gather in an object: by id, the limits that its server reported. */
static void add_known(json_t *models, const char *provider)
{
	const struct vendor *vendor = vendor_named(provider);
	size_t index;
	json_t *entry;

	for (const struct catalog_model *model = catalog; vendor && model->id; model++)
		if (vendor_sells(vendor, model))
			json_object_set_new(models, model->id, json_object());
	json_array_foreach (json_object_get(config_provider(provider), "models"), index, entry)
		json_object_set_new(models, json_get_string(entry, "id", ""), json_object());
}

/* Gemini lists models for embeddings too. */
static bool can_chat(const json_t *entry)
{
	const json_t *methods = json_object_get(entry, "supportedGenerationMethods");
	size_t index;
	json_t *method;

	json_array_foreach (methods, index, method)
		if (span_is(json_span(method), "generateContent"))
			return true;
	return !methods;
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
		url_add_escaped(&path, cursor);
	}
	char *url = url_join(host->base_url, path.data);
	struct http_transfer *transfer =
		exchange_start(&client->options, &(struct http_request){ .url = url }, credentials);
	while (!transfer->done)
		reactor_wait(http_deadline());

	json_t *page = json_parse(buf_span(&transfer->body), NULL);
	if (!http_status_is_ok(transfer))
		exchange_explain(failure, transfer);
	else if (!json_is_array(json_object_get(page, listing->array)) && !json_is_array(page))
		failure_set(failure, FAILURE_FINAL, "the response is not a list of models");
	http_free(transfer);
	free(url);
	buf_release(&path);
	/* Together sends the bare array. */
	return json_is_array(page) ? json_pack("{s:o}", listing->array, page) : page;
}

static void follow_pages(const struct client *client, const struct model *host,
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
}

static bool add_served(struct client *client, json_t *models, const char *provider)
{
	const json_t *listed = json_object_get(config_provider(provider), "models");
	struct credentials credentials = { 0 };
	struct failure failure = { 0 };
	struct model *host =
		model_new(provider, json_get_string(json_array_get(listed, 0), "id", ""),
			  &client->options, &failure.message);

	if (host && credentials_suffice(host, &client->options, &failure.message) &&
	    credentials_gather(&credentials, host, &client->options, &client->hooks,
			       &failure.message))
		follow_pages(client, host, &credentials, models, &failure);
	bool ok = !failure.message.len;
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
	if (input > 0 || output > 0)
		buf_printf(out, "  $%g in, $%g out", input, output);
	buf_add_char(out, '\n');
}

static bool has_all(const char *name, const struct list *words)
{
	for (size_t i = 0; i < words->count; i++)
		if (!strstr(name, words->items[i]))
			return false;
	return true;
}

static void print_models(struct client *client, const char *provider, json_t *models, bool as_json,
			 const struct list *words)
{
	struct buf unsupported = { 0 };
	const char *id;
	json_t *limits;

	json_object_foreach (models, id, limits) {
		struct model *model = model_new(provider, id, &client->options, &unsupported);

		if (model && has_all(model->name, words)) {
			if (!model->context_window)
				model->context_window =
					json_get_integer(limits, "contextWindow", 0);
			if (!model->max_tokens)
				model->max_tokens = json_get_integer(limits, "maxTokens", 0);
			if (as_json)
				sink_add_json_new(&client->output, model_to_json(model));
			else
				print_row(&client->output.pending, model);
		}
		model_free(model);
	}
	buf_release(&unsupported);
}

static struct list providers_to_list(const struct client *client, const char *named)
{
	struct list providers = { 0 };
	struct buf error = { 0 };

	if (client->options.base_url)
		list_add(&providers, provider_at_base_url(&client->options, ""));
	else if (!config_load(&error))
		die(EXIT_USAGE, "%s", error.data);
	else if (!named)
		providers = usable_providers();
	else if (provider_exists(named))
		list_add(&providers, named);
	else
		die(EXIT_USAGE, "there is no provider '%s'; pi-llm(1) lists them", named);
	return providers;
}

int list_models(struct client *client, const struct listing_options *options,
		const struct list *words)
{
	const char *typed = options->provider;
	char *named = typed ? xformat("%.*s", (int)strcspn(typed, "/"), typed) : NULL;
	struct list providers = providers_to_list(client, named);
	int status = EXIT_OK;

	if (!providers.count && !options->json)
		complain("no provider is set up; export a key, or see one's models with "
			 "--list-models --offline -m anthropic");
	/* A key command is most often written for one provider; the others must not get its key. */
	if (providers.count > 1)
		stage_release(&client->hooks.api_key);
	for (size_t i = 0; i < providers.count; i++) {
		json_t *models = json_object();

		add_known(models, providers.items[i]);
		if (!options->offline && !add_served(client, models, providers.items[i]))
			status = EXIT_ERROR;
		print_models(client, providers.items[i], models, options->json, words);
		json_decref(models);
	}
	list_release(&providers);
	free(named);
	return status;
}
