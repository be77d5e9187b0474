#include "auth/key_choice.h"

#include <fnmatch.h>

#include "auth/key.h"
#include "models/config.h"
#include "net/url.h"
#include "pi/secrets.h"
#include "request/hooks.h"

/* Whether the key's form tells which vendor issued it, and the URL is not that vendor's. */
static bool is_for_another_host(const char *key, const char *url)
{
	static const struct {
		const char *forms[4], *domains[3];
	} issuers[] = {
		/* T3BlbkFJ is "OpenAI" in base 64, inside its older keys. */
		{ { "sk-proj-*", "sk-svcacct-*", "sk-admin-*", "sk-*T3BlbkFJ*" },
		  { "openai.com" } },
		{ { "sk-ant-*" }, { "anthropic.com" } },
		{ { "AIza*", "AQ.*" }, { "googleapis.com" } },
		{ { "ABSK*", "bedrock-api-key-*" },
		  { "amazonaws.com", "amazonaws.com.cn", "api.aws" } },
		{ { "sk-or-*" }, { "openrouter.ai" } },
		{ { "gsk_*" }, { "groq.com" } },
		{ { "xai-*" }, { "x.ai" } },
		{ { "csk-*" }, { "cerebras.ai" } },
		{ { "fw_*" }, { "fireworks.ai" } },
		{ { "hf_*" }, { "huggingface.co", "huggingface.cloud" } },
		{ { "nvapi-*" }, { "nvidia.com" } },
	};

	for (size_t i = 0; i < COUNT_OF(issuers); i++) {
		const char *const *forms = issuers[i].forms, *const *domains = issuers[i].domains;
		bool has_form = false, is_home = false;

		for (size_t at = 0; at < COUNT_OF(issuers->forms) && forms[at]; at++)
			has_form |= !fnmatch(forms[at], key + strspn(key, " \t"), 0);
		for (size_t at = 0; has_form && at < COUNT_OF(issuers->domains) && domains[at];
		     at++)
			is_home |= url_is_in_domain(url, domains[at]);
		if (has_form)
			return !is_home;
	}
	return false;
}

static void take_exported(const struct model *model, struct key *key, struct buf *withheld)
{
	const char *variable = key_exported_variable(model->provider, model->vendor);
	const char *value = environment_setting(variable);

	if (!value)
		return;
	const char *token = environment_setting(model->vendor->token_variable);
	/* Where a gateway's token stands beside a vendor's own key, the gateway gets the token. */
	if (model->url_source >= URL_FROM_ENVIRONMENT && token &&
	    is_for_another_host(value, model->base_url))
		variable = model->vendor->token_variable, value = token;
	key->is_token = value == token;
	if (model->url_source != URL_FROM_FLAG || !is_for_another_host(value, model->base_url)) {
		buf_add_text(&key->text, value);
		return;
	}
	buf_printf(withheld,
		   "; the key in %s was not sent, as it is for another host; to send it on "
		   "purpose, add ",
		   variable);
	buf_printf(withheld,
		   key->is_token ? "--header 'Authorization: Bearer $%s'"
				 : "--api-key-cmd 'printenv %s'",
		   variable);
}

/* A command in auth.json may ask for a passphrase, so it is run once. */
static bool read_login_key(const char *setting, struct buf *key, struct buf *error)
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

static bool read_stored_key(const char *provider, struct buf *key, struct buf *error)
{
	static bool has_warned;
	const char *login = config_stored_key(provider), *configured = key_in_models_json(provider);
	struct buf field = { 0 };

	if (key_setting_is_whole(login, NULL) && !read_login_key(login, key, error))
		return false;
	if (key->len || !key_setting_is_whole(configured, NULL))
		return true;
	if (!has_warned && secret_is_variable_name(configured)) {
		has_warned = true;
		config_name_field(&field, config_provider(provider), "apiKey");
		complain("%sis sent as the key itself; to name a variable, write \"$%s\"",
			 buf_text(&field), configured);
		buf_release(&field);
	}
	return hook_evaluate("apiKey", configured, key, error);
}

/* A host that the environment names gets the environment's key first. Whoever set that variable
 * may not know of the stored key, so a vendor's own stays at home. */
bool key_choose(const struct model *model, struct key *key, struct buf *withheld, struct buf *error)
{
	bool is_moved = model->url_source == URL_FROM_ENVIRONMENT;

	if (is_moved)
		take_exported(model, key, withheld);
	if (key->text.len)
		return true;
	if (!read_stored_key(model->provider, &key->text, error))
		return false;
	if (is_moved && is_for_another_host(buf_text(&key->text), model->base_url)) {
		buf_clear(&key->text);
		buf_printf(
			withheld,
			"; the stored key was not sent, as it is for another host; to send it on "
			"purpose, export it as %s, or make this URL the baseUrl of %s in "
			"models.json",
			key_variable_name(model->vendor), model->provider);
	}
	if (!key->text.len)
		take_exported(model, key, withheld);
	return true;
}
