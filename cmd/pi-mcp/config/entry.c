#include "config/entry.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "config/exposure.h"
#include "net/http.h"
#include "pi/expand.h"

/* Only the first fault of an entry is reported, so reading can go on after one. */
static void refuse(struct buf *error, const char *field, const char *why)
{
	if (!error->len)
		buf_printf(error, "\"%s\" %s", field, why);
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
	struct buf out = { 0 };

	if (json_is_number(value) || json_is_boolean(value))
		json_add(&out, value);
	else if (!json_is_string(value) || strlen(text) != json_string_length(value))
		refuse(error, field, "must hold plain text");
	expand(&out, text, how, error);
	return buf_detach(&out);
}

static char *read_word(const struct config *config, const json_t *value, const char *field,
		       struct buf *error)
{
	return read_text(value, field,
			 config->dialect == DIALECT_PI ? EXPAND_HOME : EXPAND_HOME | EXPAND_BRACED,
			 error);
}

static void read_pairs(struct config *config, const char *field, struct buf *error)
{
	enum expansion how =
		EXPAND_BRACED | (config->dialect == DIALECT_PI ? EXPAND_BARE : EXPAND_HOME);
	json_t *pairs = member(config->entry, field), *texts = json_object();
	const char *key;
	json_t *value;

	if (pairs && !json_is_object(pairs))
		refuse(error, field, "must be an object of names and values");
	json_object_foreach (pairs, key, value) {
		bool is_command = config->dialect != DIALECT_OPTIONS &&
				  span_starts_with(json_span(value), "!");
		char *text = read_text(value, field, is_command ? EXPAND_NOTHING : how, error);

		if (is_command)
			json_array_append_new(config->commands,
					      json_pack("{ss ss ss}", "field", field, "key", key,
							"command", text + 1));
		json_object_set_new(texts, key, json_string_nocheck(is_command ? "" : text));
		free(text);
	}
	json_object_set_new(config->values, field, texts);
}

static void read_program(struct config *config, struct buf *error)
{
	json_t *args = member(config->entry, "args"), *cwd = member(config->entry, "cwd");

	list_add(&config->argv,
		 read_word(config, member(config->entry, "command"), "command", error));
	if (args && !json_is_array(args))
		refuse(error, "args", "must be a list, with a string for each argument");
	for (size_t i = 0; i < json_array_size(args); i++)
		list_add(&config->argv, read_word(config, json_array_get(args, i), "args", error));
	read_pairs(config, "env", error);
	if (cwd)
		config->cwd = read_word(config, cwd, "cwd", error);
}

static void check_choice(const json_t *object, const char *field, const char *choices,
			 struct buf *error)
{
	const char *word = json_get_string(object, field, "");

	if (member(object, field) && !is_one_of(word, choices) && !error->len)
		buf_printf(error, "\"%s\" must be one of %s", field, choices);
}

static void read_oauth(struct config *config, struct buf *error)
{
	const json_t *oauth = member(config->entry, "oauth");

	/* Other clients turn it on or off with a boolean. */
	if (json_is_boolean(oauth))
		return;
	read_pairs(config, "oauth", error);
	check_choice(oauth, "clientRegistration", "auto|dcr|cimd", error);
	check_choice(oauth, "grant", "authorization_code|client_credentials|jwt-bearer", error);
	if (config_oauth(config, "grant") &&
	    !json_member_is(oauth, "grant", "authorization_code") &&
	    !config_oauth(config, "clientId"))
		refuse(error, "grant", "needs a \"clientId\"");
	if (json_member_is(oauth, "grant", "jwt-bearer") &&
	    (!config_oauth(config, "idToken") || !config_oauth(config, "idpTokenUrl")))
		refuse(error, "grant", "needs an \"idToken\" and an \"idpTokenUrl\"");
}

static void read_endpoint(struct config *config, struct buf *error)
{
	config->url = read_word(config, member(config->entry, "url"), "url", error);
	read_pairs(config, "headers", error);
	read_oauth(config, error);
	if (!http_url_is_valid(config->url))
		refuse(error, "url", "must start with http:// or https://");

	json_t *lines = config_pairs(config, "headers", ": ");
	for (size_t i = 0; i < json_array_size(lines); i++)
		if (!http_header_is_valid(json_string_value(json_array_get(lines, i))))
			refuse(error, "headers",
			       "must have plain names, and no line break in a value");
	json_decref(lines);
}

int config_read(struct config *config, json_t *entry, struct buf *error)
{
	static const char *const switches[] = { "enabled", "disabled" };
	json_t *timeout = member(entry, "timeout");

	config->entry = json_incref(entry);
	config->values = json_object();
	config->commands = json_array();
	exposure_check(entry, error);
	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (member(entry, switches[i]) && !json_is_boolean(member(entry, switches[i])))
			refuse(error, switches[i], "must be true or false, without quotes");
	if (!is_one_of(json_get_string(entry, "type", "stdio"),
		       "stdio|http|streamable-http|streamableHttp"))
		refuse(error, "type", "must be stdio or http; for sse, try the server's /mcp");
	check_choice(entry, "protocol", "auto|" STATELESS_VERSION, error);
	check_choice(entry, "elicitation", "none|defaults", error);
	if (timeout && (!json_is_number(timeout) || json_number_value(timeout) < 0))
		refuse(error, "timeout", "must be a number of seconds");
	if (timeout)
		config->timeouts.silence_s = json_number_value(timeout);
	if (!member(entry, "command") == !member(entry, "url"))
		refuse(error, "command", "or \"url\" must be given, but not both");
	else if (member(entry, "url"))
		read_endpoint(config, error);
	else
		read_program(config, error);
	return error->len ? -1 : 0;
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

json_t *config_pairs(const struct config *config, const char *field, const char *separator)
{
	json_t *pairs = json_array();
	const char *key;
	json_t *value;

	json_object_foreach (json_object_get(config->values, field), key, value) {
		char *pair = xformat("%s%s%s", key, separator, json_string_value(value));

		json_array_append_new(pairs, json_string_nocheck(pair));
		free(pair);
	}
	return pairs;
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
