#include "output/secrets.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/dirs.h"
#include "base/list.h"
#include "base/options.h"
#include "base/platform.h"

extern char **environ;

/* A shorter one is a placeholder, whose masking would garble ordinary words. So are these. */
enum { SECRET_LEN_MIN = 8 };
#define PLACEHOLDERS                                                                               \
	"lm-studio|lmstudio|llama.cpp|not-needed|sk-no-key-required|placeholder|anything"

static struct list secrets; /* the longest first, since one may hold another */

static void learn(const char *secret)
{
	if (!secret || strlen(secret) < SECRET_LEN_MIN || options_is_choice(PLACEHOLDERS, secret))
		return;
	secret = xstrdup(secret);
	list_add(&secrets, secret);
	size_t at = secrets.count - 1;
	for (; at && strlen(secrets.items[at - 1]) < strlen(secret); at--)
		secrets.items[at] = secrets.items[at - 1];
	secrets.items[at] = secret;
}

/* A key, "$NAME", "${NAME}", or "!command", which is not run. */
static void learn_setting(const char *value)
{
	const char *start = value + strspn(value, "${");
	char *name = span_copy((struct span){ start, strcspn(start, "}") });

	if (*value != '!')
		learn(*value == '$' || getenv(name) ? getenv(name) : value);
	free(name);
}

/* What is wrong with the file is for pi-llm to say. */
static void learn_file(const char *name, const char *list_name)
{
	static const char *const members[] = { "key", "apiKey", "access", "refresh" };
	char *path = dirs_pi(name);
	struct buf error = { 0 };
	json_t *file = json_parse_object_file(path, &error), *entry;
	const char *provider;

	json_object_foreach (list_name ? json_object_get(file, list_name) : file, provider, entry)
		for (size_t i = 0; i < COUNT_OF(members); i++)
			learn_setting(json_get_string(entry, members[i], ""));
	json_decref(file);
	buf_release(&error);
	free(path);
}

void secrets_load(void)
{
	static const char *const settings[] = {
		"*_API_KEY=*",    "ANTHROPIC_*_TOKEN=*",     "HF_TOKEN=*",
		"AWS_*_TOKEN*=*", "AWS_SECRET_ACCESS_KEY=*", "COPILOT_GITHUB_TOKEN=*",
	};

	for (char **setting = environ; setting && *setting; setting++)
		for (size_t i = 0; i < COUNT_OF(settings); i++)
			if (fnmatch(settings[i], *setting, 0) == 0 && !strstr(*setting, "_FILE="))
				learn(strchr(*setting, '=') + 1);
	learn_file("auth.json", NULL);
	learn_file("models.json", "providers");
}

static void mask_one(struct buf *text, struct span secret)
{
	struct span rest = buf_span(text);
	struct buf masked = { 0 };

	for (const char *hit;
	     (hit = platform_find_bytes(rest.data, rest.len, secret.data, secret.len));) {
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
