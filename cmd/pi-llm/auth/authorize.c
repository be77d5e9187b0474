#include "auth/authorize.h"

#include <stdlib.h>

#include "auth/key.h"
#include "base/path.h"
#include "models/config.h"

static const struct auth_method *const methods[] = { &aws_method, &google_method,
						     &openrouter_method };

static const struct auth_method *method_of(const struct vendor *vendor)
{
	for (size_t i = 0; vendor && i < COUNT_OF(methods); i++)
		if (!strcmp(methods[i]->vendor, vendor->name))
			return methods[i];
	return NULL;
}

enum presence auth_presence(const struct vendor *vendor)
{
	return method_of(vendor) ? method_of(vendor)->presence() : ABSENT;
}

/* With no credentials in sight, aws or gcloud is still tried, but only for the cloud's own host. */
static const struct auth_method *usable_method(const struct model *model)
{
	const struct auth_method *method = method_of(model->vendor);

	if (!method || method->presence())
		return method;
	char *program =
		model->needs_key && method->command ? path_find_program(method->command) : NULL;
	bool is_installed = program;

	free(program);
	return is_installed ? method : NULL;
}

bool auth_suffices(const struct model *model, const struct llm_options *options, struct buf *error)
{
	const struct auth_method *method = method_of(model->vendor);
	bool has_headers = options->headers.count || model->has_own_headers;

	config_reload_logins();
	if (options->api_key_cmd || key_exists(model->provider, model->vendor) ||
	    usable_method(model))
		return true;
	if (config_stored_key(model->provider) || key_in_models_json(model->provider))
		buf_printf(error, "no key for %s", model->provider);
	else if (!model->needs_key || has_headers)
		return true;
	else if (method)
		buf_printf(error, "no key for %s: %s", model->provider, method->advice);
	else
		buf_printf(error, "no key for %s: export %s, or give --api-key-cmd",
			   model->provider, key_variable_name(model->vendor));
	key_explain_lack(model->provider, error);
	return false;
}

const struct auth_method *auth_method_for(const struct model *model,
					  const struct credentials *credentials)
{
	return credentials->has_key || credentials_header(credentials, "authorization")
		       ? NULL
		       : usable_method(model);
}

int auth_sign(const char *provider, bool in)
{
	const struct vendor *seller = vendor_selling(provider);
	const struct auth_method *method = method_of(vendor_named(provider));
	struct buf error = { 0 };

	if (!seller)
		die(EXIT_USAGE, "there is no sign-in for '%s'; openrouter has one", provider);
	if (method && !method->login)
		die(EXIT_USAGE, "%s has no sign-in here; %s", provider, method->advice);
	if (!method)
		die(EXIT_USAGE, "%s has no sign-in that is open to this program; export %s",
		    provider, key_variable_name(seller));
	if (!config_load(&error) || !(in ? method->login : method->logout)(&error))
		die(EXIT_ERROR, "%s", buf_text(&error));
	if (in && key_exists(provider, seller))
		complain("signed in to %s, but the key that is already set comes first", provider);
	else
		complain("signed %s %s", in ? "in to" : "out of", provider);
	return EXIT_OK;
}
