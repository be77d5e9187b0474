#!/usr/bin/env bash
# Request bodies beside those of pi 1.10.0, for a history with thinking, images and parallel
# calls. Each filter below erases one difference that is meant; nothing else may differ.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/outside/npm.sh"
. "$root/tests/support/llm.sh"

npm_install pi-ai @earendil-works/pi-ai@1.10.0

everywhere='
	# Our notes about images are worded differently.
	walk(if type == "string" then sub("\\((tool )?image omitted.*"; "NOTE")
		| sub("^(Attached image|Images from|Tool result image).*"; "IMAGES") else . end)
	# The two estimate a prompt differently, so a cap that fills the window differs a little.
	| with_entries(if .key | test("^max_") then .value |= (. / 10000 | floor) else . end)'

# compare PROVIDER/ID FILTER
compare() {
	api=$(pi-llm --dry-run -m "$1" <<<'{"type":"describe"}' | jq -r .api)
	rich_request "$api" "${1%%/*}" "${1#*/}" >request
	run node "$root/tests/outside/pi-request.mjs" "$modules" "${1%%/*}" "${1#*/}" "$url" <request
	assert_has out recorded
	jq -S "$everywhere | $2" "http/body.$(request_count)" >theirs
	pi-llm --dry-run -m "$1" <request | jq -S ".body | $everywhere | $2" >ours
	assertEquals "$1" '' "$(diff theirs ours)"
}

before_each() {
	serve
	respond any 400 <<<'{"error":{"message":"recorded"}}'
}

test_anthropic_messages() {
	compare anthropic/claude-haiku-4-5 .
	# pi sends the effort as a message, and a spare tool, to change both later and keep the cache.
	compare anthropic/claude-opus-5-5 '.output_config = (.messages[5].output_config // .output_config)
		| .messages |= .[:5] | .tools |= .[:1]'
}

test_openai_responses() {
	compare openai/gpt-5 .
	# pi sends the tools and the effort as items, for the same reason.
	compare openai/gpt-6.2-sol '.tools //= .input[0].tools
		| .reasoning.effort = (.input[-1].reasoning.effort // .reasoning.effort)
		| .input |= map(select(.type != "additional_tools" and .type != "configuration_update"))'
	# We keep the developer role for OpenAI, and always say that a tool is not strict.
	compare xai/grok-4.7 'del(.input[0].role, .tools[].strict)'
}

test_google_generative_ai() {
	compare google/gemini-4-argon 'del(.systemInstruction.role)'
	# We keep the results of a turn together; pi parts them where one has an image.
	compare google/gemini-2.5-flash 'del(.systemInstruction.role) | .contents |= ([.[].parts[]] | sort)'
}

test_openai_completions() {
	# We send text as a plain string, and leave out what is only a default, since more hosts take that.
	local plain='del(.store, .tools[].function.strict) | .messages[].content |=
		if type == "array" and all(.type == "text") then map(.text) | join("\n") else . end'
	for model in deepseek/deepseek-v4-pro groq/openai/gpt-oss-120b cerebras/gpt-oss-120b zai/glm-5.4 \
		openrouter/moonshotai/kimi-k2.7-code together/moonshotai/Kimi-K3 moonshotai/kimi-k2.7-code \
		fireworks/accounts/fireworks/models/kimi-k3; do
		compare $model "$plain"
	done
}

test_bedrock_converse_stream() {
	export AWS_BEDROCK_FORCE_HTTP1=1 AWS_EC2_METADATA_DISABLED=true AWS_BEARER_TOKEN_BEDROCK=test
	for model in us.anthropic.claude-{haiku-4-5-20251001-v1:0,opus-5-5} amazon.nova-2-lite-v1:0; do
		compare "amazon-bedrock/$model" .
	done
	# AWS documents an image inside a result only for Claude and Nova, so ours follows the results.
	for model in us.openai.gpt-6.2-sol openai.gpt-oss-120b-1:0 us.moonshotai.kimi-k3.1; do
		compare amazon-bedrock/$model 'del(.messages[2]) | .inferenceConfig.maxTokens |= (. / 10000 | floor)'
	done
}

test_google_vertex() {
	GOOGLE_CLOUD_API_KEY=k compare google-vertex/gemini-4-argon 'del(.systemInstruction.role)'
}

test_the_catalog_is_what_its_script_generates() {
	local models=$root/cmd/pi-llm/models
	jq -rsf "$models/catalog.jq" "$modules"/@earendil-works/pi-ai/dist/providers/data/*.json >generated
	assertEquals '' "$(sed '1,/\*\/$/d' "$models/catalog.inc" | diff - generated | head)"
}

. shunit2
