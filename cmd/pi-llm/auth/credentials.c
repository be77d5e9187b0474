#include "auth/credentials.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "auth/mask.h"
#include "base/alloc.h"
#include "models/config.h"
#include "wire/emit.h"
#include "wire/wire.h"

#define FOR_EACH_STRING(at, buf)                                                                   \
	for (const char *(at) = buf_text(buf); *(at); (at) += strlen(at) + 1)

/* Appends the variable that *at names, as NAME or {NAME}, and steps over it. */
static bool expand_variable(const char **at, struct buf *out, struct buf *error)
{
	bool braced = **at == '{';
	struct span name = { *at + braced, 0 };

	while (isalnum((unsigned char)name.data[name.len]) || name.data[name.len] == '_')
		name.len++;
	if (!name.len || isdigit((unsigned char)name.data[0]) ||
	    (braced && name.data[name.len] != '}')) {
		buf_add_char(out, '$');
		return true;
	}
	char *variable = span_copy(name);
	const char *value = environment_setting(variable);
	if (value)
		buf_add_text(out, value);
	else
		buf_printf(error, "needs $%s, which is not set", variable);
	free(variable);
	*at = name.data + name.len + braced;
	return value != NULL;
}

static bool expand(const char *at, struct buf *out, struct buf *error)
{
	while (*at) {
		char byte = *at++;

		if (byte != '$')
			buf_add_char(out, byte);
		else if (*at == '$' || *at == '!')
			buf_add_char(out, *at++);
		else if (!expand_variable(&at, out, error))
			return false;
	}
	return true;
}

static bool can_expand(const char *setting)
{
	struct buf ignored = { 0 };
	bool can = setting && (*setting == '!' || expand(setting, &ignored, &ignored));

	buf_release(&ignored);
	return can;
}

/* A value from the configuration or, without `commands`, from a flag. */
static bool evaluate(const char *name, const char *setting, bool commands, struct buf *out,
		     struct buf *error)
{
	struct buf why = { 0 };

	if (commands && *setting == '!')
		return hook_run_setting(name, setting + 1, out, error);
	bool ok = expand(setting, out, &why);
	if (!ok)
		buf_printf(error, "%s %s", name, why.data);
	buf_release(&why);
	return ok;
}

static const char *configured_key(const char *provider)
{
	return json_get_string(config_provider(provider), "apiKey", NULL);
}

static const char *key_variable(const struct vendor *vendor)
{
	const char *key = vendor_setting(vendor, "_API_KEY");
	return key || !vendor ? key : environment_setting(vendor->other_key_variable);
}

static const char *token_variable(const struct vendor *vendor)
{
	return vendor ? environment_setting(vendor->token_variable) : NULL;
}

bool credentials_exist(const char *provider, const struct vendor *vendor)
{
	return can_expand(config_stored_key(provider)) || can_expand(configured_key(provider)) ||
	       key_variable(vendor) || token_variable(vendor);
}

static void name_unset_variable(const json_t *object, const char *key, struct buf *error)
{
	struct buf ignored = { 0 };

	config_name_field(error, object, key);
	expand(json_get_string(object, key, ""), &ignored, error);
	buf_release(&ignored);
}

void credentials_explain_lack(const char *provider, struct buf *error)
{
	const char *stored = config_stored_key(provider), *configured = configured_key(provider);
	const json_t *login = config_login(provider);

	if (stored && !can_expand(stored)) {
		buf_add_text(error, "; ");
		name_unset_variable(login, "key", error);
	} else if (login && !stored) {
		buf_add_text(error, "; ");
		config_name_field(error, login, NULL);
		buf_add_text(error,
			     "is ignored: only {\"type\": \"api_key\", \"key\": ...} is read");
	}
	if (configured && !can_expand(configured)) {
		buf_add_text(error, "; ");
		name_unset_variable(config_provider(provider), "apiKey", error);
	}
}

bool credentials_suffice(const struct model *model, const struct llm_options *options,
			 struct buf *error)
{
	const struct vendor *vendor = model->vendor;
	bool has_headers = options->headers.count || json_object_size(model->headers);

	if (options->api_key_cmd || credentials_exist(model->provider, vendor))
		return true;
	if (configured_key(model->provider) || config_stored_key(model->provider))
		buf_printf(error, "no key for %s", model->provider);
	else if (model->needs_key && !has_headers)
		buf_printf(error, "no key for %s: export %s_API_KEY, or give --api-key-cmd",
			   vendor->name, vendor->variable);
	else
		return true;
	credentials_explain_lack(model->provider, error);
	return false;
}

static void add_string(struct buf *strings, struct span text)
{
	buf_add(strings, text);
	buf_add_char(strings, '\0');
}

static bool is_header(const char *line, struct span name)
{
	return !strncasecmp(line, name.data, name.len) && line[name.len] == ':';
}

void credentials_set_header(struct credentials *credentials, struct span name, struct span value)
{
	struct buf kept = { 0 };

	FOR_EACH_STRING (line, &credentials->headers)
		if (!is_header(line, name))
			add_string(&kept, span_of(line));
	if (value.len) {
		buf_printf(&kept, "%.*s: %.*s", (int)name.len, name.data, (int)value.len,
			   value.data);
		buf_add_char(&kept, '\0');
	}
	buf_release(&credentials->headers);
	credentials->headers = kept;
}

void credentials_extend_header(struct credentials *credentials, const char *name, const char *item)
{
	struct buf value = { 0 };

	FOR_EACH_STRING (line, &credentials->headers)
		if (is_header(line, span_of(name)))
			buf_printf(&value, "%s,", line + strlen(name) + strlen(": "));
	buf_add_text(&value, item);
	credentials_set_header(credentials, span_of(name), buf_span(&value));
	buf_release(&value);
}

static void set_secret_header(struct credentials *credentials, const char *name, const char *scheme,
			      struct span secret)
{
	char *value = xformat("%s%.*s", scheme, (int)secret.len, secret.data);

	if (secret.len)
		add_string(&credentials->secrets, span_of(value + strlen(scheme)));
	credentials_set_header(credentials, span_of(name), span_of(value));
	free(value);
}

static bool ask_key_command(const struct model *model, struct hooks *hooks, struct buf *key,
			    struct buf *error)
{
	struct buf request = { 0 };

	emit(&request, "{'provider':%s,'model':%s}", model->provider, model->id);
	bool ok = hook_read_line(&hooks->api_key, buf_span(&request), key, error);
	buf_release(&request);
	return ok;
}

/* A command in auth.json may ask for a passphrase, so it is run once. */
static bool read_stored_key(const char *setting, struct buf *key, struct buf *error)
{
	static const char *known_setting;
	static struct buf known_key;

	if (setting != known_setting) {
		buf_clear(&known_key);
		known_setting = NULL;
		if (!evaluate("the key in auth.json", setting, true, &known_key, error))
			return false;
		known_setting = setting;
	}
	buf_add(key, buf_span(&known_key));
	return true;
}

static bool find_key(const struct model *model, struct hooks *hooks, struct buf *key,
		     struct buf *error)
{
	const char *stored = config_stored_key(model->provider);
	const char *configured = configured_key(model->provider);

	if (hooks->api_key.name && !ask_key_command(model, hooks, key, error))
		return false;
	if (!key->len && can_expand(stored) && !read_stored_key(stored, key, error))
		return false;
	if (!key->len && can_expand(configured) &&
	    !evaluate("apiKey", configured, true, key, error))
		return false;
	if (!key->len && key_variable(model->vendor))
		buf_add_text(key, key_variable(model->vendor));
	return true;
}

static bool add_key(struct credentials *credentials, const struct model *model, struct hooks *hooks,
		    struct buf *error)
{
	const struct vendor *vendor = model->vendor;
	const char *header =
		vendor && vendor->key_header ? vendor->key_header : model->wire->key_header;
	struct buf found = { 0 };
	bool ok = find_key(model, hooks, &found, error);

	if (!found.len && token_variable(vendor)) {
		buf_add_text(&found, token_variable(vendor));
		header = NULL;
	}
	struct span key = span_trim(buf_span(&found));
	if (key.len && header)
		set_secret_header(credentials, header, "", key);
	if (key.len && (!header || json_get_flag(config_provider(model->provider), "authHeader")))
		set_secret_header(credentials, "authorization", "Bearer ", key);
	buf_release(&found);
	return ok;
}

static bool names_a_secret(const char *name)
{
	static const char *const words[] = { "auth", "key", "token", "secret", "cookie", "pass" };

	for (; *name; name++)
		for (size_t i = 0; i < COUNT_OF(words); i++)
			if (!strncasecmp(name, words[i], strlen(words[i])))
				return true;
	return false;
}

/* A value that came from a variable or a command counts as a secret, whatever its name. */
static bool add_header(struct credentials *credentials, struct span name, struct span setting,
		       bool commands, struct buf *error)
{
	char *name_text = span_copy(name), *setting_text = span_copy(setting);
	struct buf value = { 0 };
	bool ok = evaluate(name_text, setting_text, commands, &value, error);
	const char *scheme = span_starts_with(buf_span(&value), "Bearer ") ? "Bearer " : "";

	if (names_a_secret(name_text) || !span_equal(setting, buf_span(&value)))
		set_secret_header(credentials, name_text, scheme,
				  span_trim(span_from(buf_span(&value), strlen(scheme))));
	else
		credentials_set_header(credentials, name, span_trim(setting));
	buf_release(&value);
	free(name_text);
	free(setting_text);
	return ok;
}

bool credentials_gather(struct credentials *credentials, const struct model *model,
			const struct llm_options *options, struct hooks *hooks, struct buf *error)
{
	struct span name, value;
	const char *key;
	json_t *setting;

	if (model->wire->version_header &&
	    http_split_header(span_of(model->wire->version_header), &name, &value))
		credentials_set_header(credentials, name, value);
	if (!add_key(credentials, model, hooks, error))
		return false;
	json_object_foreach (model->headers, key, setting)
		if (!add_header(credentials, span_of(key), json_span(setting), true, error))
			return false;
	for (size_t i = 0; i < options->headers.count; i++)
		if (http_split_header(span_of(options->headers.items[i]), &name, &value) &&
		    !add_header(credentials, name, value, false, error))
			return false;
	return true;
}

struct list credentials_headers(const struct credentials *credentials)
{
	struct list lines = { 0 };

	FOR_EACH_STRING (line, &credentials->headers)
		list_add(&lines, line);
	return lines;
}

json_t *credentials_masked_headers(const struct credentials *credentials)
{
	json_t *headers = json_object();
	struct span name, value;

	FOR_EACH_STRING (line, &credentials->headers) {
		if (!http_split_header(span_of(line), &name, &value))
			continue;
		bool is_bearer = span_starts_with(value, "Bearer ");
		FOR_EACH_STRING (secret, &credentials->secrets)
			if (is_bearer || span_is(value, secret))
				value = span_of(is_bearer ? "Bearer ***" : "***");
		json_object_setn_new(headers, name.data, name.len, json_text(value));
	}
	return headers;
}

void credentials_mask(const struct credentials *credentials, struct buf *text)
{
	FOR_EACH_STRING (secret, &credentials->secrets)
		mask_secret(text, secret);
}

void credentials_release(struct credentials *credentials)
{
	buf_release(&credentials->headers);
	buf_release(&credentials->secrets);
}
