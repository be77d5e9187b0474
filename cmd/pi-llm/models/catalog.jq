# From pi's catalog, a file a provider, to the three tables that catalog.c describes.

# These need a sign-in that is not open to other programs, or a wire format of their own.
def is_out_of_reach: .provider | IN("github-copilot", "google-ai-ultra", "openai-codex", "radius");

# The members of `compat` that model.c obeys.
def is_obeyed: IN("allowEmptySignature", "cacheControlFormat", "forceAdaptiveThinking",
	"maxTokensField", "requiresNonNullAssistantContent", "requiresReasoningContentOnAssistantMessages",
	"supportsCacheControlOnTools", "supportsEagerToolInputStreaming", "supportsMidConvoEffort",
	"supportsReasoningEffort", "supportsReasoningReplay", "supportsTemperature", "thinkingFormat",
	"zaiToolStream", "requiresToolCallId", "sendSessionAffinityHeaders", "sessionAffinityFormat",
	"supportsExplicitPromptCacheMode", "supportsLongCacheRetention", "thinkingConfig",
	"thinkingTokenBudgetField");

# pi has no Claude on Vertex. There, a snapshot's date follows an @.
def with_claude_on_vertex:
	., (select(.provider == "anthropic") | .provider = "google-vertex" | .api = "anthropic-vertex"
		| .id |= sub("-(?<date>20[0-9]{6})$"; "@\(.date)"));

def prices: [.cost | .input, .output, .cacheRead, .cacheWrite];

def without_nulls: with_entries(select(.value != null));

# A level that keeps its own name says nothing, unless it is one that most models lack.
def level_map: with_entries(select(.key != .value or (.key | IN("minimal", "xhigh", "max"))));

# The four parts of an entry that models share, each as JSON text.
def parts: [
	({api, baseUrl, headers} | without_nulls),
	({reasoning, input, thinkingLevelMap} | without_nulls | (.thinkingLevelMap // empty) |= level_map),
	{compat: (.compat // {} | to_entries | map(select(.key | is_obeyed)) | sort | from_entries)},
	{cost: ({tiers: .cost.tiers} | without_nulls)}
] | map(tojson);

# catalog.c knows ID-DATE by ID, so a snapshot needs a row only if it differs.
def without_plain_snapshots:
	def facts: [.provider, (.id | sub("[-@]20[-0-9]{6,8}$"; "")), .contextWindow, .maxTokens, prices, .parts];
	group_by(facts) | map(if .[0].id == (.[0] | facts[1]) then .[0] else .[] end);

[.[][][] | select(.type == "chat" and (is_out_of_reach | not))]
| map(with_claude_on_vertex | .parts = parts)
| sort_by(.id) | without_plain_snapshots | sort_by(.provider, .id)
| ([.[].parts[]] | unique) as $parts
| ($parts | with_entries({key: .value, value: .key})) as $number
| "\n#define CATALOG_MADE_AT \($manifest[0].generatedAt | tojson)",
"\nstatic const char *const shared_parts[] = {",
	($parts[] | tojson + ","),
"};\n\nstatic const struct catalog_row rows[] = {",
	(group_by(.provider)[] | "/* \(.[0].provider) */", (.[]
		| "{\(.id | tojson),\(.contextWindow),\(.maxTokens),{\(prices | join(","))},{\(.parts | map($number[.]) | join(","))}},")),
"};\n\nstatic const struct provider_rows providers[] = {",
	(to_entries | group_by(.value.provider)[] | "{\(.[0].value.provider | tojson),\(.[0].key),\(length)},"),
"};"
