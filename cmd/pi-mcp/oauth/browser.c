/* A person's sign-in: OAuth's authorization code grant, with PKCE. */
#include "oauth/account.h"

#include <stdlib.h>

#include "net/url.h"
#include "oauth/oauth.h"
#include "oauth/redirect.h"

static const char *setting(const struct config *config, const char *key, const char *fallback)
{
	return config_oauth(config, key) ? config_oauth(config, key) : fallback;
}

static const char *choose_method(const json_t *authority)
{
	const char *const *method = WORDS("none", "client_secret_basic", "client_secret_post");

	while (*method &&
	       !json_lists(json_object_get(authority, "token_endpoint_auth_methods_supported"),
			   *method))
		method++;
	return *method ? *method : "none";
}

/* Each sign-in registers anew: its port differs, and servers forget clients without saying so. */
static json_t *register_client(const struct config *config, const json_t *record,
			       const char *callback, struct buf *error)
{
	const json_t *authority = json_object_get(record, "authority");
	struct oauth_request request = {
		.url = json_get_string(authority, "registration_endpoint", ""),
		.as_json = true,
		.fields = json_pack("{ss s[s] s[ss] s[s] ss ss sO*}", "client_name",
				    setting(config, "clientName", "pi-toolkit"), "redirect_uris",
				    callback, "grant_types", "authorization_code", "refresh_token",
				    "response_types", "code", "token_endpoint_auth_method",
				    choose_method(authority), "application_type", "native", "scope",
				    json_object_get(record, "scope")),
	};
	struct buf why = { 0 };
	json_t *client = *request.url ? oauth_ask(&request, &why) : NULL;

	if (!json_get_string(client, "client_id", NULL)) {
		buf_printf(error,
			   "%s; register a client with its maker, and give \"oauth\": "
			   "{\"clientId\": ...} in its entry",
			   *request.url && !client ? buf_text(&why)
						   : "it does not register clients");
		json_decref(client);
		client = NULL;
	}
	buf_release(&why);
	json_decref(request.fields);
	return client;
}

/* Returns the client's id, borrowed, or NULL. */
static const char *find_client(const struct config *config, json_t *record, const char *callback,
			       struct buf *error)
{
	const json_t *authority = json_object_get(record, "authority");
	const char *document = config_oauth(config, "clientMetadataUrl");
	const char *registration = setting(config, "clientRegistration", "auto");

	if (config_oauth(config, "clientId"))
		return config_oauth(config, "clientId");
	if (document && strcmp(registration, "dcr") != 0 &&
	    json_get_flag(authority, "client_id_metadata_document_supported"))
		json_object_set_new(record, "client", json_pack("{ss}", "client_id", document));
	else if (!strcmp(registration, "cimd"))
		buf_add_text(error,
			     "\"cimd\" needs a \"clientMetadataUrl\", and a server that takes one");
	else
		json_object_set_new(record, "client",
				    register_client(config, record, callback, error));
	return json_get_string(json_object_get(record, "client"), "client_id", NULL);
}

/* RFC 9207: a code from one authorization server must not be handed to another. */
static bool check_issuer(const json_t *authority, const json_t *answer, struct buf *error)
{
	if ((!json_object_get(answer, "iss") &&
	     !json_get_flag(authority, "authorization_response_iss_parameter_supported")) ||
	    json_equal(json_object_get(answer, "iss"), json_object_get(authority, "issuer")))
		return true;
	buf_add_text(error, "the answer did not come from the authorization server that was asked");
	return false;
}

static bool authorize(const struct config *config, json_t *record, const struct redirect *redirect,
		      const char *client_id, struct buf *error)
{
	const json_t *authority = json_object_get(record, "authority");
	char *verifier = oauth_random(), *challenge = oauth_challenge(verifier);
	char *state = oauth_random();
	/* OpenID gives a refresh token only with consent. A client that a company registered may
	 * have users who are not allowed to give that. */
	bool asks_consent = json_object_get(record, "client") &&
			    strstr(json_get_string(record, "scope", ""), "offline_access");
	char *page = url_with_query_new(
		json_get_string(authority, "authorization_endpoint", ""),
		json_pack("{ss ss ss ss ss ss sO sO* ss*}", "response_type", "code", "client_id",
			  client_id, "redirect_uri", redirect->url, "code_challenge", challenge,
			  "code_challenge_method", "S256", "state", state, "resource",
			  json_object_get(authority, "resource"), "scope",
			  json_object_get(record, "scope"), "prompt",
			  asks_consent ? "consent" : NULL));
	json_t *answer = redirect_await(redirect, page, state, error);
	bool signed_in = answer && check_issuer(authority, answer, error) &&
			 account_ask_for_token(
				 config, record,
				 json_pack("{ss sO ss ss}", "grant_type", "authorization_code",
					   "code", json_object_get(answer, "code"), "code_verifier",
					   verifier, "redirect_uri", redirect->url),
				 error);

	json_decref(answer);
	free(page);
	free(state);
	free(challenge);
	free(verifier);
	return signed_in;
}

bool browser_sign_in(const struct config *config, json_t *record, struct buf *error)
{
	static const char methods[] = "code_challenge_methods_supported";
	struct redirect redirect;

	if (!account_discover(config, record, error))
		return false;
	const json_t *authority = json_object_get(record, "authority");

	if (json_object_get(authority, methods) &&
	    !json_lists(json_object_get(authority, methods), "S256")) {
		buf_add_text(error, "its authorization server lacks PKCE with S256");
		return false;
	}
	if (!redirect_open(&redirect, setting(config, "callbackUrl", "http://127.0.0.1/callback"),
			   (int)strtol(setting(config, "callbackPort", "0"), NULL, 10), error))
		return false;
	const char *client_id = find_client(config, record, redirect.url, error);
	bool signed_in = client_id && authorize(config, record, &redirect, client_id, error);

	redirect_close(&redirect);
	return signed_in;
}
