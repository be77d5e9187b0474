#include "models/vendor.h"

#include <stdlib.h>

#include "net/url.h"

#define MESSAGES "anthropic-messages"
#define CHAT "openai-completions"
#define RESPONSES "openai-responses"
#define GEMINI "google-generative-ai"

#define QWEN_PLAN "https://token-plan.maas.qwencloudapi.com/compatible-mode/v1"
#define QWEN_PLAN_CN "https://token-plan.maas.qianwenaiapi.com/compatible-mode/v1"

enum { OPENAI_QUIRKS = CACHE_KEY | DEVELOPER_ROLE | MAX_COMPLETION_TOKENS | STORE };
enum { AFFINITY_QUIRKS = NO_LONG_CACHE | SESSION_AFFINITY };
enum { NEW_CLAUDE = ADAPTIVE_THINKING | NO_TEMPERATURE };
enum { XIAOMI_QUIRKS = MAX_COMPLETION_TOKENS | NO_EFFORT | REASONING_CONTENT };

/* clang-format off */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

const struct vendor vendors[] = {
	{ "anthropic", MESSAGES, "https://api.anthropic.com", "ANTHROPIC", "claude-opus-5-5",
	  EAGER_ARGUMENTS, .token_variable = "ANTHROPIC_AUTH_TOKEN", .unknown_model_quirks = NEW_CLAUDE },
	{ "openai", RESPONSES, "https://api.openai.com/v1", "OPENAI", "gpt-6.2-sol", OPENAI_QUIRKS },
	{ "google", GEMINI, "https://generativelanguage.googleapis.com/v1beta", "GEMINI",
	  "gemini-4-argon", .other_key_variable = "GOOGLE_API_KEY" },
	{ "azure", RESPONSES, "https://{AZURE_OPENAI_RESOURCE_NAME}.openai.azure.com", "AZURE_OPENAI",
	  "gpt-6.2-sol", OPENAI_QUIRKS | NO_SESSION_ID, .key_header = "api-key", .base_path = "/openai/v1",
	  .has_customer_hosts = true, .deployments_variable = "AZURE_OPENAI_DEPLOYMENT_NAME_MAP" },
	{ "openrouter", CHAT, "https://openrouter.ai/api/v1", "OPENROUTER", "moonshotai/kimi-k2.7-code",
	  MAX_COMPLETION_TOKENS | SESSION_AFFINITY, "openrouter", .affinity_header = "x-session-id",
	  .marks_claude = true },
	{ "deepseek", CHAT, "https://api.deepseek.com", "DEEPSEEK", "deepseek-v4-pro",
	  REASONING_CONTENT, "deepseek" },
	{ "groq", CHAT, "https://api.groq.com/openai/v1", "GROQ", "openai/gpt-oss-120b",
	  MAX_COMPLETION_TOKENS },
	{ "xai", RESPONSES, "https://api.x.ai/v1", "XAI", "grok-4.7", CACHE_KEY | NO_EFFORT | NO_LONG_CACHE },
	{ "mistral", CHAT, "https://api.mistral.ai/v1", "MISTRAL", "mistral-medium-latest",
	  BRIDGE_AFTER_RESULTS | NAMED_RESULTS | NINE_CHARACTER_IDS | NO_STREAM_OPTIONS |
	  THINKING_IN_CONTENT | MARKED_ERRORS | CACHE_KEY | NO_LONG_CACHE | SESSION_AFFINITY,
	  .affinity_header = "x-affinity" },
	{ "cerebras", CHAT, "https://api.cerebras.ai/v1", "CEREBRAS", "gpt-oss-120b",
	  MAX_COMPLETION_TOKENS },
	{ "together", CHAT, "https://api.together.ai/v1", "TOGETHER", "moonshotai/Kimi-K3",
	  NO_EFFORT, "together" },
	{ "fireworks", CHAT, "https://api.fireworks.ai/inference/v1", "FIREWORKS",
	  "accounts/fireworks/models/kimi-k3", MAX_COMPLETION_TOKENS | AFFINITY_QUIRKS,
	  .unknown_model_quirks = REASONING_CONTENT },
	{ "zai", CHAT, "https://api.z.ai/api/coding/paas/v4", "ZAI", "glm-5.3", EAGER_ARGUMENTS, "zai" },
	{ "moonshotai", CHAT, "https://api.moonshot.ai/v1", "MOONSHOT", "kimi-k2.7-code",
	  NO_EFFORT, "deepseek" },
	{ "huggingface", CHAT, "https://router.huggingface.co/v1", "HF", "moonshotai/Kimi-K2.7-Code",
	  .other_key_variable = "HF_TOKEN" },
	{ "ollama", CHAT, "http://localhost:11434/v1", "OLLAMA", .base_path = "/v1" },
	{ "llama.cpp", CHAT, "http://localhost:8080/v1", "LLAMA",
	  .thinking_format = "qwen-chat-template", .base_path = "/v1" },

	/* The secondary vendors. */
	{ "amazon-bedrock", "bedrock-converse-stream", "https://bedrock-runtime.{AWS_REGION}.amazonaws.com",
	  "AWS_BEDROCK", "us.anthropic.claude-opus-5-5", .other_key_variable = "AWS_BEARER_TOKEN_BEDROCK",
	  .other_url_variable = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME" },
	{ "google-vertex", "google-vertex", "https://aiplatform.googleapis.com", "GOOGLE_CLOUD", "gemini-4-argon",
	  .other_url_variable = "GOOGLE_VERTEX_BASE_URL", .claude_api = "anthropic-vertex" },
	{ "vercel-ai-gateway", MESSAGES, "https://ai-gateway.vercel.sh", "AI_GATEWAY", "zai/glm-5.3",
	  EMPTY_SIGNATURE },
	{ "opencode", CHAT, "https://opencode.ai/inference/openai/v1", "OPENCODE", "kimi-k3.1-pro",
	  .session_header = "x-opencode-session" },
	{ "opencode-go", CHAT, "https://opencode.ai/inference/go/openai/v1", "OPENCODE_GO", "kimi-k3.1-pro",
	  .session_header = "x-opencode-session", .shared_key_variable = "OPENCODE_API_KEY" },
	{ "cloudflare-workers-ai", CHAT,
	  "https://api.cloudflare.com/client/v4/accounts/{CLOUDFLARE_ACCOUNT_ID}/ai/v1", "CLOUDFLARE",
	  "@cf/zai-org/glm-5.3", MAX_COMPLETION_TOKENS | AFFINITY_QUIRKS },
	{ "cloudflare-ai-gateway", CHAT,
	  "https://gateway.ai.cloudflare.com/v1/{CLOUDFLARE_ACCOUNT_ID}/{CLOUDFLARE_GATEWAY_ID}/compat",
	  "CLOUDFLARE_GATEWAY", "workers-ai/@cf/zai-org/glm-5.3", NO_EFFORT | SESSION_AFFINITY,
	  .other_key_variable = "CLOUDFLARE_API_KEY", .key_header = "cf-aig-authorization",
	  .key_scheme = "Bearer " },
	{ "baseten", CHAT, "https://inference.baseten.co/v1", "BASETEN", "zai-org/GLM-5.3",
	  AFFINITY_QUIRKS },
	{ "nvidia", CHAT, "https://integrate.api.nvidia.com/v1", "NVIDIA",
	  "nvidia/nemotron-3.5-super-vl-120b-a12b", NO_EFFORT },
	{ "meta", RESPONSES, "https://api.meta.ai/v1", "META", "muse-spark-1.3", CACHE_KEY },
	{ "kimi-coding", CHAT, "https://api.kimi.com/coding/v1", "KIMI", "kimi-for-coding",
	  .unknown_model_quirks = REASONING_CONTENT },
	{ "moonshotai-cn", CHAT, "https://api.moonshot.cn/v1", "MOONSHOT_CN", "kimi-k2.7-code",
	  NO_EFFORT, "deepseek", .shared_key_variable = "MOONSHOT_API_KEY" },
	{ "minimax", MESSAGES, "https://api.minimax.io/anthropic", "MINIMAX", "MiniMax-M3" },
	{ "minimax-cn", MESSAGES, "https://api.minimaxi.com/anthropic", "MINIMAX_CN", "MiniMax-M3" },
	{ "ant-ling", CHAT, "https://api.ant-ling.com/v1", "ANT_LING", "Ling-3.1-flash",
	  NO_EFFORT, "deepseek" },
	{ "zai-coding-cn", CHAT, "https://open.bigmodel.cn/api/coding/paas/v4", "ZAI_CODING_CN", "glm-5.3",
	  EAGER_ARGUMENTS, "zai" },
	{ "xiaomi", CHAT, "https://api.xiaomimimo.com/v1", "XIAOMI", "mimo-v2.6-pro",
	  XIAOMI_QUIRKS, "deepseek" },
	{ "xiaomi-token-plan-ams", CHAT, "https://token-plan-ams.xiaomimimo.com/v1",
	  "XIAOMI_TOKEN_PLAN_AMS", "mimo-v2.6-pro", XIAOMI_QUIRKS, "deepseek" },
	{ "xiaomi-token-plan-cn", CHAT, "https://token-plan-cn.xiaomimimo.com/v1",
	  "XIAOMI_TOKEN_PLAN_CN", "mimo-v2.6-pro", XIAOMI_QUIRKS, "deepseek" },
	{ "xiaomi-token-plan-sgp", CHAT, "https://token-plan-sgp.xiaomimimo.com/v1",
	  "XIAOMI_TOKEN_PLAN_SGP", "mimo-v2.6-pro", XIAOMI_QUIRKS, "deepseek" },
	{ "qwen-token-plan", CHAT, QWEN_PLAN, "QWEN_TOKEN_PLAN_TEAM", "qwen3.8-max",
	  MAX_COMPLETION_TOKENS, "qwen", .other_key_variable = "QWEN_TOKEN_PLAN_API_KEY" },
	{ "qwen-token-plan-cn", CHAT, QWEN_PLAN_CN, "QWEN_TOKEN_PLAN_TEAM_CN", "qwen3.8-max",
	  MAX_COMPLETION_TOKENS, "qwen", .other_key_variable = "QWEN_TOKEN_PLAN_CN_API_KEY" },
	{ "qwen-token-plan-individual", CHAT, QWEN_PLAN, "QWEN_TOKEN_PLAN_INDIVIDUAL", "qwen3.8-max",
	  MAX_COMPLETION_TOKENS, "qwen", .shared_key_variable = "QWEN_TOKEN_PLAN_API_KEY" },
	{ "qwen-token-plan-individual-cn", CHAT, QWEN_PLAN_CN, "QWEN_TOKEN_PLAN_INDIVIDUAL_CN", "qwen3.8-max",
	  MAX_COMPLETION_TOKENS, "qwen", .shared_key_variable = "QWEN_TOKEN_PLAN_CN_API_KEY" },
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
	char *origin = url_origin(url), *root = xformat("%s/", origin ? origin : "none");
	const struct vendor *vendor = vendors;

	for (; !vendor_is_secondary(vendor); vendor++)
		if (origin && vendor->default_model &&
		    (!strcmp(vendor->base_url, origin) ||
		     span_starts_with(span_of(vendor->base_url), root)))
			break;
	free(root);
	free(origin);
	return vendor_is_secondary(vendor) ? NULL : vendor;
}

const struct vendor *vendor_selling(const char *provider)
{
	static const char *const stand_ins[][2] = { { "openai-codex", "openai" },
						    { "google-ai-ultra", "google" },
						    { "github-copilot", "openrouter" },
						    { "radius", "openrouter" } };

	for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
		if (!strcmp(provider, stand_ins[i][0]))
			return vendor_named(stand_ins[i][1]);
	return vendor_named(provider);
}

bool vendor_is_secondary(const struct vendor *vendor)
{
	return vendor && vendor > vendor_named("llama.cpp");
}

const char *environment_setting(const char *variable)
{
	const char *value = variable ? getenv(variable) : NULL;
	return value && *value ? value : NULL;
}
