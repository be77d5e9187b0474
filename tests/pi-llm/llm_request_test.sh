#!/usr/bin/env bash
# pi-llm: from a transcript to the body of a request. Nothing is sent.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

before_each() {
	api=anthropic-messages id=m
}

# Each block of an Anthropic body, by message: its text, id or type.
outline='.messages | map(.content | map(.text // .id // "\(.tool_use_id // .type)=\(.content // "")"))'

# dry MODEL [OPTION...] <REQUEST
dry() {
	run pi-llm --dry-run -m "$@"
	assert_status 0
}

rich() {
	dry "$2/$3" < <(rich_request "$@")
}

test_random_histories_are_valid_and_the_same_with_keep_as_without() {
	run "$build/tests/unit/pi-llm/histories"
	assert_status 0
	assertEquals '1200 histories' "$(cat out)"
}

test_anthropic_body() {
	rich anthropic-messages anthropic claude-opus-5-5
	assert_jq 'https://api.anthropic.com/v1/messages 2023-06-01' 'last | "\(.url) \(.headers["anthropic-version"])"'
	assert_body '[["text","image"],["thinking","text","tool_use","tool_use"],["tool_result","tool_result"],["text"],["text"]]' \
		'.messages | map(.content | map(.type))'
	assert_body '[["text","image"],"no such file",true]' \
		'.messages[2].content | [(.[0].content | map(.type)), .[1].content, .[1].is_error]'
	assert_body '[["tools",0],["system",0],["messages",4,"content",0]]' '[paths(objects | has("cache_control"))]'
	assert_body '[128000,"high","adaptive","drop_block"]' \
		'[.max_tokens, .output_config.effort, .thinking.type, .thinking.block_binding[]]'
}

test_chat_body() {
	rich openai-completions deepseek deepseek-flash
	assert_body '["system","user","assistant","tool","tool","user","assistant","user"]' '.messages | map(.role)'
	assert_body '["Reading.","Look first.","{\"path\":\"a\"}","data:image/png;base64,AAAA",""]' \
		'.messages | [(.[2] | .content, .reasoning_content, .tool_calls[0].function.arguments),
		.[5].content[1].image_url.url, .[6].reasoning_content]'
	assert_body '["enabled","high",384000,null]' '[.thinking.type, .reasoning_effort, .max_tokens, .store]'
}

test_responses_body() {
	rich openai-responses openai gpt-6.2-sol
	assert_body '["developer","user","rs_1","msg_1","fc_callAAAA1","fc_callAAAA2","callAAAA1","callAAAA2","msg_2","user"]' \
		'.input | map(.id // .call_id // .role)'
	assert_body '["input_image","session-1",false,"high",["reasoning.encrypted_content"]]' \
		'[.input[6].output[1].type, .prompt_cache_key, .store, .reasoning.effort, .include]'
}

test_gemini_body() {
	rich google-generative-ai google gemini-4-argon
	assert_has out '/v1beta/models/gemini-4-argon:streamGenerateContent?alt=sse'
	assert_body '["c2lnbmVk",null,"Y2FsbA==",null]' '.contents[1].parts | map(.thoughtSignature)'
	assert_body '[["callAAAA1",{"output":"a picture"},1],["callAAAA2",{"error":"no such file"},0]]' \
		'.contents[2].parts | map(.functionResponse | [.id, .response, (.parts | length)])'
	assert_body HIGH .generationConfig.thinkingConfig.thinkingLevel
	rich google-generative-ai google gemini-2.5-pro
	assert_body '[null,"AAAA",32768]' '[.contents[2].parts[0].functionResponse.id,
		.contents[3].parts[1].inlineData.data, .generationConfig.thinkingConfig.thinkingBudget]'
}

test_mistral_gets_its_ids_its_thinking_and_no_user_after_a_result() {
	rich openai-completions mistral mistral-medium-latest
	assert_body '["Look first.","read",["tool","assistant","user"],null]' \
		'[.messages[2].content[0].thinking[0].text, .messages[3].name, (.messages[4:7] | map(.role)), .stream_options]'
	dry mistral < <(request "$(user a)" "$(assistant "$(call toolu_1)")" "$(user b)")
	assert_body '[["user","assistant","tool","assistant","user"],true]' \
		'.messages | [map(.role), (.[2].tool_call_id | test("^[a-z0-9]{9}$"))]'
}

test_claude_through_openrouter_gets_cache_markers() {
	rich openai-completions openrouter anthropic/claude-opus-5.5
	assert_body '[["tools",0],["messages",0,"content",0],["messages",7,"content",0]]' \
		'[paths(objects | has("cache_control"))]'
}

test_an_unknown_host_gets_the_plainest_request() {
	run pi-llm --dry-run --base-url http://127.0.0.1:1/v1/ -m org/m --system-prompt S hi
	assert_jq 'http://127.0.0.1:1/v1/chat/completions' last.url
	assert_body '{"model":"org/m","stream":true,"messages":[{"role":"system","content":"S"},{"role":"user","content":"hi"}],"stream_options":{"include_usage":true}}' .
}

test_a_model_switch_drops_thinking_signatures_and_item_ids() {
	for from in "${apis[@]}"; do
		for to in anthropic openai google deepseek; do
			dry $to < <(rich_request "$from" other other)
			assertEquals "$from to $to" '' "$(grep -oE 'Look first|SECRET|c2lnbmVk|Y2FsbA|fc_|msg_' out)"
		done
	done
	dry google < <(rich_request anthropic-messages anthropic other)
	assert_body '[null,"skip_thought_signature_validator",null]' '.contents[1].parts | map(.thoughtSignature)'
}

test_each_request_starts_with_the_bytes_of_the_one_before() {
	for api in "${apis[@]}"; do
		rich_request "$api" custom m | jq -c '(.messages |= .[:4]), .' >requests
		run pi-llm --dry-run --api "$api" --base-url http://127.0.0.1:1 -m m <requests
		mapfile -t bodies < <(sed 's/,"cache_control":{"type":"ephemeral"}//g' out)
		prefix=${bodies[0]%%no such file*}
		assertNotEquals "${bodies[0]}" "$prefix"
		assertEquals "$api" "$prefix" "${bodies[1]:0:${#prefix}}"
	done
}

test_calls_are_answered_in_order_and_strays_are_dropped() {
	encode "$(result z "$(text stray)")" "$(user go)" "$(assistant "$(call a),$(call b),$(call c)")" \
		"$(result c "$(text one)")" "$(user steer)" "$(result c "$(text two)")" "$(result a '')"
	assert_body '[["go"],["a","b","c"],["a=(no tool output)","b=No result provided","c=one"],["steer"]]' "$outline"
}

test_failed_replies_are_left_out_with_their_results() {
	encode "$(user go)" "$(assistant "$(text half),$(call a)" '"stopReason":"aborted"')" \
		"$(result a "$(text x)")" "$(assistant "$(text half)" '"stopReason":"error"')" \
		'{"role":"note","content":"private"}' "$(user again)"
	assert_body '[["go"],["again"]]' "$outline"
}

test_blank_text_and_empty_messages_are_left_out() {
	encode "$(user ' ')" "{\"role\":\"user\",\"content\":[$(text '\n'),$image]}" "$(assistant '')" \
		"$(assistant '{"type":"thinking","thinking":"alone","thinkingSignature":"s"}')" \
		"$(assistant "$(text '\u0020\t\u00a0'$'\xe3\x80\x80'),{\"type\":\"toolCall\",\"id\":\"nameless\"}")" "$(user '\\n')"
	assert_body '[["image="],["\\n"]]' "$outline"
}

test_ids_are_made_acceptable_and_unique_in_calls_and_results_alike() {
	long=$(printf 'x%.0s' {1..450})
	encode "$(user go)" "$(assistant "$(call functions.read:0),$(call "$long|$long"),$(call call_0)")" \
		"$(result call_0 "$(text first)")" "$(assistant "$(call call_0 functions.read)")" \
		"$(result 'call\u005f0' "$(text second)")"
	assert_body '[["go"],["call00000","call00001","call_0"],["call00000=No result provided","call00001=No result provided","call_0=first"],["call00003"],["call00003=second"]]' "$outline"
	assert_body functions_read '.messages[3].content[0].name'
	api=openai-completions
	encode "$(user go)" "$(assistant "$(call functions.read:0)")"
	assert_body functions.read:0 '.messages[2].tool_call_id'
}

test_unsigned_thinking_is_text_and_empty_signed_thinking_stays() {
	encode "$(user go)" "$(assistant '{"type":"thinking","thinking":"a"},{"type":"thinking","thinking":"","thinkingSignature":"s"},'"$(text b)")"
	assert_body '[{"type":"text","text":"a"},{"type":"thinking","thinking":"","signature":"s"}]' '.messages[1].content[:2]'
}

test_a_host_that_wants_an_empty_signature_gets_one() {
	mkdir -p ~/.pi/agent
	echo '{"providers":{"custom":{"baseUrl":"http://127.0.0.1:1","api":"anthropic-messages",
		"compat":{"allowEmptySignature":true}}}}' >~/.pi/agent/models.json
	dry custom/m < <(request "$(user go)" "$(assistant '{"type":"thinking","thinking":"a"},'"$(text b)")")
	assert_body '{"type":"thinking","thinking":"a","signature":""}' '.messages[1].content[0]'
}

test_reasoning_that_cannot_be_replayed_takes_its_item_ids_with_it() {
	api=openai-responses
	thought='{"type":"thinking","thinking":"","thinkingSignature":"{\"type\":\"reasoning\",\"id\":\"rs_1\"}"}'
	encode "$(user go)" "$(assistant "$thought,$(call 'a|fc_1'),$thought")"
	assert_body '[[null,null],["function_call",null],["function_call_output",null]]' '.input | map([.type, .id])'
}

test_images_move_or_become_notes_where_they_cannot_go() {
	encode "$(user go)" "$(assistant "$(call a)")" "$(result a "$image" true)" \
		"{\"role\":\"user\",\"content\":[${image/png/tiff}]}"
	assert_body '[["a=(see the image below)","image="],["(image omitted: not PNG, JPEG, GIF or WebP)"]]' "$outline | .[2:]"
	rich openai-completions deepseek deepseek-v4-pro
	assert_lacks out base64
	assert_has out 'takes no images'
}

test_a_history_that_starts_with_the_assistant_gets_a_user_first() {
	encode "$(assistant "$(text a)")" "$(user b)"
	assert_body '["user","assistant","user"]' '.messages | map(.role)'
}

test_schemas_are_fitted_to_the_provider_and_keep_their_definitions() {
	echo '{"name":"t","parameters":{"$defs":{"d":{"const":1}},"anyOf":[{"properties":{"const":{"const":"x"}}}]}}' >tools
	dry anthropic --tools tools hi
	assert_body '{"$defs":{"d":{"const":1}},"type":"object","properties":{"const":{"const":"x"}}}' '.tools[0].input_schema'
	dry google --tools tools hi
	assert_body '[{"enum":[1]},{"const":{"enum":["x"]}}]' \
		'.tools[0].functionDeclarations[0].parametersJsonSchema | [.["$defs"].d, .anyOf[0].properties]'
}

test_a_keyword_of_the_wrong_type_is_left_out() {
	echo '{"name":"t","parameters":{"properties":{"minimum":{"minimum":0,"exclusiveMinimum":true,"maximum":"2024-01-01",
		"description":null,"default":null,"required":true,"examples":"1"}}}}' >tools
	dry anthropic --tools tools hi
	assert_body '{"minimum":{"minimum":0,"default":null}}' '.tools[0].input_schema.properties'
}

test_thinking_levels_are_mapped_for_each_model() {
	while read -r model expected; do
		dry "$model" hi
		assertEquals "$model" "$expected" "$(jq -c '.body | [.thinking.type, .thinking.budget_tokens, .output_config.effort,
			.reasoning_effort, .reasoning.effort, .reasoning.enabled, .chat_template_kwargs.enable_thinking,
			.generationConfig.thinkingConfig[]?] | map(values)' out)"
	done <<-EOF
		claude-opus-5-5:off ["adaptive","low"]
		claude-opus-4-6:minimal ["adaptive","low"]
		claude-opus-4-6:xhigh ["adaptive","max"]
		claude-haiku-4-5-20251001 ["enabled",8192]
		claude-haiku-4-5:off ["disabled"]
		gpt-6-luna:off ["none"]
		gpt-5:max ["high"]
		gpt-4o:high []
		gemini-2.5-flash:off [0]
		gemini-2.5-flash:minimal [true,128]
		gemini-4-argon:off [true,"LOW"]
		deepseek:low ["enabled","high"]
		deepseek:off ["disabled"]
		mistral:off ["none"]
		together:high [true]
		openrouter/x/y:xhigh ["xhigh"]
		llama.cpp/m:low [true]
		ollama/qwen3:8b []
		ollama/qwen3:8b:low ["low"]
	EOF
}

test_max_tokens_and_temperature_reach_every_api() {
	for api in "${apis[@]}"; do
		dry m --api "$api" --base-url http://127.0.0.1:1 --max-tokens 100 --temperature 0.1 hi
		assert_body '[100,0.1]' '(.generationConfig // .) | [.max_tokens // .max_output_tokens // .maxOutputTokens, .temperature]'
	done
	dry claude-haiku-4-5:high --max-tokens 3000 --temperature 0.1 --header 'Anthropic-Beta: mine' hi
	assert_jq '[1976,null,"mine,interleaved-thinking-2025-05-14"]' \
		'last | [.body.thinking.budget_tokens, .body.temperature, .headers["anthropic-beta"]]'
}

test_the_cap_is_lowered_to_what_fits_the_window() {
	measured=$(assistant "$(text a)" '"usage":{"input":162145},"timestamp":5')
	dry moonshotai --max-tokens 100000 < <(request "$(user a)" "$measured" "$(user b)")
	assert_body true '.max_tokens | . > 60000 and . < 262144 - 162145'
	summary='{"role":"user","content":"summary","timestamp":9}'
	dry moonshotai --max-tokens 100000 < <(request "$summary" "$measured" "$(user b)")
	assert_body 100000 .max_tokens
}

test_keep_is_honoured_or_answered_with_resend() {
	more() {
		request "$(user "$1")" | jq -c ". + {$2}"
	}
	dry ollama/m < <(more a && more b 'keep: 1' && more c 'keep: 2, model: "ollama/m:low", systemPrompt: "S"')
	assert_body '["S","a","b","c"]' '.messages | map(.content)'
	run pi-llm --dry-run -m ollama/m < <(more a 'keep: 1' && more b && more c 'keep: 1, model: "ollama/n"' &&
		more d && more e 'keep: 7')
	assert_jq '["resend","b","resend","d","resend"]' 'map(.errorKind // .body.messages[0].content)'
}

test_keep_may_go_back_to_a_reply() {
	local before='{"messages":[{"role":"user","content":"a"},{"role":"assistant","content":"b"},{"role":"user","content":"c"}]}'
	dry ollama/m <<<"$before"$'\n''{"keep":1,"messages":[{"role":"assistant","content":"B"},{"role":"user","content":"C"}]}'
	assert_body '["a","B","C"]' '.messages | map(.content)'
	run pi-llm --dry-run -m ollama/m <<<"$before"$'\n''{"keep":1,"messages":[{"role":"user","content":"B"}]}'
	assert_jq resend 'last.errorKind'
}

test_sampling_params_outweigh_ours_on_openais_apis_alone_and_a_mapped_off_is_sent() {
	mkdir -p ~/.pi/agent
	jq -n '{providers: {lab: {baseUrl: "http://127.0.0.1:1", api: "openai-completions", models: [
		{id: "gemini", api: "google-generative-ai", samplingParams: {top_k: 5}},
		{id: "chat", samplingParams: {reasoning_effort: "low"}},
		({id: "responses", api: "openai-responses"}, {id: "router", compat: {thinkingFormat: "openrouter"}}
			| .thinkingLevelMap.off = "minimal") | .reasoning = true]}}}' >~/.pi/agent/models.json
	dry lab/gemini hi
	assert_lacks out top_k
	dry lab/chat hi
	assert_body low .reasoning_effort
	for id in responses router; do
		dry lab/$id:off hi
		assert_body minimal .reasoning.effort
	done
}

test_the_cut_output_of_a_users_command_is_said_to_be_cut() {
	pi-ctl -s ./s.jsonl append '{"role":"bashExecution","command":"seq 9","output":"9","truncated":true,"fullOutputPath":"/all"}'
	run pi-loop --no-stdin -s ./s.jsonl --llm-cmd 'cat >request; false' go
	assert_has request 'the output was cut, and all of it is in /all'
}

. shunit2
