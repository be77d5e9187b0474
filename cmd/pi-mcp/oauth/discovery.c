/* Finds the authorization server of an MCP server (RFC 9728 and RFC 8414). */
#include "oauth/account.h"

#include <stdlib.h>
#include <strings.h>

#include "net/url.h"
#include "oauth/oauth.h"

#define RESOURCE_DOCUMENT "/.well-known/oauth-protected-resource"
#define OAUTH_DOCUMENT "/.well-known/oauth-authorization-server"
#define OPENID_DOCUMENT "/.well-known/openid-configuration"

/* A server elsewhere must not send us to a plain port of this machine. */
static bool check_address(const struct config *config, const char *url, struct buf *error)
{
	if (url_is_confidential(url) &&
	    (!strncasecmp(url, "https:", 6) || strncasecmp(config->url, "https:", 6) != 0))
		return true;
	buf_printf(error, "signing in would use %.200s, which is not an https:// address", url);
	return false;
}

/* Sets *document to the first that has `field`, or to NULL. A missing document is passed over. An
 * outage is an error, since the next URL's document may describe another server. Steals urls. */
static bool fetch_first(const struct config *config, json_t *urls, const char *field,
			json_t **document, struct buf *error)
{
	size_t error_start = error->len;
	bool is_up = true;

	*document = NULL;
	for (size_t i = 0; i < json_array_size(urls) && is_up && !*document; i++) {
		struct oauth_request request = { .url = json_string_value(
							 json_array_get(urls, i)) };

		if (!(is_up = check_address(config, request.url, error)))
			break;
		json_t *fetched = oauth_ask(&request, error);
		if ((is_up = fetched || !request.transient))
			buf_set_len(error, error_start);
		if (json_get_string(fetched, field, NULL))
			*document = json_incref(fetched);
		json_decref(fetched);
	}
	json_decref(urls);
	return is_up;
}

static bool covers(const char *resource, const char *url)
{
	char *outer = url_path(resource), *inner = url_path(url);
	bool covered = url_has_same_origin(resource, url) &&
		       span_starts_with(span_of(inner), outer) && strchr("/", inner[strlen(outer)]);

	free(outer);
	free(inner);
	return covered;
}

static json_t *find_resource(const struct config *config, const char *hint, struct buf *error)
{
	char *origin = url_origin(config->url), *path = url_path(config->url);
	json_t *urls = json_pack("[s*]", hint), *document;

	if (*path)
		json_array_append_new(urls, json_textf("%s" RESOURCE_DOCUMENT "%s", origin, path));
	json_array_append_new(urls, json_textf("%s" RESOURCE_DOCUMENT, origin));
	if (fetch_first(config, urls, "resource", &document, error) && !document)
		document = json_pack("{so}", "resource", json_textf("%s%s", origin, path));
	if (document && !covers(json_get_string(document, "resource", ""), config->url)) {
		buf_printf(error, "it asks for a token that is meant for another server, %.200s",
			   json_get_string(document, "resource", ""));
		json_decref(document);
		document = NULL;
	}
	free(origin);
	free(path);
	return document;
}

/* A server of the revision 2025-03-26 names no issuer, so its origin stands in. It may have no
 * document either, and then has fixed endpoints. */
static json_t *find_metadata(const struct config *config, const char *named, struct buf *error)
{
	char *origin = url_origin(named ? named : config->url),
	     *path = url_path(named ? named : origin);
	const char *issuer = named ? named : origin;
	const char *configured = config_oauth(config, "authServerMetadataUrl");
	json_t *urls =
		configured ? json_pack("[s]", configured)
			   : json_pack("[oo]", json_textf("%s" OAUTH_DOCUMENT "%s", origin, path),
				       json_textf("%s" OPENID_DOCUMENT "%s", origin, path));

	if (*path && !configured)
		json_array_append_new(urls, json_textf("%s%s" OPENID_DOCUMENT, origin, path));
	json_t *document;
	bool is_up = fetch_first(config, urls, "token_endpoint", &document, error);
	const char *claimed = json_get_string(document, "issuer", "");

	if (document && !configured && !url_has_same_origin(issuer, claimed)) {
		buf_printf(error,
			   "the authorization server %.200s calls itself '%.200s'; if you trust "
			   "it, give the "
			   "address of its metadata in the entry, as \"oauth\": "
			   "{\"authServerMetadataUrl\": \"%.200s" OAUTH_DOCUMENT "%.200s\"}",
			   issuer, claimed, origin, path);
		json_decref(document);
		document = NULL;
	} else if (is_up && !document && configured) {
		buf_add_text(error, "\"authServerMetadataUrl\" leads to no authorization server");
	} else if (is_up && !document) {
		document = json_pack("{ss so so so}", "issuer", issuer, "authorization_endpoint",
				     json_textf("%s/authorize", origin), "token_endpoint",
				     json_textf("%s/token", origin), "registration_endpoint",
				     json_textf("%s/register", origin));
	}
	free(origin);
	free(path);
	return document;
}

json_t *discovery_find_authority(const struct config *config, const char *hint, struct buf *error)
{
	const char *const *endpoint =
		WORDS("token_endpoint", "authorization_endpoint", "registration_endpoint");
	json_t *resource = find_resource(config, hint, error), *authority = NULL;
	const char *issuer = json_string_value(
		json_array_get(json_object_get(resource, "authorization_servers"), 0));

	if (resource && (!issuer || check_address(config, issuer, error)))
		authority = find_metadata(config, issuer, error);
	for (; *endpoint; endpoint++) {
		const char *url = json_get_string(authority, *endpoint, NULL);

		if (url && !check_address(config, url, error)) {
			json_decref(authority);
			authority = NULL;
		}
	}
	json_object_set(authority, "resource", json_object_get(resource, "resource"));
	json_object_set(authority, "resource_scopes",
			json_object_get(resource, "scopes_supported"));
	json_decref(resource);
	return authority;
}
