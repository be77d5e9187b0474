#include "wire/wire.h"

static const struct listing openai_listing = {
	.path = "/models", .array = "data", .id = "id", .context_window = "context_length"
};

static const struct listing anthropic_listing = {
	.path = "/v1/models",
	.array = "data",
	.id = "id",
	.context_window = "max_input_tokens",
	.max_tokens = "max_tokens",
	.cursor = "last_id",
	.cursor_parameter = "after_id",
};

static const struct listing gemini_listing = {
	.path = "/models",
	.array = "models",
	.id = "name",
	.id_prefix = "models/",
	.context_window = "inputTokenLimit",
	.max_tokens = "outputTokenLimit",
	.cursor = "nextPageToken",
	.cursor_parameter = "pageToken",
};

static const struct wire wires[] = {
	{ .name = "openai-completions",
	  .vendor = "openai",
	  .path = "/chat/completions",
	  .encoder = &chat_encoder,
	  .framing = &sse_framing,
	  .decode = chat_decode,
	  .conclude = chat_conclude,
	  .ends_with_done = true,
	  .may_end_at_stop = true,
	  .listing = &openai_listing },
	{ .name = "openai-responses",
	  .vendor = "openai",
	  .path = "/responses",
	  .encoder = &responses_encoder,
	  .framing = &sse_framing,
	  .decode = responses_decode,
	  .listing = &openai_listing },
	{ .name = "anthropic-messages",
	  .vendor = "anthropic",
	  .path = "/v1/messages",
	  .key_header = "x-api-key",
	  .version_header = "anthropic-version: 2023-06-01",
	  .encoder = &anthropic_encoder,
	  .framing = &sse_framing,
	  .decode = anthropic_decode,
	  .listing = &anthropic_listing },
	{ .name = "google-generative-ai",
	  .vendor = "google",
	  .path_before_id = "/models/",
	  .path = ":streamGenerateContent?alt=sse",
	  .key_header = "x-goog-api-key",
	  .encoder = &gemini_encoder,
	  .framing = &sse_framing,
	  .decode = gemini_decode,
	  .may_end_at_stop = true,
	  .listing = &gemini_listing },
	{ .name = "bedrock-converse-stream",
	  .vendor = "amazon-bedrock",
	  .path_before_id = "/model/",
	  .path = "/converse-stream",
	  .encoder = &bedrock_encoder,
	  .framing = &aws_framing,
	  .decode = bedrock_decode,
	  .may_end_at_stop = true },
	{ .name = "google-vertex",
	  .vendor = "google-vertex",
	  .path_before_id = "/publishers/google/models/",
	  .path = ":streamGenerateContent?alt=sse",
	  .key_header = "x-goog-api-key",
	  .encoder = &gemini_encoder,
	  .framing = &sse_framing,
	  .decode = gemini_decode,
	  .may_end_at_stop = true },
	{ .name = "anthropic-vertex",
	  .vendor = "google-vertex",
	  .path_before_id = "/publishers/anthropic/models/",
	  .path = ":streamRawPredict",
	  .key_header = "x-goog-api-key",
	  .encoder = &anthropic_encoder,
	  .framing = &sse_framing,
	  .decode = anthropic_decode },
};

const struct wire *wire_named(const char *name)
{
	if (name && !strcmp(name, "azure-openai-responses")) /* pi's name, for the same format */
		name = "openai-responses";
	for (size_t i = 0; name && i < COUNT_OF(wires); i++)
		if (!strcmp(wires[i].name, name))
			return &wires[i];
	return NULL;
}

void wire_add_names(struct buf *out)
{
	for (size_t i = 0; i < COUNT_OF(wires); i++)
		buf_printf(out, "%s%s", i ? ", " : "", wires[i].name);
}
