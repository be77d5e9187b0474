#include "auth/credentials.h"

#include <stdlib.h>
#include <strings.h>

#include "auth/key.h"
#include "auth/mask.h"
#include "auth/setting.h"
#include "base/alloc.h"
#include "models/config.h"
#include "request/url.h"
#include "wire/emit.h"
#include "wire/wire.h"

#define FOR_EACH_STRING(at, buf)                                                                   \
	for (const char *(at) = buf_text(buf); *(at); (at) += strlen(at) + 1)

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

const char *credentials_header(const struct credentials *credentials, const char *name)
{
	FOR_EACH_STRING (line, &credentials->headers)
		if (is_header(line, span_of(name)))
			return line + strlen(name) + strlen(": ");
	return NULL;
}

void credentials_extend_header(struct credentials *credentials, const char *name, const char *item)
{
	struct buf value = { 0 };

	if (credentials_header(credentials, name))
		buf_printf(&value, "%s,", credentials_header(credentials, name));
	buf_add_text(&value, item);
	credentials_set_header(credentials, span_of(name), buf_span(&value));
	buf_release(&value);
}

void credentials_set_secret(struct credentials *credentials, const char *name, const char *scheme,
			    struct span secret)
{
	char *value = xformat("%s%.*s", secret.len ? scheme : "", (int)secret.len, secret.data);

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

static bool add_key(struct credentials *credentials, const struct model *model, struct hooks *hooks,
		    struct buf *error)
{
	const struct vendor *vendor = model->vendor;
	const char *header =
		vendor && vendor->key_header ? vendor->key_header : model->wire->key_header;
	const char *token = vendor ? environment_setting(vendor->token_variable) : NULL;
	struct buf found = { 0 };
	bool ok = (!hooks->api_key.name || ask_key_command(model, hooks, &found, error)) &&
		  (found.len || key_find(model->provider, vendor, &found, error));

	if (!found.len && token) {
		buf_add_text(&found, token);
		header = NULL;
	}
	struct span key = span_trim(buf_span(&found));
	credentials->has_key = key.len;
	if (key.len && header)
		credentials_set_secret(credentials, header,
				       vendor && vendor->key_scheme ? vendor->key_scheme : "", key);
	if (key.len && (!header || json_get_flag(config_provider(model->provider), "authHeader")))
		credentials_set_secret(credentials, "authorization", "Bearer ", key);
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
	bool ok = setting_evaluate(name_text, setting_text, commands, &value, error);
	struct span trimmed = span_trim(buf_span(&value));
	const char *space = trimmed.len ? memchr(trimmed.data, ' ', trimmed.len) : NULL;

	if (names_a_secret(name_text) || !span_equal(setting, buf_span(&value))) {
		credentials_set_secret(credentials, name_text, "", trimmed);
		if (space) /* a server may echo it without its scheme, such as "Basic" */
			add_string(&credentials->secrets,
				   span_trim(span_from(trimmed, (size_t)(space - trimmed.data))));
	} else {
		credentials_set_header(credentials, name, trimmed);
	}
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

	free(url_without_secrets(model->base_url, &credentials->secrets));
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
