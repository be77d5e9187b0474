#include "oauth/account.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "net/url.h"
#include "oauth/oauth.h"
#include "oauth/token_file.h"

#define URN "urn:ietf:params:oauth:"
enum { ASSERTION_LIFE_S = 300 };

char *account_key(const struct config *config)
{
	return xformat("mcp %s %s", config->name, config->url);
}

char *account_sign_in(const struct config *config)
{
	char *key = account_key(config);
	json_t *record = token_file_read(key);
	char *id = xstrdup(json_get_string(record, "signIn", ""));

	json_decref(record);
	free(key);
	return id;
}

bool account_forget_scopes(json_t *record, void *unused, struct buf *error)
{
	(void)unused;
	(void)error;
	json_object_del(record, "wanted");
	json_object_del(record, "needed");
	return true;
}

bool account_restore_scopes(json_t *record, void *before, struct buf *error)
{
	(void)error;
	json_object_set(record, "wanted", json_object_get(before, "wanted"));
	json_object_set(record, "needed", json_object_get(before, "needed"));
	return true;
}

const char *account_obstacle(const struct config *config)
{
	const char *name;
	json_t *value;

	if (!config->url)
		return "it is not reached over HTTP";
	json_object_foreach (json_object_get(config->values, "headers"), name, value)
		if (!strcasecmp(name, "Authorization"))
			return "it is given an Authorization header";
	if (json_is_false(json_object_get(config->entry, "oauth")))
		return "its \"oauth\" is false";
	return url_is_confidential(config->url) ? NULL : "a token needs an https:// address";
}

bool account_is_unattended(const struct config *config)
{
	const char *grant = config_oauth(config, "grant");

	return grant && strcmp(grant, "authorization_code") != 0;
}

bool account_widen_scope(struct buf *scope, const char *more)
{
	size_t old_len = scope->len;

	while (more && *(more += strspn(more, " "))) {
		int len = (int)strcspn(more, " ");
		char *all = xformat(" %s ", buf_text(scope)), *word = xformat(" %.*s ", len, more);

		if (!strstr(all, word))
			buf_printf(scope, "%s%.*s", scope->len ? " " : "", len, more);
		more += len;
		free(all);
		free(word);
	}
	return scope->len > old_len;
}

bool account_discover(const struct config *config, json_t *record, struct buf *error)
{
	json_t *authority =
		discovery_find_authority(config, json_get_string(record, "hint", NULL), error);
	const json_t *offered = json_object_get(authority, "resource_scopes");
	struct buf scope = { 0 }, needed = { 0 };

	if (!authority)
		return false;
	account_widen_scope(&needed, json_get_string(record, "needed", NULL));
	account_widen_scope(&needed, json_get_string(record, "wanted", NULL));
	json_object_set_new(record, "needed", json_text(buf_span(&needed)));
	account_widen_scope(&scope, config_oauth(config, "scope"));
	account_widen_scope(&scope, needed.data);
	buf_release(&needed);
	json_object_del(record, "scope");
	for (size_t i = 0, count = scope.len ? 0 : json_array_size(offered); i < count; i++)
		account_widen_scope(&scope, json_string_value(json_array_get(offered, i)));
	if (scope.len && !account_is_unattended(config) &&
	    json_lists(json_object_get(authority, "scopes_supported"), "offline_access"))
		account_widen_scope(&scope, "offline_access");
	if (scope.len)
		json_object_set_new(record, "scope", json_text(buf_span(&scope)));
	/* What another authority issued must not reach this one. */
	for (const char *const *old = WORDS("access", "refresh", "client", "wanted"); *old; old++)
		json_object_del(record, *old);
	json_object_set_new(record, "authority", authority);
	buf_release(&scope);
	return true;
}

static bool add_signed_assertion(json_t *fields, const char *id, const char *pem,
				 const json_t *authority, struct buf *error)
{
	json_int_t now = clock_wall_ms() / 1000;
	char *nonce = oauth_random();
	char *jwt = oauth_sign_jwt_new(json_pack("{ss ss ss ss sI sI}", "iss", id, "sub", id, "aud",
						 json_get_string(authority, "issuer", ""), "jti",
						 nonce, "iat", now, "exp", now + ASSERTION_LIFE_S),
				       pem, NULL);
	bool is_signed = jwt;

	if (is_signed)
		json_object_update_new(fields, json_pack("{ss ss}", "client_assertion", jwt,
							 "client_assertion_type",
							 URN "client-assertion-type:jwt-bearer"));
	else
		buf_add_text(error,
			     "\"privateKey\" must be an unencrypted RSA or P-256 key in PEM");
	free(jwt);
	free(nonce);
	return is_signed;
}

static bool identify_client(const struct config *config, const json_t *record,
			    struct oauth_request *request, struct buf *error)
{
	static const char methods[] = "token_endpoint_auth_methods_supported";
	const json_t *client = json_object_get(record, "client");
	const json_t *authority = json_object_get(record, "authority");
	const char *id = client ? json_get_string(client, "client_id", NULL)
				: config_oauth(config, "clientId");
	const char *secret = client ? json_get_string(client, "client_secret", NULL)
				    : config_oauth(config, "clientSecret");
	bool prefers_basic = !json_object_get(authority, methods) ||
			     json_lists(json_object_get(authority, methods), "client_secret_basic");
	const char *method =
		json_get_string(client, "token_endpoint_auth_method",
				prefers_basic ? "client_secret_basic" : "client_secret_post");

	if (id && secret && !strcmp(method, "client_secret_basic")) {
		request->user = id;
		request->password = secret;
		return true;
	}
	json_object_update_new(request->fields,
			       json_pack("{ss* ss*}", "client_id", id, "client_secret",
					 strcmp(method, "none") != 0 ? secret : NULL));
	return client || !config_oauth(config, "privateKey") ||
	       add_signed_assertion(request->fields, id, config_oauth(config, "privateKey"),
				    authority, error);
}

bool account_ask_for_token(const struct config *config, json_t *record, json_t *fields,
			   struct buf *error)
{
	const json_t *authority = json_object_get(record, "authority");
	struct oauth_request request = { .url = json_get_string(authority, "token_endpoint", ""),
					 .fields = fields };

	json_object_set(fields, "resource", json_object_get(authority, "resource"));
	json_t *response = identify_client(config, record, &request, error)
				   ? oauth_ask(&request, error)
				   : NULL;
	bool granted = response && token_take_response(record, response, error);

	if (!strcmp(request.refusal, "invalid_grant") ||
	    !strcmp(request.refusal, "invalid_client")) {
		json_object_del(record, "access");
		json_object_del(record, "refresh");
		json_object_del(record, "client");
	}
	if (!strcmp(request.refusal, "invalid_scope"))
		account_forget_scopes(record, NULL, error);
	json_decref(response);
	json_decref(fields);
	return granted;
}

/* The company's identity provider turns its ID token into a grant for this server. */
static json_t *exchange_identity(const struct config *config, const json_t *record,
				 struct buf *error)
{
	const json_t *authority = json_object_get(record, "authority");
	struct oauth_request request = {
		.url = config_oauth(config, "idpTokenUrl"),
		.fields = json_pack("{ss ss ss ss ss* ss* ss* ss* ss*}", "grant_type",
				    URN "grant-type:token-exchange", "requested_token_type",
				    URN "token-type:id-jag", "subject_token_type",
				    URN "token-type:id_token", "subject_token",
				    config_oauth(config, "idToken"), "audience",
				    json_get_string(authority, "issuer", NULL), "resource",
				    json_get_string(authority, "resource", NULL), "scope",
				    json_get_string(record, "scope", NULL), "client_id",
				    config_oauth(config, "idpClientId"), "client_secret",
				    config_oauth(config, "idpClientSecret")),
	};
	json_t *response = oauth_ask(&request, error);
	json_t *fields =
		response ? json_pack("{ss ss}", "grant_type", URN "grant-type:jwt-bearer",
				     "assertion", json_get_string(response, "access_token", ""))
			 : NULL;

	json_decref(response);
	json_decref(request.fields);
	return fields;
}

bool account_renew(json_t *record, void *config, struct buf *error)
{
	const char *refresh = json_get_string(record, "refresh", NULL);
	json_t *fields;

	if (!account_is_unattended(config))
		fields = refresh ? json_pack("{ss ss}", "grant_type", "refresh_token",
					     "refresh_token", refresh)
				 : NULL;
	else if (!account_discover(config, record, error))
		fields = NULL;
	else if (!strcmp(config_oauth(config, "grant"), "jwt-bearer"))
		fields = exchange_identity(config, record, error);
	else
		fields = json_pack("{ss ss*}", "grant_type", "client_credentials", "scope",
				   json_get_string(record, "scope", NULL));
	return fields && account_ask_for_token(config, record, fields, error);
}
