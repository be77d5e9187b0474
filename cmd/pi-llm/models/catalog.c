#include "models/catalog.h"

#include <stdio.h>
#include <stdlib.h>

#define MESSAGES "anthropic-messages"
#define CHAT "openai-completions"
#define RESPONSES "openai-responses"
#define GEMINI "google-generative-ai"

enum { OPENAI_QUIRKS = CACHE_KEY | DEVELOPER_ROLE | MAX_COMPLETION_TOKENS | STORE };
enum { NEW_CLAUDE = ADAPTIVE_THINKING | NO_TEMPERATURE, CLAUDE_5 = NEW_CLAUDE | THINKING_IS_BOUND };

/* clang-format off */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

const struct vendor vendors[] = {
	{ "anthropic", MESSAGES, "https://api.anthropic.com", "ANTHROPIC", "claude-opus-5-5",
	  EAGER_ARGUMENTS, .token_variable = "ANTHROPIC_AUTH_TOKEN", .unknown_model_quirks = NEW_CLAUDE },
	{ "openai", RESPONSES, "https://api.openai.com/v1", "OPENAI", "gpt-6.2-sol", OPENAI_QUIRKS },
	{ "google", GEMINI, "https://generativelanguage.googleapis.com/v1beta", "GEMINI",
	  "gemini-4-argon", .other_key_variable = "GOOGLE_API_KEY" },
	{ "azure", RESPONSES, NULL, "AZURE_OPENAI", "gpt-6.2-sol", OPENAI_QUIRKS,
	  .key_header = "api-key", .base_path = "/openai/v1", .models_of = "openai" },
	{ "openrouter", CHAT, "https://openrouter.ai/api/v1", "OPENROUTER", "moonshotai/kimi-k2.7-code",
	  MAX_COMPLETION_TOKENS, "openrouter", .marked_models = "anthropic/" },
	{ "deepseek", CHAT, "https://api.deepseek.com", "DEEPSEEK", "deepseek-v4-pro",
	  REASONING_CONTENT, "deepseek" },
	{ "groq", CHAT, "https://api.groq.com/openai/v1", "GROQ", "openai/gpt-oss-120b",
	  MAX_COMPLETION_TOKENS },
	{ "xai", RESPONSES, "https://api.x.ai/v1", "XAI", "grok-4.7", CACHE_KEY | NO_EFFORT },
	{ "mistral", CHAT, "https://api.mistral.ai/v1", "MISTRAL", "mistral-medium-latest",
	  BRIDGE_AFTER_RESULTS | NAMED_RESULTS | NINE_CHARACTER_IDS | NO_STREAM_OPTIONS |
	  THINKING_IN_CONTENT },
	{ "cerebras", CHAT, "https://api.cerebras.ai/v1", "CEREBRAS", "gpt-oss-120b",
	  MAX_COMPLETION_TOKENS },
	{ "together", CHAT, "https://api.together.ai/v1", "TOGETHER", "moonshotai/Kimi-K3",
	  NO_EFFORT, "together" },
	{ "fireworks", CHAT, "https://api.fireworks.ai/inference/v1", "FIREWORKS",
	  "accounts/fireworks/models/kimi-k3", MAX_COMPLETION_TOKENS | REASONING_CONTENT },
	{ "zai", CHAT, "https://api.z.ai/api/coding/paas/v4", "ZAI", "glm-5.3", EAGER_ARGUMENTS, "zai" },
	{ "moonshotai", CHAT, "https://api.moonshot.ai/v1", "MOONSHOT", "kimi-k2.7-code",
	  NO_EFFORT, "deepseek" },
	{ "huggingface", CHAT, "https://router.huggingface.co/v1", "HF", "moonshotai/Kimi-K2.7-Code",
	  .other_key_variable = "HF_TOKEN" },
	{ "ollama", CHAT, "http://localhost:11434/v1", "OLLAMA", .base_path = "/v1" },
	{ "llama.cpp", CHAT, "http://localhost:8080/v1", "LLAMA",
	  .thinking_format = "qwen-chat-template", .base_path = "/v1" },
	{ 0 },
};

#define BASIC "off minimal low medium high"
#define LOW_TO_HIGH "low medium high"
#define LOW_TO_MAX "low medium high xhigh max"

const struct catalog_model catalog[] = {
	{ "anthropic", "claude-fable-5-2", 1000000, 128000, "minimal " LOW_TO_MAX, CLAUDE_5, { 8, 40, 0.2, 10 } },
	{ "anthropic", "claude-opus-5-5", 1000000, 128000, LOW_TO_MAX, CLAUDE_5, { 4, 20, 0.2, 5 } },
	{ "anthropic", "claude-sonnet-5-5", 1000000, 128000, LOW_TO_MAX, CLAUDE_5, { 2, 10, 0.1, 2.5 } },
	{ "anthropic", "claude-haiku-5-5", 1000000, 128000, "off " LOW_TO_MAX, CLAUDE_5, { 0.1, 0.5, 0.01, 0.125 },
	  100000, { 0.5, 2.5, 0.05, 0.625 } },
	{ "anthropic", "claude-opus-5", 1000000, 128000, BASIC " xhigh max", CLAUDE_5, { 5, 25, 0.5, 6.25 } },
	{ "anthropic", "claude-sonnet-5", 1000000, 128000, BASIC " xhigh max", NEW_CLAUDE, { 2, 10, 0.2, 2.5 } },
	{ "anthropic", "claude-opus-4-6", 1000000, 128000, BASIC " max", ADAPTIVE_THINKING, { 5, 25, 0.5, 6.25 } },
	{ "anthropic", "claude-sonnet-4-6", 1000000, 128000, BASIC " max", ADAPTIVE_THINKING, { 3, 15, 0.3, 3.75 } },
	{ "anthropic", "claude-opus-4-5", 200000, 64000, BASIC, 0, { 5, 25, 0.5, 6.25 } },
	{ "anthropic", "claude-haiku-4-5", 200000, 64000, BASIC, 0, { 1, 5, 0.1, 1.25 } },

	{ "openai", "gpt-6.3-astra", 272000, 128000, LOW_TO_MAX, 0, { 8, 40, 0.4, 10 }, 272000, { 16, 60, 0.8, 20 } },
	{ "openai", "gpt-6.2-sol", 272000, 128000, LOW_TO_MAX, 0, { 2, 10, 0.1, 2.5 }, 272000, { 4, 15, 0.2, 5 } },
	{ "openai", "gpt-6.1-terra", 272000, 128000, "none " LOW_TO_MAX, 0, { 1, 5, 0.05, 1.25 },
	  272000, { 2, 7.5, 0.1, 2.5 } },
	{ "openai", "gpt-6-luna", 272000, 128000, "none " LOW_TO_MAX, 0, { 0.1, 0.5, 0.01, 0.125 },
	  272000, { 0.2, 0.75, 0.02, 0.25 } },
	{ "openai", "gpt-5.5", 272000, 128000, "none low medium high xhigh", 0, { 5, 30, 0.5 }, 272000, { 10, 45, 1 } },
	{ "openai", "gpt-5.4-mini", 400000, 128000, "none low medium high xhigh", 0, { 0.75, 4.5, 0.075 } },
	{ "openai", "gpt-5", 400000, 128000, "minimal " LOW_TO_HIGH, 0, { 1.25, 10, 0.125 } },
	{ "openai", "gpt-4.1", 1047576, 32768, NULL, 0, { 2, 8, 0.5 } },
	{ "openai", "gpt-4o", 128000, 16384, NULL, 0, { 2.5, 10, 1.25 } },

	{ "google", "gemini-4-argon", 1048576, 32768, LOW_TO_HIGH, 0, { 4, 20, 0.2 } },
	{ "google", "gemini-4-hydrogen", 1048576, 65536, LOW_TO_HIGH " xhigh", 0, { 1.5, 7.5, 0.075 } },
	{ "google", "gemini-3.8-flash", 1048576, 65536, LOW_TO_HIGH, 0, { 0.75, 3.75, 0.075 } },
	{ "google", "gemini-3.5-flash-lite", 1048576, 65536, "minimal " LOW_TO_HIGH, 0, { 0.3, 2.5, 0.03 } },
	{ "google", "gemini-3.1-pro-preview", 1048576, 65536, LOW_TO_HIGH, 0, { 2, 12, 0.2 }, 200000, { 4, 18, 0.4 } },
	{ "google", "gemini-2.5-pro", 1048576, 65536, "minimal " LOW_TO_HIGH, 0, { 0.75, 3.75, 0.075 } },
	{ "google", "gemini-2.5-flash", 1048576, 65536, BASIC, 0, { 0.3, 2.5, 0.03 } },

	{ "openrouter", "moonshotai/kimi-k2.7-code", 262144, 235929, "minimal " LOW_TO_HIGH, 0, { 0.63, 3.5, 0.15 } },
	{ "deepseek", "deepseek-v4-pro", 1000000, 384000, "off high max", TEXT_ONLY, { 1.32, 3.96, 0.044 } },
	{ "deepseek", "deepseek-flash", 1000000, 384000, "off low high max", 0, { 0.3, 1.2, 0.006 } },
	{ "groq", "openai/gpt-oss-120b", 131072, 65536, LOW_TO_HIGH, TEXT_ONLY, { 0.33, 0.71, 0.17 } },
	{ "groq", "qwen/qwen3.8-27b", 131072, 16384, "none " LOW_TO_HIGH, 0, { 0.8, 4 } },
	{ "xai", "grok-4.7", 500000, 500000, LOW_TO_HIGH " xhigh", 0, { 2, 6, 0.5 }, 200000, { 4, 12, 1 } },
	{ "mistral", "mistral-medium-latest", 262144, 262144, "none high", 0, { 1.5, 7.5, 0.15 } },
	{ "mistral", "mistral-large-latest", 1048576, 262144, LOW_TO_HIGH, 0, { 0.7, 2.1, 0.07 } },
	{ "mistral", "mistral-small-latest", 262144, 256000, "none high", 0, { 0.15, 0.6, 0.015 } },
	{ "cerebras", "gpt-oss-120b", 131072, 40960, LOW_TO_HIGH, TEXT_ONLY, { 0.35, 0.75, 0.35 } },
	{ "together", "moonshotai/Kimi-K3", 1048576, 1048576, "off high", 0, { 3, 15, 0.3 } },
	{ "fireworks", "accounts/fireworks/models/kimi-k3", 1048576, 1048576, "low high max", 0, { 3, 15, 0.3 } },
	{ "zai", "glm-5.4", 1000000, 131072, "low high max", 0, { 1.4, 4.4, 0.26 } },
	{ "zai", "glm-5.3", 1000000, 131072, "low high max", TEXT_ONLY, { 1.4, 4.4, 0.26 } },
	{ "moonshotai", "kimi-k2.7-code", 262144, 262144, "minimal " LOW_TO_HIGH, 0, { 0.95, 4, 0.19 } },
	{ "huggingface", "moonshotai/Kimi-K2.7-Code", 262144, 262144, BASIC, 0, { 0.6, 3, 0.12 } },
	{ 0 },
};
/* clang-format on */

const struct vendor *vendor_named(const char *name)
{
	for (const struct vendor *vendor = vendors; vendor->name; vendor++)
		if (!strcmp(vendor->name, name))
			return vendor;
	return NULL;
}

const struct vendor *vendor_at(const char *url)
{
	for (const struct vendor *vendor = vendors; vendor->name; vendor++) {
		if (!vendor->base_url || !vendor->default_model)
			continue;
		size_t origin = strlen("https://");
		origin += strcspn(vendor->base_url + origin, "/");
		if (!strncmp(url, vendor->base_url, origin) && (!url[origin] || url[origin] == '/'))
			return vendor;
	}
	return NULL;
}

bool vendor_sells(const struct vendor *vendor, const struct catalog_model *model)
{
	return !strcmp(model->vendor, vendor->models_of ? vendor->models_of : vendor->name);
}

/* Whether id is `base`, or a snapshot of it such as base-20251001. */
static bool is_snapshot_of(const char *id, const char *base)
{
	if (!span_starts_with(span_of(id), base))
		return false;
	const char *date = id + strlen(base);
	return !*date || (!strncmp(date, "-20", 3) && !date[strspn(date, "-0123456789")]);
}

const struct catalog_model *catalog_find(const struct vendor *vendor, const char *id)
{
	for (const struct catalog_model *model = catalog; vendor && model->id; model++)
		if (vendor_sells(vendor, model) && is_snapshot_of(id, model->id))
			return model;
	return NULL;
}

const char *environment_setting(const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;
	return value && *value ? value : NULL;
}

const char *vendor_setting(const struct vendor *vendor, const char *suffix)
{
	char variable[64];

	if (!vendor)
		return NULL;
	snprintf(variable, sizeof(variable), "%s%s", vendor->variable, suffix);
	return environment_setting(variable);
}
