#include "settings/llm_options.h"

const struct option model_option_table[] = {
	{ "model", 'm', OPTION_TEXT, offsetof(struct model_options, model), "PROVIDER/ID",
	  "the model; :LEVEL may follow (default: $PI_MODEL)" },
	{ "thinking", 0, OPTION_CHOICE, offsetof(struct model_options, thinking), THINKING_LEVELS,
	  "how hard the model thinks" },
	{ 0 },
};

#define AT(field) offsetof(struct llm_options, field)

const struct option llm_option_table[] = {
	{ "api", 0, OPTION_TEXT, AT(api), "API", "the wire format, such as openai-completions" },
	{ "base-url", 0, OPTION_TEXT, AT(base_url), "URL", "send requests here" },
	{ "transport", 0, OPTION_CHOICE, AT(transport), "auto|sse", "how the reply is streamed" },
	{ "max-tokens", 0, OPTION_COUNT, AT(max_tokens), "N", "cap the length of a reply" },
	{ "temperature", 0, OPTION_REAL, AT(temperature), "T", "the sampling temperature" },
	{ "header", 0, OPTION_LIST, AT(headers), "NAME:VALUE", "add an HTTP header (repeatable)" },
	{ "connect-timeout", 0, OPTION_REAL, AT(connect_timeout_s), "SECONDS",
	  "give up connecting after this (30)" },
	{ "idle-timeout", 0, OPTION_REAL, AT(idle_timeout_s), "SECONDS",
	  "give up on a silent server (300; 0: never)" },
	{ "api-key-cmd", 0, OPTION_TEXT, AT(api_key_cmd), "COMMAND",
	  "prints the key, for each request" },
	{ "on-payload", 0, OPTION_TEXT, AT(on_payload), "COMMAND", "filters each HTTP body" },
	{ "on-response", 0, OPTION_TEXT, AT(on_response), "COMMAND",
	  "reads each HTTP status and its headers" },
	{ 0 },
};
