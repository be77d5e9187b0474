#include "auth/key.h"

#include <stdio.h>

#include "models/config.h"
#include "pi/expand.h"

bool key_setting_is_whole(const char *setting, struct buf *unset)
{
	struct buf value = { 0 };
	bool is_whole = setting && (*setting == '!' || expand(&value, setting, EXPAND_KEY, unset));

	buf_release(&value);
	return is_whole;
}

static const char *configured_key(const char *provider)
{
	return json_get_string(config_provider(provider), "apiKey", NULL);
}

static const char *exported_key(const struct vendor *vendor)
{
	const char *key = vendor_setting(vendor, "_API_KEY");
	return key || !vendor ? key : environment_setting(vendor->other_key_variable);
}

static const char *shared_key(const struct vendor *vendor)
{
	return vendor ? environment_setting(vendor->shared_key_variable) : NULL;
}

static bool has_own_key(const char *provider, const struct vendor *vendor)
{
	return key_setting_is_whole(config_stored_key(provider), NULL) ||
	       key_setting_is_whole(configured_key(provider), NULL) ||
	       (exported_key(vendor) && !config_names_account(provider)) ||
	       (vendor && environment_setting(vendor->token_variable));
}

bool key_exists(const char *provider, const struct vendor *vendor)
{
	return has_own_key(provider, vendor) || shared_key(vendor);
}

bool key_is_configured(const char *provider)
{
	return config_stored_key(provider) || configured_key(provider);
}

bool key_is_shared(const char *provider, const struct vendor *vendor)
{
	return shared_key(vendor) && !has_own_key(provider, vendor);
}

const char *key_variable_name(const struct vendor *vendor)
{
	static char name[64];

	snprintf(name, sizeof(name), "%s_API_KEY", vendor->variable);
	return name;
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
