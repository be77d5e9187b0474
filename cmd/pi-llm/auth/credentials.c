#include "auth/credentials.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "agent/share_secret.h"
#include "auth/key_choice.h"
#include "models/config.h"
#include "net/url.h"
#include "pi/secrets.h"
#include "wire/emit.h"
#include "wire/wire.h"

static const char **find_header(const struct credentials *credentials, struct span name)
{
	for (const char **line = credentials->headers.items; line && *line; line++)
		if (!strncasecmp(*line, name.data, name.len) && (*line)[name.len] == ':')
			return line;
	return NULL;
}

void credentials_set_header(struct credentials *credentials, struct span name, struct span value)
{
	struct list *headers = &credentials->headers;
	const char **old = find_header(credentials, name);

	if (old) {
		free((char *)*old);
		memmove(old, old + 1,
			(size_t)(headers->items + headers->count-- - old) * sizeof(*old));
	}
	if (value.len)
		list_add(headers, xformat("%.*s: %.*s", (int)name.len, name.data, (int)value.len,
					  value.data));
}

const char *credentials_header(const struct credentials *credentials, const char *name)
{
	const char **line = find_header(credentials, span_of(name));
	return line ? *line + strlen(name) + strlen(": ") : NULL;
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
		list_add(&credentials->secrets, span_copy(secret));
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
	struct key found = { 0 };
	bool ok = (!hooks->api_key.name || ask_key_command(model, hooks, &found.text, error)) &&
		  (found.text.len || key_choose(model, &found, &credentials->withheld, error));
	struct span key = span_trim(buf_span(&found.text));

	if (found.is_token)
		header = NULL;
	credentials->has_key = key.len;
	if (key.len && header)
		credentials_set_secret(credentials, header,
				       vendor && vendor->key_scheme ? vendor->key_scheme : "", key);
	if (key.len && (!header || json_get_flag(config_provider(model->provider), "authHeader")))
		credentials_set_secret(credentials, "authorization", "Bearer ", key);
	buf_release(&found.text);
	return ok;
}

/* A value that came from a variable or a command counts as a secret, whatever its name. */
static bool add_header(struct credentials *credentials, struct span name, struct span setting,
		       bool commands, struct buf *error)
{
	const char *escape = !commands && span_starts_with(setting, "!") ? "$" : "";
	char *name_text = span_copy(name);
	char *setting_text =
		xformat("%s%.*s", escape, (int)setting.len, setting.len ? setting.data : "");
	struct buf value = { 0 };
	bool ok = hook_evaluate(name_text, setting_text, &value, error);
	struct span trimmed = span_trim(buf_span(&value));
	const char *space = trimmed.len ? memchr(trimmed.data, ' ', trimmed.len) : NULL;

	if (secret_is_in_header(name_text) || !span_equal(setting, buf_span(&value))) {
		credentials_set_secret(credentials, name_text, "", trimmed);
		if (space) /* a server may echo it without its scheme, such as "Basic" */
			list_add(&credentials->secrets,
				 span_copy(span_trim(
					 span_from(trimmed, (size_t)(space - trimmed.data)))));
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

json_t *credentials_masked_headers(const struct credentials *credentials)
{
	json_t *headers = json_object();
	struct span name, value;

	for (size_t i = 0; i < credentials->headers.count; i++) {
		http_split_header(span_of(credentials->headers.items[i]), &name, &value);
		bool is_bearer = span_starts_with(value, "Bearer ");
		for (size_t j = 0; j < credentials->secrets.count; j++)
			if (is_bearer || span_is(value, credentials->secrets.items[j]))
				value = span_of(is_bearer ? "Bearer ***" : "***");
		json_object_setn_new(headers, name.data, name.len, json_text(value));
	}
	return headers;
}

/* A shorter secret is a placeholder, whose masking would garble ordinary words. Each gateway that
 * wraps an error in its own doubles the backslashes. */
enum { SECRET_LEN_MIN = 6, BACKSLASHES_MAX = 15 };

/* How much of text is one way to write the byte, or 0. */
static size_t spelling_len(const char *text, char byte)
{
	static const char *const forms[] = { "\\u%04x", "\\x%02x", "\\%c",  "%%25%02x",
					     "%%%02x",  "&#x%x;",  "&#%d;", "&#%03d;" };
	static const char *const names[128] = {
		['&'] = "&amp;", ['"'] = "&quot;", ['<'] = "&lt;", ['>'] = "&gt;", [' '] = "+"
	};
	const char *name = names[byte & 0x7f];
	size_t extra = 0;
	char form[8];

	while (byte != '\\' && extra < BACKSLASHES_MAX && !strncmp(text + extra, "\\\\", 2))
		extra++;
	for (size_t i = 0; strchr("\\%&", *text) && i < COUNT_OF(forms); i++) {
		size_t len = (size_t)snprintf(form, sizeof(form), forms[i], (unsigned char)byte);
		if (!strncasecmp(text + extra, form, len))
			return extra + len;
	}
	return name && !strncmp(text, name, strlen(name)) ? strlen(name) : *text == byte;
}

/* How much of text is the secret, or 0. */
static size_t secret_len(const char *text, const char *secret)
{
	size_t len = 0, step = 1;

	if (!strncmp(text, secret, strlen(secret)))
		return strlen(secret);
	for (; *secret && step; secret++)
		len += step = spelling_len(text + len, *secret);
	return step ? len : 0;
}

/* Puts *** for the secret, also where it is escaped as in JSON, C, a URL or HTML. */
static void mask_secret(struct buf *text, const char *secret)
{
	struct buf masked = { 0 };

	if (strlen(secret) < SECRET_LEN_MIN)
		return;
	for (size_t at = 0, len; at < text->len; at += len ? len : 1) {
		len = secret_len(text->data + at, secret);
		buf_add(&masked, len ? span_of("***") : (struct span){ text->data + at, 1 });
	}
	buf_release(text);
	*text = masked;
}

void credentials_share(const struct credentials *credentials)
{
	static bool is_loaded;

	if (!credentials->secrets.count)
		return;
	if (!is_loaded)
		secrets_load_keys();
	is_loaded = true;
	for (size_t i = 0; i < credentials->secrets.count; i++)
		/* A signature is new for each request, and of no use for another. */
		if (!span_starts_with(span_of(credentials->secrets.items[i]), "AWS4-"))
			secrets_add_credential(credentials->secrets.items[i]);
	share_secrets();
}

void credentials_mask(const struct credentials *credentials, struct buf *text)
{
	for (size_t i = 0; i < credentials->secrets.count; i++)
		mask_secret(text, credentials->secrets.items[i]);
}

void credentials_release(struct credentials *credentials)
{
	list_release_with_items(&credentials->headers);
	list_release_with_items(&credentials->secrets);
	buf_release(&credentials->withheld);
}
