#include "models/config.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "models/vendor.h"
#include "net/http.h"
#include "proc/record.h"
#include "json/scan.h"

static struct config_file {
	char *path;
	json_t *root;
	struct stat as_read; /* zeros if it was missing */
} models, auth;
static bool loaded;

/* Looks for target under value, whose source is *text. If it is found, *text is its source and
 * *path its name. */
static bool find(const json_t *value, const json_t *target, struct span *text, struct buf *path)
{
	struct span own = *text, element = NO_SPAN;
	size_t path_len = path->len, index;
	const char *key;
	json_t *child;

	if (value == target)
		return true;
	json_object_foreach ((json_t *)value, key, child) {
		*text = scan_member(own, key);
		buf_printf(path, "%s%s", path_len ? "." : "", key);
		if (find(child, target, text, path))
			return true;
		buf_set_len(path, path_len);
	}
	json_array_foreach (value, index, child) {
		scan_next_element(own, &element);
		*text = element;
		buf_printf(path, "[%zu]", index);
		if (find(child, target, text, path))
			return true;
		buf_set_len(path, path_len);
	}
	return false;
}

/* jansson keeps no positions, so the file is read again, in place. */
static bool name_field_in(const struct config_file *file, const json_t *object, const char *key,
			  struct buf *out)
{
	struct buf content = { 0 }, path = { 0 };
	size_t line = 1;

	if (!file->root)
		return false;
	file_read(file->path, &content, RECORD_SIZE_MAX);
	json_blank_leniencies(&content);
	struct span text = span_trim(utf8_skip_bom(buf_span(&content)));
	if (!scan_is_valid(text))
		text = NO_SPAN;
	bool found = find(file->root, object, &text, &path);
	if (found) {
		if (key && scan_member(text, key).data)
			text = scan_member(text, key);
		for (const char *at = buf_text(&content); text.data && at < text.data; at++)
			line += *at == '\n';
		if (key)
			buf_printf(&path, "%s%s", path.len ? "." : "", key);
		buf_printf(out, "%s:%zu: %s ", file->path, line, path.len ? path.data : "the file");
	}
	buf_release(&content);
	buf_release(&path);
	return found;
}

void config_name_field(struct buf *out, const json_t *object, const char *key)
{
	if (!name_field_in(&models, object, key, out))
		name_field_in(&auth, object, key, out);
}

enum kind { TEXT, URL, LABEL, FLAG, COUNT, PRICE, OBJECT, OBJECTS, INPUTS };

static const char *const kind_wording[] = {
	[TEXT] = "a string that is not empty",
	[URL] = "a URL that starts with http:// or https://",
	[LABEL] = "a string or null",
	[FLAG] = "true or false",
	[COUNT] = "a number above 0",
	[PRICE] = "a number, 0 or more",
	[OBJECT] = "an object",
	[OBJECTS] = "an array of objects",
	[INPUTS] = "an array of \"text\" and \"image\"",
};

/* A table ends with { 0 }. The name "*" stands for every member. Unknown members are pi's. */
struct field {
	const char *name;
	enum kind kind;
	const struct field *members;
	bool required;
};

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct field labels[] = { { "*", LABEL }, { 0 } };
static const struct field price_fields[] = {
	{ "input", PRICE },
	{ "output", PRICE },
	{ "cacheRead", PRICE },
	{ "cacheWrite", PRICE },
	{ "tiers", OBJECTS, price_fields },
	{ 0 },
};
static const struct field compat_fields[] = {
	{ "maxTokensField", TEXT },          { "thinkingFormat", TEXT },
	{ "supportsStore", FLAG },           { "supportsDeveloperRole", FLAG },
	{ "supportsReasoningEffort", FLAG }, { "supportsUsageInStreaming", FLAG },
	{ "forceAdaptiveThinking", FLAG },   { 0 },
};
static const struct field model_fields[] = {
	{ "id", TEXT, .required = true },
	{ "name", TEXT },
	{ "api", TEXT },
	{ "baseUrl", URL },
	{ "reasoning", FLAG },
	{ "input", INPUTS },
	{ "contextWindow", COUNT },
	{ "maxTokens", COUNT },
	{ "thinkingLevelMap", OBJECT, labels },
	{ "cost", OBJECT, price_fields },
	{ "headers", OBJECT, labels },
	{ "compat", OBJECT, compat_fields },
	{ "samplingParams", OBJECT },
	{ 0 },
};
static const struct field overrides[] = { { "*", OBJECT, model_fields + 1 }, { 0 } };
static const struct field provider_fields[] = {
	{ "api", TEXT },
	{ "baseUrl", URL },
	{ "apiKey", TEXT },
	{ "authHeader", FLAG },
	{ "headers", OBJECT, labels },
	{ "compat", OBJECT, compat_fields },
	{ "models", OBJECTS, model_fields },
	{ "modelOverrides", OBJECT, overrides },
	{ 0 },
};
static const struct field providers[] = { { "*", OBJECT, provider_fields }, { 0 } };
static const struct field models_file[] = { { "providers", OBJECT, providers, true }, { 0 } };
static const struct field login_fields[] = {
	{ "type", TEXT, .required = true }, { "key", TEXT }, { "env", OBJECT, labels }, { 0 }
};
static const struct field auth_file[] = { { "*", OBJECT, login_fields }, { 0 } };

static bool is_object(const json_t *value)
{
	return json_is_object(value);
}

static bool is_input(const json_t *value)
{
	return span_is(json_span(value), "text") || span_is(json_span(value), "image");
}

static bool is_array_of(const json_t *array, bool (*fits)(const json_t *element))
{
	size_t count = 0;

	while (fits(json_array_get(array, count)))
		count++;
	return json_is_array(array) && count == json_array_size(array);
}

static bool is_of_kind(const json_t *value, enum kind kind)
{
	switch (kind) {
	case TEXT:
		return json_string_length(value) > 0;
	case URL:
		return json_is_string(value) && http_url_is_valid(json_string_value(value));
	case LABEL:
		return json_is_string(value) || json_is_null(value);
	case FLAG:
		return json_is_boolean(value);
	case COUNT:
		return json_number_value(value) >= 1;
	case PRICE:
		return json_is_number(value) && json_number_value(value) >= 0;
	case OBJECT:
		return json_is_object(value);
	case OBJECTS:
		return is_array_of(value, is_object);
	default:
		return is_array_of(value, is_input);
	}
}

/* Whether two names differ only as baseUrl, baseURL and base_url do. */
static bool look_alike(const char *a, const char *b)
{
	for (;; a++, b++) {
		a += strspn(a, "_- ");
		b += strspn(b, "_- ");
		if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
			return *a == *b;
	}
}

/* Passed over like any unknown member, a "baseURL" would let requests go to the usual host. */
static bool is_misspelled(json_t *object, const char *name, struct buf *error)
{
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value) {
		if (look_alike(key, name)) {
			config_name_field(error, object, key);
			buf_printf(error, "must be spelled %s", name);
			return true;
		}
	}
	return false;
}

static bool check_object(json_t *object, const struct field *fields, struct buf *error);

static bool check_member(json_t *object, const char *key, const struct field *field,
			 struct buf *error)
{
	json_t *value = json_object_get(object, key), *element;
	size_t index;

	if (!value && is_misspelled(object, key, error))
		return false;
	if (!value && !field->required)
		return true;
	if (!is_of_kind(value, field->kind)) {
		config_name_field(error, object, key);
		buf_printf(error, "%smust be %s", value ? "" : "is missing; it ",
			   kind_wording[field->kind]);
		return false;
	}
	json_array_foreach (value, index, element)
		if (!check_object(element, field->members, error))
			return false;
	return field->kind != OBJECT || check_object(value, field->members, error);
}

static bool check_object(json_t *object, const struct field *fields, struct buf *error)
{
	for (const struct field *field = fields; field && field->name; field++) {
		const char *key;
		json_t *value;

		if (field->name[0] != '*') {
			if (!check_member(object, field->name, field, error))
				return false;
			continue;
		}
		json_object_foreach (object, key, value)
			if (strcmp(key, "$schema") != 0 && !check_member(object, key, field, error))
				return false;
	}
	return true;
}

static bool load(struct config_file *file, const char *name, const struct field *fields,
		 struct buf *error)
{
	struct buf why = { 0 };

	free(file->path);
	json_decref(file->root);
	*file = (struct config_file){ .path = dirs_pi(name) };
	if (!file->path)
		return true;
	stat(file->path, &file->as_read);
	file->root = json_parse_file(file->path, &why);
	if (!file->root) {
		bool is_empty = errno == ENOENT || errno == ENOTDIR || errno == ENODATA;
		if (!is_empty)
			buf_add(error, buf_span(&why));
		buf_release(&why);
		return is_empty;
	}
	if (json_is_object(file->root))
		return !json_object_size(file->root) || check_object(file->root, fields, error);
	buf_printf(error, "%s:1: the file must hold an object", file->path);
	return false;
}

bool config_load(struct buf *error)
{
	loaded = loaded || (load(&models, "models.json", models_file, error) &&
			    load(&auth, "auth.json", auth_file, error));
	return loaded;
}

static bool has_changed(const struct config_file *file)
{
	struct stat now = { 0 };

	stat(file->path, &now);
	return file_stamp(&now) != file_stamp(&file->as_read);
}

/* A file that is empty or broken may be half written, and a run should outlive that. */
void config_reload_logins(void)
{
	if (!loaded || !auth.path || !has_changed(&auth))
		return;
	struct config_file before = auth;
	struct buf why = { 0 };

	auth = (struct config_file){ 0 };
	if (!load(&auth, "auth.json", auth_file, &why) || (!auth.root && auth.as_read.st_ino)) {
		complain("%s; its earlier keys stay in use",
			 why.len ? why.data : "auth.json is empty");
		json_decref(auth.root);
		auth.root = json_incref(before.root);
	}
	free(before.path);
	json_decref(before.root);
	buf_release(&why);
}

json_t *config_providers(void)
{
	return loaded ? json_object_get(models.root, "providers") : NULL;
}

json_t *config_provider(const char *provider)
{
	return json_object_get(config_providers(), provider);
}

json_t *config_model(const char *provider, const char *id)
{
	const json_t *listed = json_object_get(config_provider(provider), "models");
	size_t index;
	json_t *model;

	json_array_foreach (listed, index, model)
		if (json_member_is(model, "id", id))
			return model;
	return NULL;
}

json_t *config_logins(void)
{
	return loaded ? auth.root : NULL;
}

json_t *config_login(const char *provider)
{
	return json_object_get(config_logins(), provider);
}

/* What pi keeps of a sign-in to OpenRouter is an ordinary key. */
const char *config_stored_key(const char *provider)
{
	const json_t *login = config_login(provider);

	if (json_member_is(login, "type", "oauth") && !strcmp(provider, "openrouter"))
		return json_get_string(login, "access", NULL);
	return json_member_is(login, "type", "api_key") ? json_get_string(login, "key", NULL)
							: NULL;
}

const char *config_variable(const char *provider, const char *variable)
{
	const json_t *own = json_object_get(config_login(provider), "env");
	const char *value = json_get_string(own, variable, "");

	return *value ? value : environment_setting(variable);
}
