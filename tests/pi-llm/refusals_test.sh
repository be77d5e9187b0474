#!/usr/bin/env bash
# A refusal that says what the server would take is answered by asking for that.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

before_each() {
	serve
	respond any 200 < <(whole openai-completions)
}

# refuse N STATUS MESSAGE
refuse() {
	respond "$1" "$2" < <(jq -n --arg message "$3" '{error: {$message}}')
}

cap_of() {
	jq '.max_tokens // .max_completion_tokens' "http/body.$1"
}

test_a_cap_that_is_refused_is_lowered_and_stays_so() {
	local code most message first=1
	while read -r code most message; do
		refuse $first "$code" "$message"
		run pi-llm --base-url "$url" -m m --max-tokens 65536 <<<"$hello"$'\n''{"keep":1,"messages":[{"role":"user","content":"more"}]}'
		assert_status 0
		assertTrue "$message: $(cap_of $((first + 1)))" "(($(cap_of $((first + 1))) <= $most && $(cap_of $((first + 1))) >= $most / 4))"
		assertEquals "$(cap_of $((first + 1)))" "$(cap_of $((first + 2)))"
		first=$((first + 3))
	done <<-'END'
		413 7928 Request too large on tokens per minute (TPM): Limit 8000, Requested 65608, please reduce your message size
		429 29000 Request too large on tokens per min (TPM): Limit 30000, Requested 66536.
		402 20000 This request requires more credits, or fewer max_tokens. You requested up to 65536 tokens, but can only afford 20000.
		400 48000 This model's maximum context length is 70000 tokens. However, you requested 87536 tokens (22000 in the messages, 65536 in the completion).
		400 50000 input length and `max_tokens` exceed context limit: 150,000 + 65,536 > 200,000
		400 16384 max_tokens is too large: 65536. This model supports at most 16384 completion tokens
		400 8192 Range of max_tokens should be [1, 8192]
	END
}

test_a_prompt_that_no_cap_makes_fit_is_an_overflow() {
	refuse any 413 'Request too large (TPM): Limit 8000, Requested 90000'
	ask openai-completions --max-tokens 65536
	assert_failed overflow 'Request too large'
	refuse any 400 'prompt is too long: 210000 tokens > 200000 maximum'
	ask openai-completions --max-tokens 65536
	assert_failed overflow 'too long'
	assertEquals 2 "$(request_count)"
}

test_a_server_that_counts_more_tokens_than_we_do_gets_a_lower_cap() {
	respond_with any "jq -r 'if .max_tokens > 200000 then \"400\n\ncontext length exceeded\" else \"200\n\n\" + \$reply end' \
		--arg reply '$(whole openai-completions)'"
	HF_BASE_URL=$url run pi-llm -m huggingface hi
	assert_status 0
}

test_a_member_that_is_refused_by_name_is_left_out() {
	local member message first=1
	respond any 200 < <(whole openai-responses)
	while read -r member message; do
		refuse $first 400 "$message"
		OPENAI_BASE_URL=$url run pi-llm -m openai/gpt-5.5 --cache-retention long <<<"${hello%\}},\"sessionId\":\"s\"}"
		assert_status 0
		assertEquals "$member" 'true false' "$(jq "$member != null" http/body.{$first,$((first + 1))} 2>&1 | xargs)"
		first=$((first + 2))
	done <<-'END'
		.reasoning.summary Your organization must be verified to generate reasoning summaries.
		.prompt_cache_retention prompt_cache_retention is not supported on this model
		.prompt_cache_key Unknown parameter: prompt_cache_key
	END
}

test_only_the_thinking_that_was_refused_is_dropped() {
	local old new
	api=anthropic-messages
	old=$(assistant '{"type":"thinking","thinking":"old","thinkingSignature":"s"},'"$(text a)")
	new=${old//old/new}
	respond any 200 < <(whole $api)
	refuse 1 400 'This thinking block is bound to a different conversation'
	run pi-llm --api $api --base-url "$url" -m m < <(request "$(user a)" "$old" "$(user b)" &&
		request "$(user summary)" "$new" "$(user b)" "$old" "$(user c)")
	assert_status 0
	assert_has err 'refused its earlier thinking'
	assertEquals '["old"] [] ["new"]' "$(jq -c '[.messages[].content[].thinking | values]' http/body.[123] | paste -s -d ' ')"
}

test_a_wait_is_read_from_the_words() {
	local wait words
	while read -r wait words; do
		replay openai-responses < <(sse "{\"type\":\"response.failed\",\"response\":{\"error\":{\"code\":\"rate_limit_exceeded\",\"message\":\"$words\"}}}")
		assert_last "[\"transient\",$wait,429]" '$event | [.errorKind, .retryAfterMs, .status]'
	done <<-'END'
		39300 Please try again in 39.3s. Visit us
		20 Please try again in 20ms.
		52500 Please try again in 0m52.5s
		6000 Please retry after 6 seconds.
		null Please try again later.
	END
}

test_a_failed_dependency_is_transient_if_its_words_say_so() {
	refuse any 424 'The system encountered an unexpected error during processing. Try your request again.'
	ask openai-completions
	assert_failed transient unexpected
	refuse any 424 'The model is wrong'
	ask openai-completions
	assert_failed final wrong
}

test_a_reason_for_stopping_may_be_in_any_case() {
	replay openai-completions < <(chunk '{"content":"a"}' LENGTH)
	assert_last length .stopReason
	replay openai-completions < <(chunk '{"tool_calls":[{"id":"c","function":{"name":"t"}}]}' TOOL_CALLS)
	assert_last toolUse .stopReason
	replay google-generative-ai < <(sse '{"candidates":[{"finishReason":"max_tokens"}]}')
	assert_last length .stopReason
}

test_a_short_prompt_fits_a_window_of_about_8000_tokens() {
	refuse 1 422 '`inputs` tokens + `max_new_tokens` must be <= 8193. Given: 12 `inputs` tokens and 8192 `max_new_tokens`'
	ask openai-completions --max-tokens 8192
	assert_status 0
	assertEquals 2048 "$(cap_of 2)"
}

. shunit2
