#include "pi/secrets.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/list.h"
#include "pi/expand.h"

extern char **environ;

/* A shorter one is a placeholder, whose masking would garble ordinary words. So are these. */
enum { SECRET_LEN_MIN = 8 };
#define PLACEHOLDERS                                                                               \
	"lm-studio|lmstudio|llama.cpp|not-needed|sk-no-key-required|placeholder|anything"

static struct list secrets; /* the longest first, since one may hold another */

static void learn(const char *secret)
{
	if (!secret || strlen(secret) < SECRET_LEN_MIN || is_one_of(secret, PLACEHOLDERS))
		return;
	secret = xstrdup(secret);
	list_add(&secrets, secret);
	size_t at = secrets.count - 1;
	for (; at && strlen(secrets.items[at - 1]) < strlen(secret); at--)
		secrets.items[at] = secrets.items[at - 1];
	secrets.items[at] = secret;
}

/* A key as models.json takes it. A "!command" is not run. */
static void learn_setting(const char *setting)
{
	struct buf value = { 0 };

	if (*setting != '!' && expand(&value, setting, EXPAND_KEY, NULL))
		learn(getenv(setting) ? getenv(setting) : value.data);
	buf_release(&value);
}

static bool names_a_key(const char *variable)
{
	static const char *const patterns[] = {
		"*_API_KEY",    "ANTHROPIC_*_TOKEN",     "HF_TOKEN",
		"AWS_*_TOKEN*", "AWS_SECRET_ACCESS_KEY", "COPILOT_GITHUB_TOKEN",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], variable, 0) == 0)
			return fnmatch("*_FILE", variable, 0) != 0;
	return false;
}

/* A provider's entry in either file. */
static void learn_entry(const json_t *entry)
{
	static const char *const members[] = { "key", "apiKey", "access", "refresh" };
	const char *name;
	json_t *value;

	for (size_t i = 0; i < COUNT_OF(members); i++)
		learn_setting(json_get_string(entry, members[i], ""));
	json_object_foreach (json_object_get(entry, "env"), name, value)
		if (names_a_key(name))
			learn(json_string_value(value));
	json_object_foreach (json_object_get(entry, "headers"), name, value) {
		const char *text = json_is_string(value) ? json_string_value(value) : "";
		char *header = lower_case(xstrdup(name));

		/* The key is what follows a scheme, such as "Bearer". */
		if (*text != '!' && (strstr(header, "authorization") || strstr(header, "api-key")))
			learn_setting(strchr(text, ' ') ? strrchr(text, ' ') + 1 : text);
		free(header);
	}
}

/* What is wrong with the file is for pi-llm to say. */
static void learn_file(const char *name, const char *list_name)
{
	char *path = dirs_pi(name);
	struct buf error = { 0 };
	json_t *file = json_parse_object_file(path, &error), *entry;
	const char *provider;

	json_object_foreach (list_name ? json_object_get(file, list_name) : file, provider, entry)
		learn_entry(entry);
	json_decref(file);
	buf_release(&error);
	free(path);
}

void secrets_load(void)
{
	for (char **setting = environ; setting && *setting; setting++) {
		char *name = span_copy((struct span){ *setting, strcspn(*setting, "=") });

		if (names_a_key(name))
			learn(getenv(name));
		free(name);
	}
	learn_file("auth.json", NULL);
	learn_file("models.json", "providers");
}

bool secrets_has_mask(struct span text)
{
	return text.len && span_find(text, span_of(SECRET_MASK));
}

static void mask_one(struct buf *text, struct span secret)
{
	struct span rest = buf_span(text);
	struct buf masked = { 0 };

	for (const char *hit; (hit = span_find(rest, secret));) {
		size_t before = (size_t)(hit - rest.data);

		buf_add(&masked, (struct span){ rest.data, before });
		buf_add_text(&masked, SECRET_MASK);
		rest = span_from(rest, before + secret.len);
	}
	if (!masked.len)
		return;
	buf_add(&masked, rest);
	buf_release(text);
	*text = masked;
}

void secrets_mask(struct buf *text)
{
	for (size_t i = 0; i < secrets.count; i++)
		mask_one(text, span_of(secrets.items[i]));
}

void secrets_mask_json(json_t *value)
{
	struct buf text = { 0 };
	const char *key;
	json_t *member;
	size_t index;

	json_array_foreach (value, index, member)
		secrets_mask_json(member);
	json_object_foreach (value, key, member)
		secrets_mask_json(member);
	if (!secrets.count || !json_is_string(value))
		return;
	buf_add(&text, json_span(value));
	secrets_mask(&text);
	json_string_setn(value, buf_text(&text), text.len);
	buf_release(&text);
}

struct span secrets_settled(struct span text)
{
	size_t held = 0;

	for (size_t i = 0; i < secrets.count; i++)
		for (size_t len = strlen(secrets.items[i]) - 1; len > held; len--)
			if (len <= text.len &&
			    !memcmp(text.data + text.len - len, secrets.items[i], len))
				held = len;
	return (struct span){ text.data, text.len - held };
}
