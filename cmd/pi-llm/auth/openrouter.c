/* OpenRouter's sign-in, which any program may use. It yields a lasting key, which is stored for the
 * origin that issued it. */
#include <stdlib.h>

#include "auth/method.h"
#include "models/host.h"
#include "net/url.h"
#include "oauth/oauth.h"
#include "oauth/redirect.h"
#include "oauth/token_file.h"

static const char *base_url(void)
{
	const char *own = host_of_provider("openrouter");
	return own ? own : vendor_named("openrouter")->base_url;
}

/* What the key for that URL is stored under. Borrowed until the next call. */
static const char *name_for(const char *url)
{
	static struct buf name;
	char *origin = url_origin(url);

	buf_clear(&name);
	buf_printf(&name, "openrouter %s", origin ? origin : "");
	free(origin);
	return name.data;
}

static enum presence presence(void)
{
	json_t *record = token_file_read(name_for(base_url()));
	enum presence found = token_is_fresh(record) ? OFFERED : ABSENT;

	json_decref(record);
	return found;
}

static void authorize(struct credentials *credentials, const struct model *model,
		      const struct http_request *request, struct failure *failure)
{
	json_t *record = token_file_read(name_for(request->url));

	(void)model;
	(void)failure;
	credentials_set_secret(credentials, "authorization", "Bearer ",
			       span_of(json_get_string(record, "access", "")));
	json_decref(record);
}

/* The flow has no `state`, so the path that the browser returns to is the secret. */
static json_t *visit_page(const char *verifier, struct buf *error)
{
	char *secret = oauth_random(), *callback = xformat("http://127.0.0.1/%s", secret);
	char *challenge = oauth_challenge(verifier), *form = url_resolve(base_url(), "/auth");
	struct redirect redirect;
	json_t *answer = NULL;

	if (redirect_open(&redirect, callback, 0, error)) {
		char *page = url_with_query_new(form,
						json_pack("{s:s, s:s, s:s}", "callback_url",
							  redirect.url, "code_challenge", challenge,
							  "code_challenge_method", "S256"));
		answer = redirect_await(&redirect, page, NULL, error);
		redirect_close(&redirect);
		free(page);
	}
	free(form);
	free(challenge);
	free(callback);
	free(secret);
	return answer;
}

static bool exchange_code(const char *code, const char *verifier, struct buf *error)
{
	char *base = url_base(base_url(), NULL), *url = url_join(base, "/auth/keys");
	struct oauth_request request = {
		.url = url,
		.fields = json_pack("{s:s, s:s, s:s}", "code", code, "code_verifier", verifier,
				    "code_challenge_method", "S256"),
		.as_json = true,
	};
	json_t *response = oauth_ask(&request, error);
	const char *key = json_get_string(response, "key", "");
	json_t *record = json_pack("{s:s}", "access", key);

	if (response && !*key)
		buf_add_text(error, "OpenRouter sent no key");
	bool ok = *key && token_file_write(name_for(base_url()), record, error);
	json_decref(record);
	json_decref(response);
	json_decref(request.fields);
	free(url);
	free(base);
	return ok;
}

static bool login(struct buf *error)
{
	if (!url_is_confidential(base_url())) {
		buf_add_text(error, "signing in needs an https:// address, or one on this machine");
		return false;
	}
	char *verifier = oauth_random();
	json_t *answer = visit_page(verifier, error);
	bool ok = answer && exchange_code(json_get_string(answer, "code", ""), verifier, error);

	json_decref(answer);
	free(verifier);
	return ok;
}

static bool logout(struct buf *error)
{
	return token_file_write(name_for(base_url()), NULL, error);
}

const struct auth_method openrouter_method = {
	.vendor = "openrouter",
	.advice = "export OPENROUTER_API_KEY, or run 'pi-llm --login openrouter'",
	.presence = presence,
	.authorize = authorize,
	.login = login,
	.logout = logout,
};
