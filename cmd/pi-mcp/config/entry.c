#include "config/entry.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "agent/share_secret.h"
#include "base/alloc.h"
#include "net/http.h"
#include "net/url.h"
#include "pi/expand.h"
#include "pi/fields.h"
#include "pi/secrets.h"

#define EXPOSURES "direct|hidden|codemode|codemode-deferred|deferred"
#define PAIRS "an object of names and values"

static const struct field exposures[] = { { "*", FIELD_CHOICE, .choices = EXPOSURES }, { 0 } };
static const struct field oauth_fields[] = {
	{ "clientRegistration", FIELD_CHOICE, .choices = "auto|dcr|cimd" },
	{ "grant", FIELD_CHOICE, .choices = "authorization_code|client_credentials|jwt-bearer" },
	{ 0 },
};
static const struct field oauth_field[] = { { "oauth", FIELD_OBJECT, oauth_fields }, { 0 } };
static const struct field entry_fields[] = {
	{ "exposure", FIELD_CHOICE, .choices = EXPOSURES },
	{ "toolExposure", FIELD_OBJECT, exposures },
	{ "tools", FIELD_TEXTS },
	{ "includeTools", FIELD_TEXTS },
	{ "enabledTools", FIELD_TEXTS },
	{ "excludeTools", FIELD_TEXTS },
	{ "disabledTools", FIELD_TEXTS },
	{ "enabled", FIELD_FLAG },
	{ "disabled", FIELD_FLAG },
	{ "literal", FIELD_FLAG },
	{ "type", FIELD_CHOICE, .choices = "stdio|http|streamable-http|streamableHttp",
	  .wanted = "stdio or http; for sse, try the server's /mcp" },
	{ "protocol", FIELD_CHOICE, .choices = "auto|" STATELESS_VERSION },
	{ "elicitation", FIELD_CHOICE, .choices = "none|defaults" },
	{ "timeout", FIELD_AMOUNT, .wanted = "a number of seconds" },
	{ "args", FIELD_LIST, .wanted = "a list, with a string for each argument" },
	{ "env", FIELD_OBJECT, .wanted = PAIRS },
	{ "headers", FIELD_OBJECT, .wanted = PAIRS },
	{ 0 },
};

static bool refuse(struct buf *error, const char *field, const char *why)
{
	buf_printf(error, "\"%s\" %s", field, why);
	return false;
}

static bool refuse_field(const struct field_fault *fault, void *error)
{
	return refuse(error, fault->path, fault->why);
}

static json_t *member(const json_t *entry, const char *field)
{
	json_t *value = json_object_get(entry, field);
	return json_is_null(value) ? NULL : value;
}

/* The caller frees the text. Numbers and booleans count, since people write "PORT": 3000. */
static char *read_text(const json_t *value, const char *field, enum expansion how,
		       struct buf *error)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";
	struct buf out = { 0 }, unset = { 0 };
	bool is_read = true;

	if (json_is_number(value) || json_is_boolean(value))
		json_add(&out, value);
	else if (!json_is_string(value) || strlen(text) != json_string_length(value))
		is_read = refuse(error, field, "must hold plain text");
	else if (!(is_read = expand(&out, text, how, &unset)))
		buf_printf(error, "the variable %s is not set; export it, or write ${%s:-DEFAULT}",
			   buf_text(&unset), buf_text(&unset));
	buf_release(&unset);
	if (is_read)
		return buf_detach(&out);
	buf_release(&out);
	return NULL;
}

static char *read_word(const struct config *config, const json_t *value, const char *field,
		       struct buf *error)
{
	if (json_get_flag(config->entry, "literal"))
		return read_text(value, field, EXPAND_NOTHING, error);
	return read_text(value, field,
			 config->dialect == DIALECT_PI ? EXPAND_HOME : EXPAND_HOME | EXPAND_BRACED,
			 error);
}

static bool read_pairs(struct config *config, const char *field, struct buf *error)
{
	enum expansion how =
		EXPAND_BRACED | (config->dialect == DIALECT_PI ? EXPAND_BARE : EXPAND_HOME);
	bool is_literal = json_get_flag(config->entry, "literal");
	json_t *texts = json_object(), *value;
	const char *key;

	json_object_set_new(config->values, field, texts);
	json_object_foreach (member(config->entry, field), key, value) {
		bool is_command = config->dialect != DIALECT_OPTIONS && !is_literal &&
				  span_starts_with(json_span(value), "!");
		char *text = read_text(value, field,
				       is_command || is_literal ? EXPAND_NOTHING : how, error);

		if (!text)
			return false;
		if (is_command)
			json_array_append_new(config->commands,
					      json_pack("{ss ss ss}", "field", field, "key", key,
							"command", text + 1));
		json_object_set_new(texts, key, json_string_nocheck(is_command ? "" : text));
		free(text);
	}
	return true;
}

static bool read_program(struct config *config, struct buf *error)
{
	json_t *args = member(config->entry, "args"), *cwd = member(config->entry, "cwd");

	for (size_t i = 0; i <= json_array_size(args); i++) {
		json_t *value = i ? json_array_get(args, i - 1) : member(config->entry, "command");
		char *word = read_word(config, value, i ? "args" : "command", error);

		if (!word)
			return false;
		list_add(&config->argv, word);
	}
	return read_pairs(config, "env", error) &&
	       (!cwd || (config->cwd = read_word(config, cwd, "cwd", error)));
}

static bool check_grant(const struct config *config, struct buf *error)
{
	const char *grant = config_oauth(config, "grant");

	if (!grant || !strcmp(grant, "authorization_code"))
		return true;
	if (!config_oauth(config, "clientId"))
		return refuse(error, "grant", "needs a \"clientId\"");
	if (!strcmp(grant, "jwt-bearer") &&
	    (!config_oauth(config, "idToken") || !config_oauth(config, "idpTokenUrl")))
		return refuse(error, "grant", "needs an \"idToken\" and an \"idpTokenUrl\"");
	return true;
}

static bool read_endpoint(struct config *config, struct buf *error)
{
	bool are_valid = true;

	config->url = read_word(config, member(config->entry, "url"), "url", error);
	if (!config->url || !read_pairs(config, "headers", error) ||
	    !read_pairs(config, "oauth", error) || !check_grant(config, error))
		return false;
	if (!http_url_is_valid(config->url))
		return refuse(error, "url", "must start with http:// or https://");

	json_t *lines = config_header_lines(config);
	for (size_t i = 0; i < json_array_size(lines); i++)
		are_valid &= http_header_is_valid(json_string_value(json_array_get(lines, i)));
	json_decref(lines);
	return are_valid ||
	       refuse(error, "headers", "must have plain names, and no line break in a value");
}

bool config_read(struct config *config, json_t *entry, struct buf *error)
{
	const struct field_check check = { false, refuse_field, error };

	config->entry = json_incref(entry);
	config->values = json_object();
	config->commands = json_array();
	/* Other clients turn OAuth on or off with a boolean. */
	if (!fields_check(entry, entry_fields, &check) ||
	    (!json_is_boolean(member(entry, "oauth")) && !fields_check(entry, oauth_field, &check)))
		return false;
	if (member(entry, "timeout"))
		config->timeouts.silence_s = json_number_value(member(entry, "timeout"));
	if (!member(entry, "command") == !member(entry, "url"))
		return refuse(error, "command", "or \"url\" must be given, but not both");
	return member(entry, "url") ? read_endpoint(config, error) : read_program(config, error);
}

void config_share_secrets(const struct config *config)
{
	struct list in_url = { 0 };
	const char *key;
	json_t *value;

	secrets_load_keys();
	json_object_foreach (json_object_get(config->values, "env"), key, value)
		secrets_add_variable(key, json_string_value(value));
	json_object_foreach (json_object_get(config->values, "oauth"), key, value)
		if (is_one_of(key, "clientSecret|idToken|privateKey"))
			secrets_add(json_string_value(value));
	json_object_foreach (json_object_get(config->values, "headers"), key, value)
		if (secret_is_in_header(key) ||
		    !json_equal(value, member(member(config->entry, "headers"), key)))
			secrets_add_credential(json_string_value(value));
	free(url_without_secrets(config->url ? config->url : "", &in_url));
	for (size_t i = 0; i < in_url.count; i++)
		secrets_add(in_url.items[i]);
	list_release_with_items(&in_url);
	share_secrets();
}

void config_set_name(struct config *config, const char *name)
{
	config->name = xstrdup(name ? name : "");
	config->label = name ? xformat("MCP server '%s'", name) : xstrdup("the MCP server");
	config->prefix = name ? xformat("mcp__%s__", name) : xstrdup("");
}

const char *config_oauth(const struct config *config, const char *key)
{
	return json_get_string(json_object_get(config->values, "oauth"), key, NULL);
}

json_t *config_header_lines(const struct config *config)
{
	json_t *lines = json_array(), *value;
	const char *name;

	json_object_foreach (json_object_get(config->values, "headers"), name, value)
		json_array_append_new(lines, json_textf("%s: %s", name, json_string_value(value)));
	return lines;
}

void config_release(struct config *config)
{
	free(config->name);
	free(config->label);
	free(config->prefix);
	free(config->choice);
	free(config->cwd);
	free(config->url);
	list_release_with_items(&config->argv);
	json_decref(config->entry);
	json_decref(config->values);
	json_decref(config->commands);
}

/* Other clients' ways to choose among a server's tools. */
static const struct {
	const char *field;
	bool allows; /* only the tools in the list, as against all but those */
} lists[] = {
	{ "tools", true },         { "includeTools", true },   { "enabledTools", true },
	{ "excludeTools", false }, { "disabledTools", false },
};

/* Only "*" is special. */
static bool fits(const char *pattern, const char *name)
{
	struct buf escaped = { 0 };

	for (; *pattern; pattern++)
		buf_printf(&escaped, strchr("?[\\", *pattern) ? "\\%c" : "%c", *pattern);
	bool fitting = fnmatch(buf_text(&escaped), name, 0) == 0;
	buf_release(&escaped);
	return fitting;
}

static bool is_listed(const json_t *list, const char *name)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (fits(json_string_value(json_array_get(list, i)), name))
			return true;
	return false;
}

static bool is_hidden(const json_t *exposure)
{
	return span_is(json_span(exposure), "hidden");
}

/* An exact name wins, then the first pattern that fits, then the server's own. */
static const json_t *exposure_of(const json_t *entry, const char *name)
{
	json_t *by_tool = json_object_get(entry, "toolExposure");
	json_t *exposure = json_object_get(by_tool, name);
	const char *pattern;
	json_t *value;

	json_object_foreach (by_tool, pattern, value)
		if (!exposure && fits(pattern, name))
			exposure = value;
	return exposure ? exposure : json_object_get(entry, "exposure");
}

const char *config_exposure(const json_t *entry, const char *name)
{
	struct span exposure = json_span(exposure_of(entry, name));

	return !exposure.data ? "auto" : span_is(exposure, "direct") ? "direct" : "deferred";
}

bool config_offers_tool(const json_t *entry, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const json_t *list = json_object_get(entry, lists[i].field);

		if (list && is_listed(list, name) != lists[i].allows)
			return false;
	}
	return !is_hidden(exposure_of(entry, name));
}

bool config_offers_resources(const json_t *entry)
{
	return !is_hidden(json_object_get(entry, "exposure"));
}

bool config_offers_anything(const json_t *entry)
{
	bool allows = config_offers_resources(entry);
	const char *pattern;
	json_t *value;

	json_object_foreach (json_object_get(entry, "toolExposure"), pattern, value)
		allows |= !is_hidden(value);
	return allows;
}
