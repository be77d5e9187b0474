#!/usr/bin/env bash
# pi-llm: from a provider's stream to events.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

seeds=$root/tests/fuzz/pi-llm/stream.seeds
declare -A seed_of=([openai-completions]=chat [openai-responses]=responses
	[anthropic-messages]=anthropic [google-generative-ai]=gemini)
chat=openai-completions

before_each() {
	serve
}

full_stream() {
	tail -c +2 "$seeds/${seed_of[$1]}"
}

# fragments CALL...: a whole reply with one chunk for each element of tool_calls.
fragments() {
	local fragment
	for fragment; do
		chunk "{\"tool_calls\":[$fragment]}"
	done
	chunk '{}' "${finish:-stop}"
}

# fragment INDEX ID NAME ARGUMENTS
fragment() {
	jq -nc --argjson index "$1" --arg id "$2" --arg name "$3" --arg arguments "$4" \
		'{$index, $id, function: {$name, $arguments}}'
}

test_every_api_gives_thinking_text_a_call_and_usage() {
	for api in "${apis[@]}"; do
		replay "$api" < <(full_stream "$api")
		assert_status 0
		assert_last '["toolUse","r1","Let me think","Reading the café file.","read",{"path":"a"},[10,20,7,37]]' \
			'[.stopReason, .responseId, .content[0].thinking, .content[1].text, .content[2].name,
			.content[2].arguments, [.usage | .input, .cacheRead, .output, .totalTokens]]'
		assert_jq '["start",[],["Reading the café"," file."],1,true]' \
			'[first.type, first.message.content, map(select(.type == "text_delta").delta),
			(map(select(.type == "toolcall_end")) | length), last.canKeep]'
	done
}

test_events_are_the_same_byte_by_byte_and_with_any_line_ending() {
	local timeless='del(.. | .timestamp?)'
	for api in "${apis[@]}"; do
		replay "$api" < <(full_stream "$api")
		expected=$(jq -c "$timeless" out)
		replay "$api" '@dribble 1' < <(full_stream "$api" | sed 's/$/\r/')
		assertEquals "$api, CRLF" "$expected" "$(jq -c "$timeless" out)"
		replay "$api" < <(full_stream "$api" | tr '\n' '\r')
		assertEquals "$api, CR" "$expected" "$(jq -c "$timeless" out)"
	done
}

test_what_a_reply_signed_goes_back_in_the_next_request() {
	local -A expected=(
		[openai-completions]='"reasoning_details":[{"type":"reasoning.text","text":"Let me think","index":0,"signature":"c2ln"},{"type":"reasoning.encrypted","data":"ZW5j"}]'
		[openai-responses]='{"type":"reasoning","id":"rs_1","encrypted_content":"ZW5j"},{"type":"message","role":"assistant","status":"completed","id":"msg_1","phase":"commentary"'
		[anthropic-messages]='{"type":"thinking","thinking":"Let me think","signature":"c2ln"}'
		[google-generative-ai]='file.","thoughtSignature":"dGV4dA=="},{"functionCall":{"name":"read","id":"c1","args":{"path":"a"}},"thoughtSignature":"c2ln"}')
	for api in "${apis[@]}"; do
		replay "$api" < <(full_stream "$api")
		encode "$(user hi)" "$(jq -c '.message | select(.stopReason == "toolUse")' out)"
		assert_has out "${expected[$api]}"
	done
}

test_damaged_streams_decode_alike_whole_and_in_pieces() {
	run "$build/tests/unit/pi-llm/streams" "$seeds"/*
	assert_status 0
	assertEquals '1200 streams' "$(cat out)"
}

test_framing_takes_comments_split_data_and_a_last_event_with_no_blank_line() {
	replay anthropic-messages < <(printf '\xef\xbb\xbf: hi\n\ndata:\n\nevent: ping\ndata: {"type":"ping"}\n\n%s\n\n%s\n%s\n\n%s' \
		'data: [DONE]' 'data:{"type":"content_block_start","index":0,"content_block":' \
		$'data: {"type":"tool_use","id":"a","name":"t","input":{"k":\ndata: 1}}}' \
		$'data: {"type":"content_block_stop","index":0}\n\ndata: {"type":"message_stop"}')
	assert_status 0
	assert_last '[{"k":1}]' '[.content[].arguments]'
}

test_a_cut_stream_is_a_transient_error_that_keeps_its_text() {
	for api in "${apis[@]}"; do
		replay "$api" @cut < <(opening "$api" half && printf 'data: {"cut')
		assert_failed transient 'ended before the reply was complete'
		assert_last half '.content[0].text'
	done
	replay anthropic-messages < <(sse '{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}')
	assert_failed transient 'ended before'
}

test_a_call_of_a_failed_reply_is_not_announced_as_ready() {
	replay $chat < <(chunk "{\"tool_calls\":[$(fragment 0 a t '{}')]}")
	assert_failed transient 'ended before'
	assert_lacks out toolcall_end
}

test_done_alone_or_a_finish_reason_alone_is_a_whole_reply() {
	replay $chat < <(opening $chat ok && sse '[DONE]')
	assert_last stop .stopReason
	replay $chat @cut < <(chunk '{"content":"ok"}' length)
	assert_status 0
	assert_last length .stopReason
	replay $chat < <(chunk '{"content":"ok"}' eos_token)
	assert_last stop .stopReason
}

test_the_last_event_ends_the_reply_though_the_socket_stays_open() {
	for api in "${apis[@]:0:3}"; do
		respond any 200 @stall < <(whole "$api")
		run pi-llm --api "$api" --base-url "$url" -m m < <(printf '%s\n' "$hello" "$hello")
		assert_jq 2 'map(select(.type == "done")) | length'
	done
}

test_a_finish_reason_ends_the_reply_when_nothing_follows_it() {
	replay google-generative-ai @stall < <(whole google-generative-ai)
	assert_last stop .stopReason
}

test_errors_inside_a_stream_carry_the_providers_message() {
	replay $chat < <(chunk '{}' stop && sse '{"error":{"message":"Provider returned error","metadata":{"raw":"busy"}}}')
	assert_failed transient 'Provider returned error: busy'
	replay $chat < <(printf 'event: error\ndata: no such tool\n\n')
	assert_failed final 'no such tool'
	replay anthropic-messages < <(sse '{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}')
	assert_failed transient 'Busy (overloaded_error)'
	replay openai-responses < <(sse '{"type":"response.failed","response":{"error":{"code":"server_error","message":"Oops"}}}')
	assert_failed transient Oops
	replay openai-responses < <(sse '{"type":"error","code":"context_length_exceeded","message":"Long"}')
	assert_failed overflow Long
	replay google-generative-ai < <(whole google-generative-ai && printf '{\n"error": {"code": 503,\n"message": "Later"}\n}\n')
	assert_failed transient Later
}

test_an_error_that_is_only_a_string_fails_a_reply_of_any_format() {
	for api in "${apis[@]}"; do
		replay "$api" < <(opening "$api" half && sse '{"error":"Broke"}' && closing "$api")
		assert_failed final Broke
	done
}

test_an_error_inside_a_stream_is_transient_by_its_wording() {
	for wording in api_error 'Temporarily unavailable' 'Rate limit reached'; do
		replay $chat < <(sse "{\"error\":{\"message\":\"$wording\"}}")
		assert_failed transient "$wording"
	done
}

test_an_error_of_any_shape_is_not_undone_by_a_done_that_follows() {
	for error in 'data: {"object":"error","message":"Broke","code":500}' \
		'error: {"message":"Broke","code":500}' '{"error":{"message":"Broke","code":500}}'; do
		replay $chat < <(opening $chat half && printf '%s\n\n' "$error" && sse '[DONE]')
		assert_failed transient Broke
	done
}

test_a_long_wait_asked_for_inside_a_stream_is_final() {
	replay google-generative-ai < <(sse '{"error":{"code":429,"details":[{"retryDelay":"3000s"}]}}')
	assert_failed final 'wait 3000 s'
}

test_a_reply_that_comes_whole_in_one_event_is_read() {
	replay $chat < <(sse '{"choices":[{"message":{"content":"all"},"finish_reason":"stop"}]}')
	assert_last '["all"]' '.content | map(.text)'
	replay $chat < <(opening $chat all && sse '{"choices":[{"message":{"content":"all"},"finish_reason":"stop"}]}')
	assert_last '["all"]' '.content | map(.text)'
	replay openai-responses < <(sse '{"type":"response.completed","response":{"output":[{"type":"message","content":[{"text":"all"}]},{"type":"function_call","call_id":"a","name":"t","arguments":"{\"n\":1}"}]}}')
	assert_last '["toolUse","all",1]' '[.stopReason, .content[0].text, .content[1].arguments.n]'
}

test_stop_reasons_that_are_errors() {
	replay $chat < <(chunk '{}' content_filter)
	assert_failed final content_filter
	replay $chat < <(chunk '{}' error)
	assert_failed transient 'stopped: error'
	replay anthropic-messages < <(sse '{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"No."}}}')
	assert_failed final 'refusal: No.'
	replay anthropic-messages < <(sse '{"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"}}')
	assert_failed overflow window
	replay openai-responses < <(sse '{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}')
	assert_failed final content_filter
	replay google-generative-ai < <(sse '{"candidates":[{"finishReason":"SAFETY"}]}')
	assert_failed final SAFETY
	replay google-generative-ai < <(sse '{"promptFeedback":{"blockReason":"OTHER"}}')
	assert_failed final 'blocked: OTHER'
}

test_a_200_that_is_no_stream_is_an_error_that_shows_the_body() {
	replay $chat </dev/null
	assert_failed transient 'before any event'
	replay $chat <<<': only a comment'
	assert_failed transient 'before any event'
	replay $chat <<<'<html>Sign in</html>'
	assert_failed final '<html>Sign in'
	replay $chat <<<'{"error":{"message":"No such model"}}'
	assert_failed final 'No such model'
	replay $chat < <(sse '{"choices":[' && whole $chat)
	assert_failed transient 'broken event'
}

test_bytes_that_json_parsers_refuse_are_repaired() {
	replay $chat < <(whole $chat $'a\xffb\\ud83dc\\u0000d')
	assert_last '[97,65533,98,65533,99,0,100]' '.content[0].text | explode'
}

test_null_members_count_as_absent() {
	replay $chat < <(sse '{"choices":null,"error":null,"usage":{"prompt_tokens":5,"cost":0.25}}' \
		'{"choices":[{"delta":null}],"usage":{"prompt_tokens":null,"completion_tokens":2}}' &&
		chunk '{"content":null,"tool_calls":null}' stop)
	assert_last '[[],5,2,0.25]' '[.content, .usage.input, .usage.output, .usage.cost.total]'
}

test_a_large_event_arrives_whole() {
	replay $chat '@dribble 1000' < <(printf 'data: {"choices":[{"finish_reason":"stop","delta":{"content":"%010000000d"}}]}' 0)
	assertEquals 10000000 "$(tail -n 1 out | jq '.message.content[0].text | length')"
}

test_interleaved_fragments_make_calls_in_order() {
	replay $chat < <(fragments "$(fragment 3 a t '{"n"'),$(fragment 5 b u '{"n"')" \
		"$(fragment 5 '' '' ':2}')" "$(fragment 3 '' '' ':1}')")
	assert_last '["toolUse","a","t",1,"b","u",2]' '[.stopReason, (.content[] | .id, .name, .arguments.n)]'
}

test_whole_calls_with_one_index_or_none_stay_apart() {
	for index in 0 null; do
		replay $chat < <(fragments "$(fragment $index a t '{"n":1}')" "$(fragment $index b t '{"n":2}')" \
			"$(fragment $index b t '{"n":3}')")
		assert_last '[[1,2,3],3]' '.content | [map(.arguments.n), (map(.id) | unique | length)]'
	done
}

test_a_call_that_the_server_repeats_is_one_call() {
	local calls='[(last.message.content | map(.arguments.n)), map(select(.type | test("toolcall_(start|end)")).contentIndex)]'
	for index in 0 1 null; do
		for again in '{"n":1}' '{ "n": 1 }' '"{\"n\":1}"'; do
			replay $chat < <(fragments "$(fragment 0 a t '{"n"')" "$(fragment 0 '' '' ':1}')" \
				"$(fragment $index a t "$again")" "$(fragment 2 b t '{"n":1}')" "$(fragment 3 b t '{"n":1}')")
			assert_jq '[[1,1],[0,1,0,1]]' "$calls"
		done
	done
	replay $chat < <(fragments "$(fragment 0 a t '{"n":1}')" "$(fragment 0 '' t '{"n":1}')")
	assert_jq '[[1],[0,0]]' "$calls"
	item='{"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","id":"fc_1","name":"t","arguments":"{\"n\":1}"}}'
	replay openai-responses < <(sse "$item" "$item" "${item/fc_1/fc_2}" && closing openai-responses)
	assert_jq '[[1],[0,0]]' "$calls"
	part='{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"id":"a","name":"t"}}]}}]}'
	replay google-generative-ai < <(sse "$part" "$part")
	assert_jq '[[null],[0,0]]' "$calls"
}

test_calls_that_share_an_id_keep_their_order_and_their_fragments() {
	replay $chat < <(fragments "$(fragment 0 a t '')" "$(fragment 1 a t '')" "$(fragment 2 b t '{"n":3}')" \
		"$(fragment 1 '' '' '{"n":2}')" "$(fragment 0 '' '' '{"n":1}')" "$(fragment 3 a u '{"n":1}')")
	assert_last '[[1,2,3,1],4]' '.content | [map(.arguments.n), (map(.id) | unique | length)]'
}

test_arguments_that_can_mean_only_one_object_are_that_object() {
	while read -r expected arguments; do
		replay $chat < <(fragments "$(fragment 0 a t "$arguments")")
		assert_last "$expected" '.content[0] | if .argumentsError then "refused" else .arguments end'
	done <<-'EOF'
		{"n":1} {}{"n":1}
		{"n":1} {"n":1}{}
		{"n":1} {"n":1} {"n":1}
		{"n":1} "{\"n\":1}"
		{} {}{}
		refused {"n":1}{"n":2}
		refused {}{"n":
		refused "text"
		refused "{\"n\":1}"x
	EOF
}

test_a_call_is_not_lost_for_want_of_the_events_that_should_have_told_of_it() {
	replay openai-responses < <(opening openai-responses text && sse '{"type":"response.completed","response":{"output":[
		{"type":"message","content":[{"text":"text"}]},{"type":"function_call","call_id":"a","name":"t","arguments":{"n":1}}]}}' | tr -d '\n')
	assert_last '["text",1]' '.content | map(.text // .arguments.n)'
	replay anthropic-messages < <(sse '{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"a","name":"t","input":{"n":1}}}' &&
		closing anthropic-messages)
	assert_last '[1]' '.content | map(.arguments.n)'
}

test_an_id_that_changes_in_the_middle_of_a_call_is_ignored() {
	replay $chat < <(fragments "$(fragment 0 a t '{"n":{}')" "$(fragment 0 b t '}')")
	assert_last '[["a",{"n":{}}]]' '.content | map([.id, .arguments])'
}

test_a_call_gets_an_id_if_it_lacks_one_and_is_dropped_if_it_lacks_a_name() {
	replay $chat < <(fragments "$(fragment 0 x '' '{}')" "$(fragment 1 '' '' '{"n"')" "$(fragment 1 '' t ':1}')")
	assert_last '[["t",1,true]]' '.content | map([.name, .arguments.n, (.id | length > 9)])'
	assert_jq '[0]' 'map(.contentIndex // empty) | unique'
}

test_thinking_goes_first_and_is_taken_once() {
	replay $chat < <(chunk '{"content":"b","reasoning":"a","reasoning_content":"a"}' stop)
	assert_last '["a","b"]' '.content | map(.thinking // .text)'
	replay $chat < <(chunk '{"content":[{"type":"thinking","thinking":[{"text":"a"}]},{"text":"b"}]}' stop)
	assert_last '["a","b"]' '.content | map(.thinking // .text)'
}

test_arguments_are_repaired_but_never_closed() {
	replay $chat < <(fragments "$(fragment 0 a t '')" "$(fragment 1 b t $'{"s": "x\ny\\d",\n"n": 9007199254740993}')" \
		"$(fragment 2 c t '{"path":"a","content":"hal')" "$(fragment 3 d t '[1]')" "$(fragment 4 e t '{"n":1 2}')")
	assert_last '[[null,false],["x\ny\\d",false],[null,true],[null,true],[null,true]]' \
		'.content | map([.arguments.s, has("argumentsError")])'
	assert_last '{}' '.content[2].arguments'
	assert_has out '"n":9007199254740993'
}

test_a_responses_call_that_is_never_done_is_an_error() {
	replay openai-responses < <(sse '{"type":"response.output_item.added","item":{"type":"function_call","call_id":"a","name":"t"}}' &&
		closing openai-responses)
	assert_failed transient 'inside a tool call'
}

test_gemini_calls_get_ids_and_a_signature_on_empty_text_goes_back_on_it() {
	api=google-generative-ai
	replay $api < <(sse '{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"t"}},{"functionCall":{"name":"t"}},{"text":"","thoughtSignature":"c2ln"}]}}]}')
	assert_last '["toolUse",2,"text"]' '[.stopReason, (.content | (map(.id | values) | unique | length), last.type)]'
	encode "$(user hi)" "$(jq -c 'select(.type == "done").message' out)"
	assert_body '{"text":"","thoughtSignature":"c2ln"}' '.contents[1].parts | last'
}

test_redacted_thinking_is_kept_and_sent_back() {
	api=anthropic-messages
	replay $api < <(sse '{"type":"content_block_start","index":5,"content_block":{"type":"redacted_thinking","data":"ZW5j"}}' && whole $api)
	encode "$(user hi)" "$(jq -c 'select(.type == "done").message' out)"
	assert_body '{"type":"redacted_thinking","data":"ZW5j"}' '.messages[1].content[0]'
}

test_cost_follows_the_catalog_and_its_tiers() {
	priced() {
		respond any 200 < <(sse "{\"type\":\"message_delta\",\"usage\":$1}" && closing anthropic-messages)
		ask anthropic-messages -m claude-haiku-5-5
	}
	priced '{"input_tokens":1000,"output_tokens":2000,"cache_read_input_tokens":10000,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_1h_input_tokens":1000}}'
	assert_last '[0.0001,0.001,0.0001,0.00045,0.00165,1000000]' '[.usage.cost[], $event.contextWindow]'
	priced '{"input_tokens":200000,"output_tokens":2000}'
	assert_last 0.105 .usage.cost.total
}

# said TEXT...: a whole reply with one delta for each.
said() {
	local text
	for text; do
		opening $chat "$text"
	done
	closing $chat
}

blocks='.content | map(if .thinking then [.thinking] else .text // .name end)'

test_thinking_in_tags_at_the_start_is_thinking_however_it_is_cut() {
	mapfile -t letters < <(fold -w 1 <<<' <think>a</b</think> c <think>d</think>')
	replay $chat < <(said "${letters[@]}")
	assert_last '[["a</b"],"c <think>d</think>"]' "$blocks"
	assert_jq 'c <think>d</think>' 'map(select(.type == "text_delta").delta) | add'
	for api in "${apis[@]}"; do
		replay "$api" < <(whole "$api" '\u003cthink\u003ea\u003c/think>\n\nb')
		assert_last '[["a"],"b"]' "$blocks"
	done
	replay $chat < <(said '<think>never closed</th')
	assert_last '[["never closed</th"]]' "$blocks"
	replay $chat < <(opening $chat '<think></think>' && fragments "$(fragment 0 a t '{}')")
	assert_last '["t"]' "$blocks"
}

test_text_that_only_begins_like_a_tag_is_text() {
	replay $chat < <(said ' <thi' 'nker>')
	assert_last '[" <thinker>"]' "$blocks"
	replay $chat < <(opening $chat '<th' && fragments "$(fragment 0 a t '{}')")
	assert_last '["<th","t"]' "$blocks"
}

test_a_character_cut_between_two_deltas_is_whole() {
	replay $chat < <(said 'a\ud83d' '\ude00\ud83d' '\ude01b\ud83d' 'c' '\ude00\\ud83d' '\ud83d')
	assert_last 'a😀😁b�c�\ud83d�' '.content[0].text'
	replay $chat < <(fragments '{"id":"a","function":{"name":"t","arguments":"{\"s\":\"\ud83d"}}' \
		'{"function":{"arguments":"\ude00\"}"}}')
	assert_last 😀 '.content[0].arguments.s'
}

test_passing_faults_inside_a_stream_are_known_by_their_words_or_code() {
	local number=0 error
	while read -r error; do
		respond $((++number)) 200 < <(opening $chat half && sse "{\"error\":{\"message\":\"$error\"}}")
	done <<-'EOF'
		Network connection lost.
		Connection closed.
		upstream connect error
		read ECONNRESET
		server_busy
		The model is at capacity
		currently experiencing high demand
		Provider returned an empty response
		stream disconnected before completion
		You can retry your request
		ResourceExhausted
		rate increased too quickly
		The server had an error while processing your request.
		peer closed connection without sending complete message body
		Premature close
		broken pipe
		http2: server sent GOAWAY
		Deadline exceeded
		Stream interrupted
		no healthy upstream
		Loading model
		Service is temporarily down
		Too many concurrent requests
		JSON error injected into SSE stream
		stream_read_error
		Response payload is not completed
		Service tier capacity exceeded for this model.
		error parsing tool call: raw='{'
		Failed to call a function.","code":"tool_use_failed
		boom","code":"503
	EOF
	run pi-llm --base-url "$url" -m m < <(yes "$hello" | head -n $number)
	assert_jq "[$number,[]]" 'map(select(.error)) | [length, map(select(.errorKind != "transient").error.errorMessage)]'
}

test_a_malformed_response_is_a_passing_fault() {
	replay google-generative-ai < <(sse '{"candidates":[{"finishReason":"MALFORMED_RESPONSE"}]}')
	assert_failed transient MALFORMED_RESPONSE
	replay $chat < <(sse '{"choices":[{"delta":{"reasoning":"hm"},"finish_reason":"stop","native_finish_reason":"MALFORMED_RESPONSE"}]}')
	assert_failed transient MALFORMED_RESPONSE
	replay $chat < <(sse '{"choices":[{"delta":{"content":"a"},"finish_reason":"stop","native_finish_reason":"completed"}]}')
	assert_status 0
}

test_the_cost_of_a_key_of_your_own_is_added_to_the_gateways_fee() {
	for own in true false; do
		replay $chat < <(sse "{\"usage\":{\"cost\":0.05,\"is_byok\":$own,\"cost_details\":{\"upstream_inference_cost\":1.0}}}" && whole $chat)
		assert_last "$($own && echo 1.05 || echo 0.05)" .usage.cost.total
	done
}

test_fragments_that_repeat_all_before_them_are_one_object() {
	local expected pieces piece calls
	while read -r expected pieces; do
		calls=()
		IFS=' ' read -ra pieces <<<"$pieces"
		for piece in "${pieces[@]}"; do calls+=("$(fragment 0 a t "$piece")"); done
		replay $chat < <(fragments "${calls[@]}")
		assert_last "[$expected]" '.content | map(if .argumentsError then "refused" else .arguments end)'
	done <<-'EOF'
		{"n":12} {"n {"n":1 {"n":12} {"n":12}
		{"n":1} {"n ":1 } {"n":1}
		{"n":{"n":1}} {"n": {"n":1} }
		"refused" {"n {"n":1
	EOF
}

test_a_promised_call_that_never_comes_fails_once_and_then_is_an_answer() {
	respond any 200 < <(chunk '{"content":"Let me look."}' tool_calls)
	ask $chat
	assert_failed transient 'sent no call'
	run pi-llm --base-url "$url" -m m <<<"$hello"$'\n'"$hello"
	assert_jq 'done stop' 'last | "\(.type) \(.reason)"'
	assert_has err 'its text is the answer'
}

. shunit2
