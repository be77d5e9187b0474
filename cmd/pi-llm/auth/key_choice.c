#include "auth/key_choice.h"

#include "auth/key.h"
#include "base/alloc.h"
#include "models/config.h"
#include "net/url.h"
#include "pi/secrets.h"
#include "request/hooks.h"

/* A command in auth.json may ask for a passphrase, so it is run once. */
static bool read_stored_key(const char *setting, struct buf *key, struct buf *error)
{
	static struct buf known_setting, known_key;

	if (!span_is(buf_span(&known_setting), setting)) {
		buf_clear(&known_key);
		buf_clear(&known_setting);
		if (!hook_evaluate("the key in auth.json", setting, &known_key, error))
			return false;
		buf_add_text(&known_setting, setting);
	}
	buf_add(key, buf_span(&known_key));
	return true;
}

/* The domain of the vendor that issued the key, if the key's form tells; else NULL. */
static const char *issuer_of(const char *key)
{
	static const char *const issuers[][2] = {
		{ "sk-proj-", "openai.com" },
		{ "sk-svcacct-", "openai.com" },
		{ "sk-admin-", "openai.com" },
		{ "sk-ant-", "anthropic.com" },
		{ "AIza", "googleapis.com" },
		{ "AQ.", "googleapis.com" },
		{ "ABSK", "amazonaws.com" },
		{ "bedrock-api-key-", "amazonaws.com" },
		{ "sk-or-", "openrouter.ai" },
		{ "gsk_", "groq.com" },
		{ "xai-", "x.ai" },
		{ "csk-", "cerebras.ai" },
		{ "fw_", "fireworks.ai" },
		{ "nvapi-", "nvidia.com" },
	};

	key += strspn(key, " \t");
	for (size_t i = 0; i < COUNT_OF(issuers); i++)
		if (span_starts_with(span_of(key), issuers[i][0]))
			return issuers[i][1];
	return strstr(key, "T3BlbkFJ") ? "openai.com" : NULL; /* "OpenAI", inside its older keys */
}

static bool is_for_another_host(const char *key, const char *url)
{
	return issuer_of(key) && !url_is_in_domain(url, issuer_of(key));
}

/* Where a gateway's token stands beside a vendor's own key, the gateway gets the token. */
static void find_exported(const struct model *model, struct key *key)
{
	const struct vendor *vendor = model->vendor;

	if (!vendor || config_names_account(model->provider))
		return;
	const char *token = environment_setting(vendor->token_variable);
	const char *const names[] = { key_variable_name(vendor), vendor->other_key_variable,
				      vendor->shared_key_variable };
	const char *name = NULL, *value = NULL;

	for (size_t i = 0; !value && i < COUNT_OF(names); i++)
		value = environment_setting(name = names[i]);
	if (value && is_for_another_host(value, model->base_url) &&
	    (model->url_source == URL_FROM_FLAG ||
	     (token && model->url_source == URL_FROM_ENVIRONMENT))) {
		key->withheld = token ? NULL : name;
		value = NULL;
	}
	key->is_token = !value && token;
	if (key->is_token && model->url_source == URL_FROM_FLAG &&
	    is_for_another_host(token, model->base_url))
		key->withheld = vendor->token_variable;
	else if (value || token)
		buf_add_text(&key->text, value ? value : token);
}

static void warn_of_missing_dollar(const char *provider, const char *setting)
{
	static bool has_warned;
	struct buf field = { 0 };

	if (has_warned || !secret_is_variable_name(setting))
		return;
	has_warned = true;
	config_name_field(&field, config_provider(provider), "apiKey");
	complain("%sis sent as the key itself; to name a variable, write \"$%s\"", buf_text(&field),
		 setting);
	buf_release(&field);
}

bool key_choose(const struct model *model, struct key *key, struct buf *error)
{
	const char *stored = config_stored_key(model->provider);
	const char *configured = json_get_string(config_provider(model->provider), "apiKey", NULL);

	if (model->url_source == URL_FROM_ENVIRONMENT)
		find_exported(model, key);
	if (!key->text.len && key_setting_is_whole(stored, NULL) &&
	    !read_stored_key(stored, &key->text, error))
		return false;
	if (!key->text.len && key_setting_is_whole(configured, NULL)) {
		warn_of_missing_dollar(model->provider, configured);
		if (!hook_evaluate("apiKey", configured, &key->text, error))
			return false;
	}
	if (!key->text.len)
		find_exported(model, key);
	return true;
}
