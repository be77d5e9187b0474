#!/usr/bin/env bash
# Where a key may go, and what a reply is said to cost.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/llm.sh"

before_each() {
	serve
}

test_a_vendors_key_is_not_sent_to_another_host_unless_asked() {
	local variable key api header
	respond any 401 <<<'{"error":{"message":"who are you"}}'
	while read -r variable key api header; do
		run env "$variable=$key" pi-llm --api "$api" --base-url "$url" -m m hi
		assertEquals "$key" '' "$(request_header "$(request_count)" "$header")"
		assert_has err "--api-key-cmd 'printenv $variable'"
		run env "$variable=$key" pi-llm --api "$api" --base-url "$url" -m m --api-key-cmd "printenv $variable" hi
		assertContains "$(request_header "$(request_count)" "$header")" "$key"
		run env "$variable=own-$key" pi-llm --api "$api" --base-url "$url" -m m hi
		assertContains "$(request_header "$(request_count)" "$header")" "own-$key"
	done <<-END
		OPENAI_API_KEY sk-proj-made-up openai-completions authorization
		OPENAI_API_KEY sk-or-v1-made-up openai-responses authorization
		ANTHROPIC_API_KEY sk-ant-made-up anthropic-messages x-api-key
		GOOGLE_API_KEY AIzaMadeUp google-generative-ai x-goog-api-key
	END
	ANTHROPIC_AUTH_TOKEN=sk-ant-oat-made-up ask anthropic-messages
	assert_lacks "http/head.$(request_count)" sk-ant
	assert_has out 'Bearer $ANTHROPIC_AUTH_TOKEN'
	OPENAI_API_KEY=sk-proj-made-up run pi-llm --list-models --base-url "$url"
	assert_lacks "http/head.$(request_count)" sk-proj
}

test_a_vendors_key_goes_to_any_host_of_that_vendor() {
	local -x OPENAI_API_KEY=sk-proj-made-up
	run pi-llm --dry-run --base-url https://eu.api.openai.com/v1 -m m hi
	assert_jq '"Bearer ***"' 'last.headers.authorization | tojson'
	run pi-llm --dry-run --base-url https://notopenai.com.invalid/v1 -m m hi
	assert_jq null last.headers.authorization
}

test_a_url_from_the_environment_gets_the_environments_credential_first() {
	local -x ANTHROPIC_BASE_URL=$url
	respond any 200 < <(whole anthropic-messages)
	configure auth <<<'{"anthropic":{"type":"api_key","key":"sk-ant-stored"}}'
	ANTHROPIC_AUTH_TOKEN=gateways ANTHROPIC_API_KEY=sk-ant-exported run pi-llm -m anthropic hi
	assertEquals 'Bearer gateways' "$(request_header 1 authorization)"
	assert_lacks http/head.1 sk-ant
	ANTHROPIC_API_KEY=exported run pi-llm -m anthropic hi
	assertEquals exported "$(request_header 2 x-api-key)"
	configure auth <<<'{"anthropic":{"type":"api_key","key":"stored"}}'
	run pi-llm -m anthropic hi
	assertEquals stored "$(request_header 3 x-api-key)"
}

test_a_url_from_the_environment_gets_no_stored_key_of_a_vendors_own() {
	local provider variable key
	respond any 401 <<<'{"error":{"message":"who are you"}}'
	while read -r provider variable key; do
		configure auth <<<"{\"$provider\":{\"type\":\"api_key\",\"key\":\"$key\"}}"
		configure models <<<"{\"providers\":{\"$provider\":{\"apiKey\":\"$key\"}}}"
		for _ in auth.json models.json; do
			run env "$variable=$url" AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b pi-llm -m "$provider" hi
			assert_lacks "http/head.$(request_count)" "$key"
			assert_has err 'the stored key was not sent'
			rm -f ~/.pi/agent/auth.json
		done
		configure models <<<"{\"providers\":{\"$provider\":{\"apiKey\":\"$key\",\"baseUrl\":\"$url\"}}}"
		run env "$variable=$url" pi-llm -m "$provider" hi
		assert_has "http/head.$(request_count)" "$key"
	done <<-END
		anthropic ANTHROPIC_BASE_URL sk-ant-stored
		openai OPENAI_BASE_URL sk-proj-stored
		amazon-bedrock AWS_ENDPOINT_URL ABSKstored
	END
	configure models <<<'{"providers":{"openai":{"apiKey":"sk-proj-stored"}}}'
	OPENAI_BASE_URL=https://eu.api.openai.com/v1 run pi-llm --dry-run -m openai hi
	assert_jq '"Bearer ***"' 'last.headers.authorization | tojson'
}

test_a_variables_name_without_its_dollar_is_pointed_out() {
	configure models <<<'{"providers":{"groq":{"apiKey":"LAB_API_KEY"}}}'
	run pi-llm --dry-run -m groq hi
	assert_has err 'write "$LAB_API_KEY"'
}

test_a_loopback_address_is_never_proxied() {
	local origin=$port host
	serve proxy
	for host in 127.0.0.1 localhost LOCALHOST a.localhost 127.1 0.0.0.0 '[::ffff:127.0.0.1]'; do
		http_proxy=$url all_proxy=$url run pi-llm --base-url "http://$host:$origin" -m m hi
	done
	assertFalse 'the proxy was asked' '[ -s proxy/log ]'
	http_proxy=$url run pi-llm --base-url http://127.0.0.1.invalid -m m hi
	assertEquals 1 "$(request_count)"
}

test_a_local_server_that_is_down_is_named() {
	kill "${started[-1]}"
	finish "${started[-1]}"
	run pi-llm --base-url "$url" -m m hi
	assert_has err 'no server is running there'
}

test_a_key_command_that_never_ends_meets_a_limit() {
	run pi-llm --base-url "$url" -m m --api-key-cmd yes hi
	assert_status 1
	assert_has err '128 MiB'
}

# used INPUT CACHE_READ CACHE_WRITE OUTPUT: the server's next replies count so many tokens.
used() {
	respond any 200 < <(chunk '{"content":"ok"}' stop && sse "{\"choices\":[],\"usage\":{\"completion_tokens\":$4,
		\"prompt_tokens\":$(($1 + $2 + $3)),\"prompt_tokens_details\":{\"cached_tokens\":$2,\"cache_write_tokens\":$3}}}" | tr -d '\t\n' && printf '\n\n')
}

test_a_missing_rate_is_that_of_input() {
	used 0 1000000 500000 0
	configure models <<<'{"providers":{"groq":{"modelOverrides":{"new":{"cost":{"input":4,"output":20}}}}}}'
	GROQ_BASE_URL=$url run pi-llm -m groq/new hi
	assert_last '[6,null]' '[.usage.cost.total, .usage.unpriced]'
}

test_the_users_price_drops_the_catalogs_tiers() {
	configure models <<<'{"providers":{"openai":{"modelOverrides":{"gpt-5.5":{"cost":{"input":50}}}}}}'
	describe OPENAI_API_KEY=k openai/gpt-5.5
	assert_jq '[50,null]' 'last.cost | [.input, .tiers]'
}

test_base_url_takes_a_price_from_models_json_and_nothing_else() {
	local provider
	used 1000000 0 0 0
	for provider in "\"mine\":{\"baseUrl\":\"$url/v1\",\"models\":[{\"id\":\"x\",\"cost\":{\"input\":3}}]" \
		'"custom":{"modelOverrides":{"x":{"cost":{"input":3}}}'; do
		configure models <<<"{\"providers\":{$provider,\"apiKey\":\"stays-home\"}}}"
		run pi-llm --base-url "$url" -m x hi
		assert_last 3 .usage.cost.total
	done
	assertEquals '' "$(grep -l stays-home http/head.*)"
}

test_a_cost_that_is_not_known_is_marked() {
	used 10 0 0 1
	run pi-llm --base-url "$url" -m x hi
	assert_last true .usage.unpriced
	respond any 200 < <(chunk '{"content":"ok"}' stop)
	GROQ_BASE_URL=$url run pi-llm -m groq hi
	assert_last true .usage.unpriced
	respond any 402 <<<'{"error":{"message":"Insufficient Balance"}}'
	run pi-llm --base-url "$url" -m x hi
	assert_last '[null,402,true]' '[.usage.unpriced, $event.status, $event.quotaSpent]'
}

. shunit2
