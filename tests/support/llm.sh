# shellcheck shell=bash
# Sourced after harness.sh by the suites of pi-llm: streams, messages and requests.
# shellcheck disable=SC2154,SC2034 # the variables are shared with harness.sh and the suites

. "$root/tests/support/http.sh"

apis=(openai-completions openai-responses anthropic-messages google-generative-ai)
hello='{"messages":[{"role":"user","content":"hi"}]}'

# describe [SETTING...] [MODEL]
describe() {
	local model=
	[[ $# -eq 0 || ${!#} == *=* ]] || { model=${!#} && set -- "${@:1:$#-1}"; }
	run env "$@" pi-llm <<<"{\"type\":\"describe\",\"model\":\"$model\"}"
}

# configure NAME <CONTENT
configure() {
	mkdir -p ~/.pi/agent
	cat >~/.pi/agent/"$1".json
}

# Streams

# chunk DELTA [FINISH_REASON]: an event of openai-completions.
chunk() {
	sse "{\"choices\":[{\"delta\":$1${2:+,\"finish_reason\":\"$2\"}}]}"
}

# opening API TEXT, closing API: the two halves of a reply.
opening() {
	case $1 in
	openai-completions) chunk "{\"content\":\"$2\"}" ;;
	openai-responses) sse "{\"type\":\"response.output_text.delta\",\"output_index\":0,\"delta\":\"$2\"}" ;;
	anthropic-*)
		sse '{"type":"content_block_start","index":0,"content_block":{"type":"text"}}' \
			"{\"type\":\"content_block_delta\",\"index\":0,\"delta\":{\"text\":\"$2\"}}"
		;;
	bedrock-*) aws-frames <<<"contentBlockDelta {\"contentBlockIndex\":0,\"delta\":{\"text\":\"$2\"}}" ;;
	*) sse "{\"candidates\":[{\"content\":{\"parts\":[{\"text\":\"$2\"}]}}]}" ;;
	esac
}

closing() {
	case $1 in
	openai-completions) chunk '{}' stop && sse '[DONE]' ;;
	openai-responses) sse '{"type":"response.completed","response":{}}' ;;
	anthropic-*) sse '{"type":"message_stop"}' ;;
	bedrock-*) printf '%s\n' 'messageStop {"stopReason":"end_turn"}' 'metadata {}' | aws-frames ;;
	*) sse '{"candidates":[{"finishReason":"STOP"}]}' ;;
	esac
}

whole() {
	opening "$1" "${2:-ok}" && closing "$1"
}

# ask API [OPTION...]: one request to the server.
ask() {
	run pi-llm --api "$1" --base-url "$url" -m m "${@:2}" <<<"$hello"
}

# replay API [HEADER|@DIRECTIVE...] <STREAM
replay() {
	respond any 200 "${@:2}"
	ask "$1"
}

# assert_last EXPECTED FILTER: the filter gets the last event's message, with the event as $event.
assert_last() {
	assert_jq "$1" "last as \$event | last | .message // .error | $2"
}

# assert_failed KIND TEXT
assert_failed() {
	assert_status 1
	assert_jq "error $1" 'last | "\(.type) \(.errorKind // "final")"'
	assertContains "$(jq -r '.error.errorMessage // empty' out)" "$2"
}

# Messages

# assistant BLOCKS [MEMBERS]: by the model "m" behind --base-url, over $api.
assistant() {
	printf '{"role":"assistant","content":[%s],"provider":"custom","model":"m","api":"%s"%s}' \
		"$1" "${api-}" "${2:+,$2}"
}

call() {
	printf '{"type":"toolCall","id":"%s","name":"%s","arguments":{}%s}' "$1" "${2:-t}" "${3:+,$3}"
}

text() {
	printf '{"type":"text","text":"%s"}' "$1"
}

# result ID BLOCKS [true]
result() {
	printf '{"role":"toolResult","toolCallId":"%s","content":[%s],"isError":%s}' "$1" "$2" "${3:-false}"
}

image='{"type":"image","mimeType":"image/png","data":"AAAA"}'

request() {
	local IFS=,
	printf '{"messages":[%s]}\n' "$*"
}

# encode MESSAGE...: leaves the request that $api would get in the file out.
encode() {
	run pi-llm --dry-run --api "$api" --base-url http://127.0.0.1:1 -m "${id:-m}" < <(request "$@")
	assert_status 0
}

# assert_body EXPECTED FILTER
assert_body() {
	assert_jq "$1" "last.body | $2"
}

# rich_request API PROVIDER ID: that model's history of thinking, images and parallel calls.
rich_request() {
	jq -nc --arg api "$1" --arg provider "$2" --arg model "$3" --argjson image "$image" '
	def text: {type: "text", text: .};
	def id: if $api == "openai-responses" then "\(.)|fc_\(.)" else . end;
	def said(content): {role: "assistant", content: content, $api, $provider, $model, timestamp: 1,
		stopReason: "stop", usage: {input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0}};
	def answer(name; content; failed):
		{role: "toolResult", toolCallId: (name | id), toolName: "read", content: content, isError: failed};
	({"openai-completions": "reasoning_content", "openai-responses":
		({type: "reasoning", id: "rs_1", summary: [], encrypted_content: "SECRET"} | tojson)}[$api]
		// "c2lnbmVk") as $signature
	| def signed(id): if $api == "openai-responses" then .textSignature = ({v: 1, id: id} | tojson) else . end;
	{systemPrompt: "Be brief.", sessionId: "session-1", thinkingLevel: "high",
	 tools: [{name: "read", description: "Read a file",
		parameters: {type: "object", properties: {path: {type: "string"}}, required: ["path"]}}],
	 messages: [
		{role: "user", content: [("What is this?" | text), $image]},
		said([{type: "thinking", thinking: "Look first.", thinkingSignature: $signature},
			("Reading." | text | signed("msg_1")),
			({type: "toolCall", id: ("callAAAA1" | id), name: "read", arguments: {path: "a"}}
				| if $api | startswith("google-") then .thoughtSignature = "Y2FsbA==" else . end),
			{type: "toolCall", id: ("callAAAA2" | id), name: "read", arguments: {path: "b"}}]),
		answer("callAAAA1"; [("a picture" | text), $image]; false),
		answer("callAAAA2"; ["no such file" | text]; true),
		said(["A dot." | text | signed("msg_2")]),
		{role: "user", content: ["Thanks." | text]}]}'
}
