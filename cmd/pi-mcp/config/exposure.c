#include "config/exposure.h"

#include <fnmatch.h>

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

bool exposure_allows_tool(const json_t *entry, const char *name)
{
	json_t *by_tool = json_object_get(entry, "toolExposure");
	json_t *exposure = json_object_get(by_tool, name);
	const char *pattern;
	json_t *value;

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		value = json_object_get(entry, lists[i].field);
		if (value && is_listed(value, name) != lists[i].allows)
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
