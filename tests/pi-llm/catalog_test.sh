#!/usr/bin/env bash
# pi-llm: the built-in models, what is inferred of the others, and the providers that are one row.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

before_each() {
	unset_settings
}

# preview MODEL [REQUEST]
preview() {
	run pi-llm --dry-run -m "$1" <<<"${2:-$hello}"
}

test_the_catalog_has_limits_for_over_1500_models_and_lists_with_nothing_set() {
	run pi-llm --list-models --all --json
	assert_jq '[true,[],false]' '[length > 1500, map(select(.contextWindow > 0 and .maxTokens > 0 | not).id), any(.hasKey)]'
	run pi-llm --list-models --offline -m azure gpt-6.2-sol
	assert_has out azure/gpt-6.2-sol
}

test_a_pattern_narrows_the_list_which_says_who_has_a_key() {
	GROQ_API_KEY=k run pi-llm --list-models --all 'OSS*120b'
	assertEquals 'key groq/openai/gpt-oss-120b' "$(awk '$1 == "key" { print $1, $2 }' out)"
	assert_has out 'no key  cerebras/gpt-oss-120b'
	assertEquals 0 "$(grep -vic 'oss.*120b' out)"
}

test_an_unknown_name_gets_near_ones() {
	describe claude-opsu-5-5
	assert_failed final 'did you mean anthropic/claude-opus-5-5'
	run pi-llm --list-models --all claude-opsu-5-5
	assert_refused 0 'did you mean anthropic/claude-opus-5-5'
	run pi-llm --list-models -m openruoter
	assert_refused 2 'did you mean openrouter'
}

test_the_description_says_whether_there_is_a_price() {
	configure models <<<'{"providers":{"ollama":{"models":[{"id":"free","cost":{"input":0,"output":0}}]}}}'
	while read -r model priced; do
		run pi-llm --dry-run -m "$model" <<<'{"type":"describe"}'
		assert_jq "$model $priced" 'last | "\(.model) \(.priced)"'
	done <<-EOF
		anthropic/claude-opus-4-8 true
		anthropic/claude-haiku-4-5-20251001 true
		anthropic/claude-opus-9 false
		openrouter/openrouter/auto false
		ollama/qwen3 false
		ollama/free true
	EOF
}

test_a_listed_model_and_its_successor_get_the_cap_and_thinking_of_the_family() {
	for model in claude-fable-5-1 claude-fable-9 claude-fable-10; do
		preview anthropic/$model:high
		assert_body '[128000,"drop_block"]' '[.max_tokens, .thinking.block_binding.prefix_mismatch_behavior]'
	done
	for model in gpt-5.4 gpt-6.2-astra gpt-9 gpt-10 ft:gpt-5.4:team; do
		preview openai/$model
		assert_body '["reasoning.encrypted_content"]' .include
	done
	preview openai/gpt-4o
	assert_body null .include
}

test_the_api_and_the_url_go_by_model() {
	export CLOUDFLARE_ACCOUNT_ID=a/b CLOUDFLARE_GATEWAY_ID=g CLOUDFLARE_API_KEY=secret
	while read -r model address; do
		preview "$model"
		assert_jq "https://$address" last.url
	done <<-EOF
		opencode/claude-opus-5-5 opencode.ai/inference/anthropic/v1/messages
		opencode/gpt-6.2-sol opencode.ai/inference/openai/v1/responses
		minimax api.minimax.io/anthropic/v1/messages
		cloudflare-ai-gateway/gpt-5.4 gateway.ai.cloudflare.com/v1/a%2Fb/g/openai/responses
	EOF
	assert_jq '["Bearer ***",null]' 'last.headers | [."cf-aig-authorization", .authorization]'
	CLOUDFLARE_GATEWAY_ID='' preview cloudflare-ai-gateway
	assert_failed final 'needs CLOUDFLARE_GATEWAY_ID'
}

test_quirks_of_the_catalog_reach_the_request() {
	preview opencode '{"sessionId":"s\n1","messages":[{"role":"user","content":"hi"}]}'
	assert_jq s%0A1 'last.headers."x-opencode-session"'
	preview nvidia
	assert_jq 3600 'last.headers."NVCF-POLL-SECONDS"'
	preview baseten/zai-org/GLM-5.2:high
	assert_body '[true,"high"]' '[.chat_template_args.enable_thinking, .reasoning_effort]'
}

test_azure_takes_every_form_of_its_url() {
	for base in '' / /openai /openai/v1/ /openai/v1/responses; do
		AZURE_OPENAI_BASE_URL=https://r.openai.azure.com$base preview azure
		assert_jq https://r.openai.azure.com/openai/v1/responses last.url
	done
	for base in /openai /openai/responses; do
		AZURE_OPENAI_BASE_URL="https://r.openai.azure.com$base?api-version=2025-04-01-preview" preview azure
		assert_jq 'https://r.openai.azure.com/openai/responses?api-version=2025-04-01-preview' last.url
	done
}

test_azure_reads_its_resource_version_and_deployments() {
	export AZURE_OPENAI_RESOURCE_NAME=r AZURE_OPENAI_API_VERSION=preview AZURE_OPENAI_API_KEY=secret
	AZURE_OPENAI_DEPLOYMENT_NAME_MAP='gpt-5=old, gpt-5.4 = ours' preview azure/gpt-5.4
	assert_jq '["https://r.openai.azure.com/openai/v1/responses?api-version=preview","ours","***"]' \
		'last | [.url, .body.model, .headers."api-key"]'
	describe
	assert_jq 'azure/gpt-6.2-sol true' 'last | "\(.model) \(.priced)"'
}

test_a_sign_in_that_is_only_pis_is_named_with_the_key_to_set() {
	configure auth <<<'{"anthropic":{"type":"oauth","access":"secret"},"openai-codex":{"type":"oauth","access":"secret"}}'
	describe anthropic
	assert_failed final 'only pi may use, so export ANTHROPIC_API_KEY'
	describe openai-codex/gpt-5.4
	assert_failed final 'export OPENAI_API_KEY and use -m openai'
	assert_lacks out secret
}

test_an_unlisted_claude_thinks_by_budget_before_4_6_and_by_effort_after() {
	while read -r model type; do
		preview "anthropic/$model:max"
		assert_body "$type" .thinking.type
	done <<-EOF
		claude-sonnet-4-5 enabled
		claude-opus-4-1 enabled
		claude-sonnet-4-20250514 enabled
		claude-3-7-sonnet-latest enabled
		claude-opus-4-20250514 enabled
		claude-opus-4-10 adaptive
		claude-novel-4-7 adaptive
		claude-novel adaptive
	EOF
	run pi-llm --dry-run -m anthropic/claude-sonnet-4-5 <<<'{"type":"describe"}'
	assert_jq '[200000,false]' 'last | [.contextWindow, .priced]'
}

test_an_override_prices_and_names_an_unlisted_model_which_keeps_what_it_inherits() {
	configure models <<<'{"providers":{"anthropic":{"modelOverrides":{"claude-opus-9":{"name":"Nine","cost":{"input":1}}}}}}'
	preview anthropic/claude-opus-9 '{"type":"describe"}'
	assert_jq '["Nine",true,128000]' 'last | [.name, .priced, .maxTokens]'
}

. shunit2
