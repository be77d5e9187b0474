#!/usr/bin/env bash
# Providers' prompt caches are hit, kept for as long as was asked, and priced.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"
. "$root/tests/support/caches.sh"

session='{"sessionId":"s1","systemPrompt":"S","tools":[{"name":"t"}],"messages":[{"role":"user","content":"hi"}]}'
markers='[last.body | .. | (.cache_control?, .cachePoint?) | values | .ttl // "5m"] | join(" ")'

# dry MODEL [OPTION...]
dry() {
	run pi-llm --dry-run -m "$@" <<<"$session"
}

# Request 13 declares the tool that was found. Tools come first, so no provider can read its cache then.
test_a_long_session_is_read_from_every_providers_cache() {
	local model share
	serve
	play_session 20 || ! fail 'the session was not played' || return
	for model in "${cached_models[@]}"; do
		share=$(cache_share "$model")
		assertEquals "the requests to $model that miss the cache" 13 "${share#* }"
	done
}

test_the_retention_reaches_every_marker() {
	local model short
	for model in anthropic openrouter/~anthropic/claude-haiku-latest amazon-bedrock; do
		short='5m 5m 5m'
		[ $model != amazon-bedrock ] || short='5m 5m'
		dry $model
		assert_jq "$short" "$markers"
		PI_CACHE_RETENTION=long dry $model
		assert_jq "${short//5m/1h}" "$markers"
		PI_CACHE_RETENTION=long dry $model --cache-retention none
		assert_jq '' "$markers"
	done
	run pi-llm --dry-run -m anthropic --cache-retention long < <(jq -c '., .cacheRetention = "none", .' <<<"$session")
	assert_jq '[3,0,3]' 'map([.. | .ttl? | values] | length)'
	PI_CACHE_RETENTION=forever dry anthropic
	assert_failed final 'none, short or long'
}

test_the_retention_is_asked_for_as_each_host_takes_it() {
	local model retention expected
	while read -r model retention expected; do
		dry "$model" --cache-retention "$retention"
		assert_jq "$expected" 'last.body | [.prompt_cache_key, .prompt_cache_retention, .prompt_cache_options]'
	done <<-'END'
		openai/gpt-5.5 long ["s1","24h",null]
		openai/gpt-6.2-sol long ["s1",null,{"ttl":"30m"}]
		openai/gpt-6.2-sol none [null,null,{"mode":"explicit"}]
		xai long ["s1",null,null]
		mistral long ["s1",null,null]
		groq long [null,null,null]
	END
}

test_an_hours_write_costs_twice_the_input() {
	local detail cost
	serve
	while read -r cost detail; do
		respond any 200 < <(sse "{\"type\":\"message_start\",\"message\":{\"usage\":{\"cache_creation_input_tokens\":1000000$detail}}}" &&
			whole anthropic-messages)
		ANTHROPIC_BASE_URL=$url run pi-llm -m anthropic/claude-haiku-4-5 --cache-retention long hi
		assert_last "$cost" .usage.cost.total
	done <<-'END'
		2
		1.25 ,"cache_creation":{"ephemeral_1h_input_tokens":0}
	END
	respond any 200 < <(opening bedrock-converse-stream ok && printf '%s\n' 'messageStop {"stopReason":"end_turn"}' \
		'metadata {"usage":{"cacheWriteInputTokens":2000000,"cacheDetails":[{"ttl":"5m","inputTokens":1000000},{"ttl":"1h","inputTokens":1000000}]}}' | aws-frames)
	AWS_ENDPOINT_URL=$url AWS_BEARER_TOKEN_BEDROCK=k run pi-llm --cache-retention long \
		-m amazon-bedrock/global.anthropic.claude-haiku-4-5-20251001-v1:0 hi
	assert_last 3.25 .usage.cost.total
}

test_a_service_tier_scales_the_price() {
	local model tier cost
	serve
	while read -r model tier cost; do
		respond any 200 < <(sse "{\"type\":\"response.completed\",\"response\":{\"service_tier\":\"$tier\",\"usage\":{\"input_tokens\":100000}}}")
		OPENAI_BASE_URL=$url run pi-llm -m "openai/$model" hi
		assert_last "$cost" .usage.cost.total
	done <<-'END'
		gpt-4.1 default 0.2
		gpt-4.1 priority 0.4
		gpt-4.1 flex 0.1
		gpt-5.5 priority 1.25
	END
	respond any 200 < <(chunk '{}' stop && sse '{"service_tier":"priority","usage":{"prompt_tokens":100000}}')
	OPENAI_BASE_URL=$url run pi-llm -m openai/gpt-4.1 --api openai-completions hi
	assert_last 0.4 .usage.cost.total
}

. shunit2
