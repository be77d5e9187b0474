#include "config.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/options.h"
#include "net/http.h"

static int refuse(struct buf *error, const char *field, const char *why)
{
	buf_printf(error, "\"%s\" %s", field, why);
	return -1;
}

/* `reference` is what stands in ${...}: NAME, env:NAME or NAME:-DEFAULT. */
static int add_variable(struct buf *out, struct span reference, struct buf *error)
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
	else
		buf_printf(error, "the variable %s is not set; export it, or write ${%s:-DEFAULT}",
			   name, name);
	int result = value ? 0 : -1;
	free(name);
	return result;
}

/* Numbers and booleans are taken as text, since people write "PORT": 3000. */
static int add_expanded(struct buf *out, const json_t *value, const char *field, struct buf *error)
{
	const char *text = json_string_value(value);
	const char *home = getenv("HOME");

	if (json_is_number(value) || json_is_boolean(value)) {
		json_add(out, value);
		return 0;
	}
	if (!text || strlen(text) != json_string_length(value))
		return refuse(error, field, "must hold plain text");
	if (!strncmp(text, "~/", 2) && home) {
		buf_add_text(out, home);
		text++;
	}
	for (const char *open, *close; (open = strstr(text, "${")) && (close = strchr(open, '}'));
	     text = close + 1) {
		buf_add(out, (struct span){ text, (size_t)(open - text) });
		if (add_variable(out, (struct span){ open + 2, (size_t)(close - open - 2) }, error))
			return -1;
	}
	buf_add_text(out, text);
	return 0;
}

static json_t *member(const json_t *entry, const char *field)
{
	json_t *value = json_object_get(entry, field);
	return json_is_null(value) ? NULL : value;
}

static int read_text(char **text, const json_t *entry, const char *field, struct buf *error)
{
	struct buf out = { 0 };

	if (!member(entry, field))
		return 0;
	int result = add_expanded(&out, member(entry, field), field, error);
	*text = buf_detach(&out);
	return result;
}

static int add_item(struct list *list, const char *key, const char *separator, const json_t *value,
		    const char *field, struct buf *error)
{
	struct buf item = { 0 };

	buf_printf(&item, "%s%s", key, separator);
	int result = add_expanded(&item, value, field, error);
	list_add(list, buf_detach(&item));
	return result;
}

static int read_pairs(struct list *list, const json_t *entry, const char *field,
		      const char *separator, struct buf *error)
{
	json_t *pairs = member(entry, field);
	const char *key;
	json_t *value;

	if (pairs && !json_is_object(pairs))
		return refuse(error, field, "must be an object of names and values");
	json_object_foreach (pairs, key, value)
		if (add_item(list, key, separator, value, field, error) < 0)
			return -1;
	return 0;
}

static int read_program(struct config *config, const json_t *entry, struct buf *error)
{
	json_t *args = member(entry, "args");

	if (add_item(&config->argv, "", "", member(entry, "command"), "command", error) < 0)
		return -1;
	if (args && !json_is_array(args))
		return refuse(error, "args", "must be a list, with a string for each argument");
	for (size_t i = 0; i < json_array_size(args); i++)
		if (add_item(&config->argv, "", "", json_array_get(args, i), "args", error) < 0)
			return -1;
	if (read_pairs(&config->env, entry, "env", "=", error) < 0)
		return -1;
	return read_text(&config->cwd, entry, "cwd", error);
}

static int read_endpoint(struct config *config, const json_t *entry, struct buf *error)
{
	if (read_text(&config->url, entry, "url", error) < 0 ||
	    read_pairs(&config->headers, entry, "headers", ": ", error) < 0)
		return -1;
	if (!http_url_is_valid(config->url))
		return refuse(error, "url", "must start with http:// or https://");
	for (size_t i = 0; i < config->headers.count; i++)
		if (!http_header_is_valid(config->headers.items[i]))
			return refuse(error, "headers",
				      "must have plain names, and no line break in a value");
	return 0;
}

int config_read(struct config *config, json_t *entry, struct buf *error)
{
	static const char *const switches[] = { "enabled", "disabled" };
	json_t *timeout = member(entry, "timeout");

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		if (member(entry, switches[i]) && !json_is_boolean(member(entry, switches[i])))
			return refuse(error, switches[i], "must be true or false, without quotes");
	if (!options_is_choice("stdio|http|streamable-http|streamableHttp",
			       json_get_string(entry, "type", "stdio")))
		return refuse(error, "type",
			      "must be stdio or http; for sse, try the server's /mcp");
	if (timeout && (!json_is_number(timeout) || json_number_value(timeout) < 0))
		return refuse(error, "timeout", "must be a number of seconds");
	if (timeout)
		config->patience.silence_s = json_number_value(timeout);
	if (!member(entry, "command") == !member(entry, "url"))
		return refuse(error, "command", "or \"url\" must be given, but not both");
	return member(entry, "url") ? read_endpoint(config, entry, error)
				    : read_program(config, entry, error);
}

void config_set_command(struct config *config, const struct list *argv)
{
	for (size_t i = 0; i < argv->count; i++)
		list_add(&config->argv, xstrdup(argv->items[i]));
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
