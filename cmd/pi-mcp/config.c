#include "config.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/options.h"
#include "net/http.h"

/* Only the first fault of an entry is reported, so reading can go on after one. */
static void refuse(struct buf *error, const char *field, const char *why)
{
	if (!error->len)
		buf_printf(error, "\"%s\" %s", field, why);
}

/* `reference` is what stands in ${...}: NAME, env:NAME or NAME:-DEFAULT. */
static void add_variable(struct buf *out, struct span reference, struct buf *error)
{
	char *name = span_copy(span_from(reference, span_starts_with(reference, "env:") ? 4 : 0));
	char *fallback = strstr(name, ":-");

	if (fallback)
		*fallback = '\0';
	const char *value = getenv(name);
	if (fallback && (!value || !*value))
		value = fallback + 2;
	if (value)
		buf_add_text(out, value);
	else if (!error->len)
		buf_printf(error, "the variable %s is not set; export it, or write ${%s:-DEFAULT}",
			   name, name);
	free(name);
}

/* The caller frees the text. Numbers and booleans count, since people write "PORT": 3000. */
static char *expand(const json_t *value, const char *field, struct buf *error)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";
	const char *home = getenv("HOME");
	struct buf out = { 0 };

	if (json_is_number(value) || json_is_boolean(value))
		json_add(&out, value);
	else if (!json_is_string(value) || strlen(text) != json_string_length(value))
		refuse(error, field, "must hold plain text");
	if (!strncmp(text, "~/", 2) && home) {
		buf_add_text(&out, home);
		text++;
	}
	for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));
	     text = close + 1) {
		buf_add(&out, (struct span){ text, (size_t)(open - text) });
		add_variable(&out, (struct span){ open + 2, (size_t)(close - open - 2) }, error);
	}
	buf_add_text(&out, text);
	return buf_detach(&out);
}

static json_t *member(const json_t *entry, const char *field)
{
	json_t *value = json_object_get(entry, field);
	return json_is_null(value) ? NULL : value;
}

static void read_pairs(struct list *list, const json_t *entry, const char *field,
		       const char *separator, struct buf *error)
{
	json_t *pairs = member(entry, field);
	const char *key;
	json_t *value;

	if (pairs && !json_is_object(pairs))
		refuse(error, field, "must be an object of names and values");
	json_object_foreach (pairs, key, value) {
		char *text = expand(value, field, error);

		list_add(list, xformat("%s%s%s", key, separator, text));
		free(text);
	}
}

static void read_program(struct config *config, const json_t *entry, struct buf *error)
{
	json_t *args = member(entry, "args");

	list_add(&config->argv, expand(member(entry, "command"), "command", error));
	if (args && !json_is_array(args))
		refuse(error, "args", "must be a list, with a string for each argument");
	for (size_t i = 0; i < json_array_size(args); i++)
		list_add(&config->argv, expand(json_array_get(args, i), "args", error));
	read_pairs(&config->env, entry, "env", "=", error);
	if (member(entry, "cwd"))
		config->cwd = expand(member(entry, "cwd"), "cwd", error);
}

static void read_endpoint(struct config *config, const json_t *entry, struct buf *error)
{
	config->url = expand(member(entry, "url"), "url", error);
	read_pairs(&config->headers, entry, "headers", ": ", error);
	if (!http_url_is_valid(config->url))
		refuse(error, "url", "must start with http:// or https://");
	for (size_t i = 0; i < config->headers.count; i++)
		if (!http_header_is_valid(config->headers.items[i]))
			refuse(error, "headers",
			       "must have plain names, and no line break in a value");
}

int config_read(struct config *config, json_t *entry, struct buf *error)
{
	static const char *const switches[] = { "enabled", "disabled" };
	json_t *timeout = member(entry, "timeout");

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (member(entry, switches[i]) && !json_is_boolean(member(entry, switches[i])))
			refuse(error, switches[i], "must be true or false, without quotes");
	if (!options_is_choice("stdio|http|streamable-http|streamableHttp",
			       json_get_string(entry, "type", "stdio")))
		refuse(error, "type", "must be stdio or http; for sse, try the server's /mcp");
	if (timeout && (!json_is_number(timeout) || json_number_value(timeout) < 0))
		refuse(error, "timeout", "must be a number of seconds");
	if (timeout)
		config->timeouts.silence_s = json_number_value(timeout);
	if (!member(entry, "command") == !member(entry, "url"))
		refuse(error, "command", "or \"url\" must be given, but not both");
	else if (member(entry, "url"))
		read_endpoint(config, entry, error);
	else
		read_program(config, entry, error);
	return error->len ? -1 : 0;
}

void config_set_name(struct config *config, const char *name)
{
	config->label = name ? xformat("MCP server '%s'", name) : xstrdup("the MCP server");
	config->prefix = name ? xformat("mcp__%s__", name) : xstrdup("");
}

bool config_is_enabled(const json_t *entry)
{
	return !json_get_flag(entry, "disabled") &&
	       !json_is_false(json_object_get(entry, "enabled"));
}

static void release_with_items(struct list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free((char *)list->items[i]);
	list_release(list);
}

void config_release(struct config *config)
{
	free(config->label);
	free(config->prefix);
	free(config->cwd);
	free(config->url);
	release_with_items(&config->argv);
	release_with_items(&config->env);
	release_with_items(&config->headers);
}
