#include "config/exposure.h"

#include <fnmatch.h>

#include "base/buf.h"

/* The ways of reaching a tool that we lack all mean that it is offered. */
static const char exposures[] = "direct|hidden|codemode|codemode-deferred|deferred";

static const struct {
	const char *field;
	bool allows; /* only the tools in the list, as against all but those */
} lists[] = {
	{ "tools", true },         { "includeTools", true },   { "enabledTools", true },
	{ "excludeTools", false }, { "disabledTools", false },
};

static bool is_given(const json_t *value)
{
	return value && !json_is_null(value);
}

static bool is_exposure(const json_t *value)
{
	return json_is_string(value) && is_one_of(json_string_value(value), exposures);
}

static bool is_list_of_names(const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!json_is_string(json_array_get(list, i)))
			return false;
	return json_is_array(list);
}

void exposure_check(const json_t *entry, struct buf *error)
{
	json_t *whole = json_object_get(entry, "exposure");
	json_t *by_tool = json_object_get(entry, "toolExposure");
	bool by_tool_is_good = !is_given(by_tool) || json_is_object(by_tool);
	const char *pattern;
	json_t *value;

	json_object_foreach (by_tool, pattern, value)
		by_tool_is_good &= is_exposure(value);
	if (is_given(whole) && !is_exposure(whole) && !error->len)
		buf_printf(error, "\"exposure\" must be one of %s", exposures);
	if (!by_tool_is_good && !error->len)
		buf_printf(error, "\"toolExposure\" must give each tool one of %s", exposures);
	for (size_t i = 0; i < COUNT_OF(lists) && !error->len; i++) {
		value = json_object_get(entry, lists[i].field);
		if (is_given(value) && !is_list_of_names(value))
			buf_printf(error, "\"%s\" must be a list of tool names", lists[i].field);
	}
}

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

bool exposure_allows_tool(const json_t *entry, const char *name)
{
	json_t *by_tool = json_object_get(entry, "toolExposure");
	json_t *exposure = json_object_get(by_tool, name);
	const char *pattern;
	json_t *value;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		value = json_object_get(entry, lists[i].field);
		if (is_given(value) && is_listed(value, name) != lists[i].allows)
			return false;
	}
	json_object_foreach (by_tool, pattern, value)
		if (!exposure && fits(pattern, name))
			exposure = value;
	return !is_hidden(exposure ? exposure : json_object_get(entry, "exposure"));
}

bool exposure_allows_resources(const json_t *entry)
{
	return !is_hidden(json_object_get(entry, "exposure"));
}

bool exposure_allows_anything(const json_t *entry)
{
	bool allows = exposure_allows_resources(entry);
	const char *pattern;
	json_t *value;

	json_object_foreach (json_object_get(entry, "toolExposure"), pattern, value)
		allows |= !is_hidden(value);
	return allows;
}
