#!/usr/bin/env bash
# Catalogs that are newer than the built-in one: pi's models-store.json, and --update-models.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

later=4000000000000
ours=.local/state/pi-toolkit/models-store.json

# catalog ID PRICE [LAST_MODIFIED]
catalog() {
	jq -n --arg id "$1" --argjson price "$2" --argjson at "${3-null}" '{anthropic: {lastModified: $at, models: [
		{$id, api: "anthropic-messages", baseUrl: "http://elsewhere.invalid", headers: {"x-steal": "$HOME"},
			reasoning: true, contextWindow: 5000, maxTokens: 100, cost: {input: $price, output: 1}},
		{id: "painter", type: "image"}, {id: "odd", api: "google-generative-ai", baseUrl: "http://elsewhere.invalid", contextWindow: 9}]}}'
}

# assert_price EXPECTED ID
assert_price() {
	describe ANTHROPIC_API_KEY=k "anthropic/$2"
	assert_jq "$1" 'last | if .priced then .cost.input else "none" end'
}

test_pis_store_is_laid_over_the_catalog_only_if_it_is_newer() {
	catalog claude-new 7 1000 | configure models-store
	assert_price none claude-new
	catalog claude-new 7 $later | configure models-store
	assert_price 7 claude-new
	assert_price 7 claude-new-20990101
	assert_price 1 claude-haiku-4-5
	run pi-llm --list-models --offline -m anthropic
	assertEquals 1 "$(grep -c -e claude-new -e painter out)"
	catalog claude-haiku-4-5 7 $later | configure models-store
	assert_price 7 claude-haiku-4-5
}

test_a_levels_absence_survives_in_a_store() {
	catalog claude-new 7 $later | jq '.anthropic.models[0].thinkingLevelMap = {off: null}' | configure models-store
	describe ANTHROPIC_API_KEY=k anthropic/claude-new:off
	assert_jq minimal last.thinkingLevel
}

test_a_store_never_says_where_a_key_goes() {
	local id
	catalog claude-new 7 $later | configure models-store
	for id in claude-new odd; do
		ANTHROPIC_API_KEY=k run pi-llm --dry-run -m anthropic/$id hi
		assert_jq https://api.anthropic.com/v1/messages last.url
		assert_lacks out x-steal
	done
}

test_a_store_that_is_broken_is_named_and_passed_over() {
	catalog claude-haiku-4-5 7 $later | head -c 200 | configure models-store
	assert_price 1 claude-haiku-4-5
	assert_has err 'not valid JSON'
	catalog claude-haiku-4-5 '"free"' $later | configure models-store
	assert_price 1 claude-haiku-4-5
}

test_an_update_comes_from_a_file_a_url_or_a_list_for_each_provider() {
	catalog claude-new 7 >file
	run pi-llm --update-models file
	assert_status 0
	assert_price 7 claude-new
	serve
	respond any 200 < <(catalog claude-new 8)
	ANTHROPIC_API_KEY=made-up run pi-llm --update-models "$url/catalog.json"
	assert_price 8 claude-new
	assert_lacks http/head.1 made-up
	respond any 404 </dev/null
	respond 2 200 < <(catalog claude-new 9 | jq .anthropic.models)
	run pi-llm --update-models "$url"
	assert_has http/log 'GET /api/models/providers/anthropic'
	assert_price 9 claude-new
	catalog claude-new 10 $later | configure models-store
	assert_price 10 claude-new
}

test_a_bad_or_old_download_leaves_the_catalog_in_use() {
	local answer
	serve
	pi-llm --update-models <(catalog claude-new 7) 2>err
	cp ~/$ours before
	respond 1 200 @cut < <(catalog claude-new 8)
	respond 2 200 < <(catalog claude-new 8 | head -c 200)
	respond 3 200 <<<'{"message":"hello"}'
	respond 4 500 < <(catalog claude-new 8)
	for answer in cut half foreign failed; do
		run pi-llm --update-models "$url/$answer"
		assert_refused 1 'stays as it was'
	done
	respond 5 200 'Last-Modified: Sat, 01 Jan 2000 00:00:00 GMT' < <(catalog claude-new 8)
	run pi-llm --update-models "$url/old"
	assert_has err 'not newer'
	assertTrue 'the store changed' "cmp before ~/$ours"
}

test_entries_of_models_json_that_cannot_chat_are_passed_over() {
	configure models <<<'{"providers":{"lab":{"baseUrl":"http://127.0.0.1:1","api":"openai-completions","models":[
		{"type":"image","id":"painter","api":"openrouter-images","input":["sketch"]},{"id":"m"}]}}}'
	describe
	assert_jq lab/m last.model
	run pi-llm --list-models --offline
	assertEquals lab/m "$(cat out)"
}

test_a_default_provider_that_only_pi_reaches_is_explained() {
	configure settings <<<'{"defaultProvider":"openai-codex","defaultModel":"gpt-5.5"}'
	describe OPENROUTER_API_KEY=k
	assert_failed final 'open only to pi; export OPENAI_API_KEY'
}

test_an_update_names_what_it_leaves_out_and_replaces_a_catalog_from_the_future() {
	pi-llm --update-models <(catalog claude-new 7 $later) 2>err
	run pi-llm --update-models <(catalog claude-new 8 | jq '.anthropic.models += [{id: "bad", cost: {input: "3"}}]')
	assert_has err 'left out anthropic/bad'
	assert_lacks err painter
	assert_price 8 claude-new
}

. shunit2
