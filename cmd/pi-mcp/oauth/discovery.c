#include "oauth/discovery.h"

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

/* The first document that has `field`. A missing one is passed over. An outage is an error, since
 * the next URL's document may describe another server. Steals urls. */
static json_t *fetch_first(const struct config *config, json_t *urls, const char *field,
			   struct buf *error)
{
	json_t *document = NULL;

	for (size_t i = 0; i < json_array_size(urls) && !document && !error->len; i++) {
		struct oauth_request request = { .url = json_string_value(
							 json_array_get(urls, i)) };

		if (!check_address(config, request.url, error))
			break;
		document = oauth_ask(&request, error);
		if (!request.transient)
			buf_clear(error);
		if (!json_get_string(document, field, NULL)) {
			json_decref(document);
			document = NULL;
		}
	}
	json_decref(urls);
	return document;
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
	json_t *urls = json_pack("[s*]", hint);

	if (*path)
		json_array_append_new(urls, json_textf("%s" RESOURCE_DOCUMENT "%s", origin, path));
	json_array_append_new(urls, json_textf("%s" RESOURCE_DOCUMENT, origin));
	json_t *document = fetch_first(config, urls, "resource", error);

	if (document && !covers(json_get_string(document, "resource", ""), config->url))
		buf_printf(error, "it asks for a token that is meant for another server, %.200s",
			   json_get_string(document, "resource", ""));
	if (!document)
		document = json_pack("{so}", "resource", json_textf("%s%s", origin, path));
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
	json_t *document = fetch_first(config, urls, "token_endpoint", error);

	if (!document && configured && !error->len)
		buf_add_text(error, "\"authServerMetadataUrl\" leads to no authorization server");
	const char *claimed = json_get_string(document, "issuer", "");

	if (document && !configured &&
	    (!covers(issuer, claimed) || (named && !covers(claimed, issuer))))
		buf_printf(error, "the authorization server %.200s calls itself '%.200s'", issuer,
			   claimed);
	if (!document)
		document = json_pack("{ss so so so}", "issuer", issuer, "authorization_endpoint",
				     json_textf("%s/authorize", origin), "token_endpoint",
				     json_textf("%s/token", origin), "registration_endpoint",
				     json_textf("%s/register", origin));
	free(origin);
	free(path);
	return document;
}

json_t *discovery_find_authority(const struct config *config, const char *hint, struct buf *error)
{
	const char *const *endpoint =
		WORDS("token_endpoint", "authorization_endpoint", "registration_endpoint");
	struct buf why = { 0 };
	json_t *resource = find_resource(config, hint, &why), *authority = NULL;
	const char *issuer = json_string_value(
		json_array_get(json_object_get(resource, "authorization_servers"), 0));

	if (!why.len && (!issuer || check_address(config, issuer, &why)))
		authority = find_metadata(config, issuer, &why);
	for (; *endpoint && !why.len; endpoint++)
		if (json_get_string(authority, *endpoint, NULL))
			check_address(config, json_get_string(authority, *endpoint, ""), &why);
	json_object_set(authority, "resource", json_object_get(resource, "resource"));
	json_object_set(authority, "resource_scopes",
			json_object_get(resource, "scopes_supported"));
	if (why.len) {
		json_decref(authority);
		authority = NULL;
	}
	buf_add(error, buf_span(&why));
	buf_release(&why);
	json_decref(resource);
	return authority;
}
