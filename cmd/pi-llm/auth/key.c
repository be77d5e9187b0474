#include "auth/key.h"

#include <stdio.h>

#include "models/config.h"
#include "pi/expand.h"

bool key_setting_is_whole(const char *setting, struct buf *unset)
{
	struct buf value = { 0 };
	bool whole = setting && (*setting == '!' || expand(&value, setting, EXPAND_KEY, unset));

	buf_release(&value);
	return whole;
}

const char *key_in_models_json(const char *provider)
{
	return json_get_string(config_provider(provider), "apiKey", NULL);
}

const char *key_variable_name(const struct vendor *vendor)
{
	static char name[64];

	snprintf(name, sizeof(name), "%s_API_KEY", vendor->variable);
	return name;
}

const char *key_exported_variable(const char *provider, const struct vendor *vendor)
{
	if (!vendor || config_names_account(provider))
		return NULL;
	const char *const names[] = { key_variable_name(vendor), vendor->other_key_variable,
				      vendor->shared_key_variable, vendor->token_variable };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (environment_setting(names[i]))
			return names[i];
	return NULL;
}

bool key_is_own(const char *provider, const struct vendor *vendor)
{
	const char *variable = key_exported_variable(provider, vendor);

	return (variable && variable != vendor->shared_key_variable) ||
	       key_setting_is_whole(config_stored_key(provider), NULL) ||
	       key_setting_is_whole(key_in_models_json(provider), NULL);
}

bool key_exists(const char *provider, const struct vendor *vendor)
{
	return key_exported_variable(provider, vendor) || key_is_own(provider, vendor);
}

static void explain_if_unset(const json_t *object, const char *member, struct buf *error)
{
	const char *setting = json_get_string(object, member, "");

	if (key_setting_is_whole(setting, NULL))
		return;
	buf_add_text(error, "; ");
	config_name_field(error, object, member);
	buf_add_text(error, "needs $");
	key_setting_is_whole(setting, error);
	buf_add_text(error, ", which is not set");
}

void key_explain_lack(const char *provider, struct buf *error)
{
	const json_t *login = config_login(provider);
	const struct vendor *seller = vendor_selling(provider);

	explain_if_unset(login, "key", error);
	explain_if_unset(config_provider(provider), "apiKey", error);
	if (!login || config_stored_key(provider) || json_object_get(login, "env"))
		return;
	buf_add_text(error, "; ");
	config_name_field(error, login, NULL);
	if (json_member_is(login, "type", "oauth") && seller)
		buf_printf(error, "is ignored: it is a sign-in that only pi may use, so export %s",
			   key_variable_name(seller));
	else
		buf_add_text(error,
			     "is ignored: only {\"type\": \"api_key\", \"key\": ...} is read");
}
