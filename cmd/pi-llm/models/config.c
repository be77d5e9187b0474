#include "models/config.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/dirs.h"
#include "base/file.h"
#include "base/utf8.h"
#include "models/vendor.h"
#include "net/url.h"
#include "pi/fields.h"
#include "proc/record.h"
#include "json/scan.h"

#define CHAT_MODELS "chat models of pi-llm"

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

static const struct field labels[] = { { "*", FIELD_LABEL }, { 0 } };
static const struct field price_fields[] = {
	{ "input", FIELD_AMOUNT },
	{ "output", FIELD_AMOUNT },
	{ "cacheRead", FIELD_AMOUNT },
	{ "cacheWrite", FIELD_AMOUNT },
	{ "tiers", FIELD_OBJECTS, price_fields },
	{ 0 },
};
static const struct field compat_fields[] = {
	{ "maxTokensField", FIELD_NAME },          { "thinkingFormat", FIELD_NAME },
	{ "supportsStore", FIELD_FLAG },           { "supportsDeveloperRole", FIELD_FLAG },
	{ "supportsReasoningEffort", FIELD_FLAG }, { "supportsUsageInStreaming", FIELD_FLAG },
	{ "forceAdaptiveThinking", FIELD_FLAG },   { 0 },
};
static const struct field model_fields[] = {
	{ "id", FIELD_NAME, .required = true },
	{ "name", FIELD_NAME },
	{ "api", FIELD_NAME },
	{ "baseUrl", FIELD_URL },
	{ "reasoning", FIELD_FLAG },
	{ "input", FIELD_TEXTS, .choices = "text|image",
	  .wanted = "an array of \"text\" and \"image\"" },
	{ "contextWindow", FIELD_SIZE },
	{ "maxTokens", FIELD_SIZE },
	{ "thinkingLevelMap", FIELD_OBJECT, labels },
	{ "cost", FIELD_OBJECT, price_fields },
	{ "headers", FIELD_OBJECT, labels },
	{ "compat", FIELD_OBJECT, compat_fields },
	{ "samplingParams", FIELD_OBJECT },
	{ 0 },
};
static const struct field overrides[] = { { "*", FIELD_OBJECT, model_fields + 1 }, { 0 } };
static const struct field provider_fields[] = {
	{ "api", FIELD_NAME },
	{ "baseUrl", FIELD_URL },
	{ "apiKey", FIELD_NAME },
	{ "authHeader", FIELD_FLAG },
	{ "headers", FIELD_OBJECT, labels },
	{ "compat", FIELD_OBJECT, compat_fields },
	{ "models", FIELD_OBJECTS, model_fields },
	{ "modelOverrides", FIELD_OBJECT, overrides },
	{ 0 },
};
static const struct field providers[] = { { "*", FIELD_OBJECT, provider_fields }, { 0 } };
static const struct field models_file[] = {
	{ "providers", FIELD_OBJECT, providers, .required = true }, { 0 }
};
static const struct field login_fields[] = { { "type", FIELD_NAME, .required = true },
					     { "key", FIELD_NAME },
					     { "env", FIELD_OBJECT, labels },
					     { 0 } };
static const struct field auth_file[] = { { "*", FIELD_OBJECT, login_fields }, { 0 } };

/* Strictly, since a "baseURL" that was passed over would let requests go to the usual host. */
static bool refuse_field(const struct field_fault *fault, void *error)
{
	config_name_field(error, fault->holder, fault->key);
	buf_add_text(error, fault->why);
	return false;
}

bool config_model_is_valid(json_t *model)
{
	return fields_check(model, model_fields, &(struct field_check){ .is_strict = false });
}

bool config_is_chat_model(const json_t *model)
{
	return !strcmp(json_get_string(model, "type", "chat"), "chat");
}

/* Each provider's CHAT_MODELS gets those of its "models" that can chat. The others, such as image
 * models, are emptied so that they pass the check. They keep their places, which messages name. */
static void find_chat_models(json_t *root)
{
	json_t *provider, *model;
	const char *name;
	size_t index;

	json_object_foreach (json_object_get(root, "providers"), name, provider) {
		json_t *chatting = json_array(), *all = json_object_get(provider, "models");

		json_array_foreach (all, index, model) {
			if (config_is_chat_model(model))
				json_array_append(chatting, model);
			else
				json_array_set_new(all, index, json_pack("{s:s}", "id", "none"));
		}
		json_object_set_new(provider, CHAT_MODELS, chatting);
	}
}

static bool load(struct config_file *file, const char *name, const struct field *fields,
		 struct buf *error)
{
	const struct field_check check = { true, refuse_field, error };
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
	find_chat_models(file == &models ? file->root : NULL);
	if (json_is_object(file->root))
		return !json_object_size(file->root) || fields_check(file->root, fields, &check);
	buf_printf(error, "%s:1: the file must hold an object", file->path);
	return false;
}

bool config_load(struct buf *error)
{
	loaded = loaded || (load(&models, "models.json", models_file, error) &&
			    load(&auth, "auth.json", auth_file, error));
	return loaded;
}

/* A file that is empty or broken may be half written, and a run should outlive that. */
void config_reload_logins(void)
{
	struct stat now = { 0 };

	if (!loaded || !auth.path)
		return;
	stat(auth.path, &now);
	if (file_stamp(&now) == file_stamp(&auth.as_read))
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

static json_t *model_in(const json_t *provider, const char *id)
{
	size_t index;
	json_t *model;

	json_array_foreach (json_object_get(provider, CHAT_MODELS), index, model)
		if (json_member_is(model, "id", id))
			return model;
	return NULL;
}

json_t *config_models(const char *provider)
{
	return json_object_get(config_provider(provider), CHAT_MODELS);
}

json_t *config_model(const char *provider, const char *id)
{
	return model_in(config_provider(provider), id);
}

json_t *config_cost_at(const char *url, const char *provider, const char *id)
{
	struct buf ignored = { 0 };
	json_t *cost = NULL, *settings;
	const char *name;

	if (!models.path && !load(&models, "models.json", models_file, &ignored))
		json_object_clear(models.root);
	buf_release(&ignored);
	json_object_foreach (json_object_get(models.root, "providers"), name, settings) {
		const json_t *entry = model_in(settings, id);
		const json_t *override =
			json_object_get(json_object_get(settings, "modelOverrides"), id);
		const char *own = json_get_string(entry, "baseUrl",
						  json_get_string(settings, "baseUrl", NULL));
		json_t *given = json_object_get(
			json_object_get(override, "cost") ? override : entry, "cost");

		if (given && own && url_has_same_origin(own, url))
			return given;
		if (given && !strcmp(name, provider))
			cost = given;
	}
	return cost;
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

json_t *config_variables(const char *provider)
{
	return json_object_get(config_login(provider), "env");
}

bool config_names_account(const char *provider)
{
	const json_t *own = config_variables(provider);

	return *json_get_string(own, "AWS_PROFILE", "") ||
	       *json_get_string(own, "AWS_ACCESS_KEY_ID", "") ||
	       *json_get_string(own, "GOOGLE_APPLICATION_CREDENTIALS", "");
}

const char *config_variable(const char *provider, const char *variable)
{
	const char *value = json_get_string(config_variables(provider), variable, "");
	return *value ? value : environment_setting(variable);
}
