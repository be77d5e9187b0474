#include "models/update.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdlib.h>

#include "base/dirs.h"
#include "models/catalog.h"
#include "models/config.h"
#include "models/store.h"
#include "request/exchange.h"

#define PI_CATALOG "https://pi.dev"
#define UNCHANGED "; the catalog in use stays as it was"

/* A catalog may be pi's store, a provider's list or pi's data files. In all of them a model is an
 * object with an id, and its provider is named in it or by a key above it. */
static void gather(json_t *found, json_t *value, const char *provider, int64_t modified)
{
	const char *key;
	json_t *member;
	size_t index;

	provider = json_get_string(value, "provider", provider);
	modified = json_get_integer(value, "lastModified", modified);
	if (!json_get_string(value, "id", NULL) || json_object_get(value, "models")) {
		json_array_foreach (value, index, member)
			gather(found, member, provider, modified);
		json_object_foreach (value, key, member)
			gather(found, member,
			       !*provider && !is_one_of(key, "providers|models") ? key : provider,
			       modified);
		return;
	}
	json_t *facts = vendor_named(provider) ? store_facts(value) : NULL;
	if (json_object_get(facts, "contextWindow") || json_object_get(facts, "cost")) {
		json_set_default_new(
			found, provider,
			json_pack("{s:I, s:[]}", "lastModified", (json_int_t)modified, "models"));
		json_array_append(json_object_get(json_object_get(found, provider), "models"),
				  facts);
	} else if (vendor_named(provider) && config_is_chat_model(value)) {
		complain("left out %s/%.100s, whose limits and prices are missing or not valid",
			 provider, json_get_string(value, "id", ""));
	}
	json_decref(facts);
}

/* `provider` is "" for a whole catalog. One provider's list may be missing. */
static void download(json_t *found, const char *url, const char *provider,
		     const struct llm_options *options)
{
	struct http_transfer *transfer = exchange_start(
		options, &(struct http_request){ .url = url }, &(struct credentials){ 0 });
	char *shown = url_without_secrets(url, NULL);

	while (!transfer->done)
		reactor_wait(http_deadline());
	json_t *catalog = json_parse(buf_span(&transfer->body), NULL);
	char *date = span_copy(http_header(transfer, "last-modified"));
	int64_t modified = (int64_t)curl_getdate(date, NULL) * 1000;

	if (transfer->failure)
		die(EXIT_ERROR, "cannot fetch %s: %s" UNCHANGED, shown, transfer->error);
	if (http_status_is_ok(transfer) && !catalog)
		die(EXIT_ERROR, "%s did not send valid JSON" UNCHANGED, shown);
	if (http_status_is_ok(transfer))
		gather(found, catalog, provider, modified > 0 ? modified : clock_wall_ms());
	else if (!*provider || (transfer->status != 404 && transfer->status != 501))
		die(EXIT_ERROR, "%s answered with HTTP status %d" UNCHANGED, shown,
		    transfer->status);
	free(date);
	free(shown);
	json_decref(catalog);
	http_free(transfer);
}

/* A URL that names only a host is asked for each provider's list, as pi asks its own. */
static void read_source(json_t *found, const char *source, const struct llm_options *options)
{
	struct buf error = { 0 };
	char *path = url_path(source);

	if (!http_url_is_valid(source)) {
		json_t *catalog = json_parse_file(source, &error);

		if (!catalog)
			die(EXIT_ERROR, "%s" UNCHANGED, buf_text(&error));
		gather(found, catalog, "", clock_wall_ms());
		json_decref(catalog);
	} else if (!path || *path) {
		download(found, source, "", options);
	}
	for (const struct vendor *vendor = vendors; path && !*path && vendor->name; vendor++) {
		char *base = url_base(source, NULL),
		     *tail = xformat("/api/models/providers/%s", vendor->name);
		char *url = url_join(base, tail);

		if (vendor->default_model)
			download(found, url, vendor->name, options);
		free(url);
		free(tail);
		free(base);
	}
	free(path);
}

void update_models(const char *source, const struct llm_options *options)
{
	char *path = dirs_state(STORE_FILE);
	json_t *found = json_object(), *section;
	const char *provider;
	size_t count = 0;

	if (!path)
		die(EXIT_ERROR, "there is nowhere to store a catalog; set HOME or XDG_STATE_HOME");
	read_source(found, source ? source : PI_CATALOG, options);
	if (!json_object_size(found))
		die(EXIT_ERROR,
		    "that catalog has no valid model of a provider in pi-providers(7)" UNCHANGED);
	json_t *stored = json_peek_file(path);
	json_object_foreach (found, provider, section) {
		int64_t modified = json_get_integer(section, "lastModified", 0),
			in_use = json_get_integer(json_object_get(stored, provider), "lastModified",
						  0);

		/* A stored date in the future is wrong, and would keep out every update. */
		if (modified <= catalog_made_at() ||
		    (modified < in_use && in_use <= clock_wall_ms()))
			continue;
		json_object_set(stored, provider, section);
		count += json_array_size(json_object_get(section, "models"));
	}
	if (count && !store_save(STORE_FILE, stored, true))
		die(EXIT_ERROR, "cannot write %s: %s" UNCHANGED, path, strerror(errno));
	if (count)
		complain("stored %zu model%s in %s", count, count == 1 ? "" : "s", path);
	else
		complain("that catalog is not newer than the one in use, so it was not stored");
	json_decref(stored);
	json_decref(found);
	free(path);
}
