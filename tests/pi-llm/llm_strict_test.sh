#!/usr/bin/env bash
# No stored history, and no tool, makes a session unusable: not even with a server that is strict.
# shellcheck disable=SC2016 # jq's variables
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/llm.sh"

apis+=(bedrock-converse-stream)

before_each() {
	api=openai-completions
	serve
}

rules() {
	jq -L "$root/tests/support" --arg api "$api" "include \"strict\"; include \"histories\"; $1" "${@:2}"
}

# refuse FILTER [STATUS]: the server refuses a body with the filter's first string, if it has one.
refuse() {
	whole "$api" >http/reply
	cat >http/rule.jq <<-END
		include "strict"; [$1] | if first then "${2:-400}\n\n\({error: {message: first}})" else "200\n\n" end
	END
	respond_with any "jq -j -L '$root/tests/support' -f '$served/rule.jq' | tee '$served/verdict'.\$1
		! grep -qx 200 '$served/verdict'.\$1 || cat '$served/reply'"
}

agent() {
	run pi-loop --no-stdin -p --api "$api" --base-url "$url" -m gemini-3 --max-retries 0 "$@"
}

last_body() {
	echo "http/body.$(request_count)"
}

# picture WIDTH: an image block of a bitmap, one pixel high.
picture() {
	local width
	width=$(printf '\\x%02x\\x%02x\\0\\0' $(($1 % 256)) $(($1 / 256)))
	printf '{"type":"image","mimeType":"image/png","data":"%s"}' "$({
		printf 'BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0%b\1\0\0\0\1\0\x18\0' "$width"
		head -c $((24 + 4 * $1)) /dev/zero
	} | pi-image --side 9000 | base64 -w 0)"
}

# shown BLOCK...: a user's message.
shown() {
	local IFS=,
	printf '{"role":"user","content":[%s]}' "$*"
}

test_seeded_histories_break_no_rule_of_any_format_and_lose_no_message() {
	for api in "${apis[@]}" google-vertex anthropic-vertex; do
		rules 'range(100) as $seed | {messages: (history($seed; $api) + [{role: "user", content: "go"}])}' -nc >requests
		run pi-llm --dry-run --api "$api" --base-url "$url" -m gemini-3 <requests
		assert_status 0
		assertEquals "$api" '100 []' "$(rules '"\(length) \(map(.body | complaints($api)) | unique)"' -rs out)"
		assertEquals "$api" "$(grep -no 'said-[0-9]*' requests)" "$(grep -no 'said-[0-9]*' out)"
	done
}

test_seeded_sessions_go_on_with_a_strict_server_at_the_first_try() {
	local seed=0
	for api in "${apis[@]}"; do
		refuse "complaints(\"$api\")"
		for _ in $(seq "${SESSIONS:-5}"); do
			rules "session($((++seed)); \$api)" -nc >"s$seed.jsonl"
			agent -s "./s$seed.jsonl" go
			assertEquals "$api, seed $seed: $(cat err)" "0 ok $seed" "$status $(cat out) $(request_count)"
		done
	done
}

test_deferred_calls_go_on_with_a_strict_server_however_they_are_decided() {
	local requests=0 decision
	for api in "${apis[@]}"; do
		refuse "complaints(\"$api\")"
		for decision in approve deny 'a new prompt'; do
			rm -rf s.jsonl*
			rules "session($requests; \$api)" -nc >s.jsonl
			run pi-loop --no-stdin -s ./s.jsonl --before-tool 'jq -c "{defer: (.args.path == \"b\")}"' --llm-cmd \
				"jq -c '{type: \"done\", message: {content: [{type: \"toolCall\", name: \"read\", arguments: {path: (\"a\", \"b\")}}]}}'" go
			assert_status 4
			pi-queue push -s ./s.jsonl meanwhile
			case $decision in
			approve | deny) pi-ctl -s ./s.jsonl "$decision" >/dev/null && agent -s ./s.jsonl ;;
			*) agent -s ./s.jsonl "$decision" ;;
			esac
			assertEquals "$api, $decision: $(cat err)" "0 ok $((++requests))" "$status $(cat out) $(request_count)"
			assert_has "$(last_body)" meanwhile
		done
	done
}

test_the_next_run_sends_the_same_prompt_tools_and_history_byte_for_byte() {
	for api in "${apis[@]}"; do
		refuse "complaints(\"$api\")"
		rm -rf s.jsonl*
		rules 'session(7; $api)' -nc >s.jsonl
		agent -s ./s.jsonl last-word
		before=$(sed -E 's/,"cache_control":\{[^}]*\}//g' "$(last_body)")
		agent -s ./s.jsonl again
		after=$(sed -E 's/,"cache_control":\{[^}]*\}//g' "$(last_body)")
		assertEquals "$api" "${before%%last-word*}" "${after%%last-word*}"
	done
}

test_the_strict_server_refuses_what_is_not_repaired() {
	for api in "${apis[@]}"; do
		refuse "complaints(\"$api\")"
		run pi-llm --api "$api" --base-url "$url" -m gemini-3 --on-payload \
			"jq -c 'del(.messages[2]?, .input[2]?, .contents[2]?) | del(.[] | nulls)'" \
			< <(request "$(user go)" "$(assistant "$(call a)")" "$(user more)")
		assert_failed final 'a call has no result'
	done
}

test_a_known_host_that_wants_alternation_gets_it_after_one_refusal() {
	refuse 'complaints("openai-completions")' 500
	LLAMA_BASE_URL=$url run pi-llm -m llama.cpp/m < <(request "$(user a)" "$(user b)" && request "$(user c)" "$(user d)")
	assert_status 0
	assert_jq '["a\nb","c\nd"]' 'map(.messages[].content)' <(cat http/body.[23])
	assertEquals 3 "$(request_count)"
}

test_what_else_a_server_names_is_given_up() {
	history=$(request "$(user a)" "$(assistant '{"type":"thinking","thinking":"hm","thinkingSignature":"reasoning"},'"$(call c)")")
	while IFS='|' read -r disliked wording; do
		refuse "select($disliked) | \"$wording\""
		run pi-llm --base-url "$url" -m m --max-tokens 9 < <(jq -c '.systemPrompt = "rule"' <<<"$history")
		assertEquals "$wording" 0 "$status"
		assert_has "$(last_body)" rule
	done <<-'EOF'
		.messages[0].role == "system"|System role not supported
		.messages[0].role == "system"|This model doesn't support system messages.
		.messages[2].reasoning|User messages cannot contain reasoning content.
		.stream_options|Extra inputs are not permitted: stream_options
		.max_tokens|Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.
		.messages[2].reasoning|Invalid `signature` in `thinking` block
		.messages[2].reasoning_content == null|reasoning_content is missing in assistant tool call message
		.messages[3].tool_call_id == "c"|Tool call id was c but must be a-z, A-Z, 0-9, with a length of 9.
	EOF
}

test_a_bedrock_model_that_takes_no_text_beside_results_gets_a_reply_between() {
	api=bedrock-converse-stream
	refuse 'select(any(.messages[].content; any(.toolResult) and any(.text))) |
		"Conversation blocks and tool result blocks cannot be provided in the same turn."'
	run pi-llm --api $api --base-url "$url" -m m < <(request "$(user a)" "$(assistant "$(call c)")" "$(user steer)")
	assertEquals '0 2' "$status $(request_count)"
	assert_has http/body.2 steer
}

test_reasoning_that_is_given_up_takes_the_ids_of_its_items_with_it() {
	api=openai-responses
	refuse '.input | if any(.type == "reasoning") then "invalid_encrypted_content"
		else select(any(.id)) | "Item fc_1 was provided without its required \u0027reasoning\u0027 item" end'
	rich_request $api custom m >request
	for history in . 'del(.messages[1].content[0])'; do
		run pi-llm --api $api --base-url "$url" -m m < <(jq -c "$history" request)
		assert_status 0
	done
}

test_a_failure_that_only_names_an_image_model_costs_no_images() {
	for code in 401 403 404; do
		refuse '"No access to flash-image"' $code
		run pi-llm --base-url "$url" -m m < <(request "$(shown "$image")")
		assert_has "$(last_body)" base64
	done
}

test_a_refusal_that_nothing_cures_is_reported_after_a_few_tries() {
	refuse '"Conversation roles must alternate"'
	ask "$api"
	assert_failed final alternate
	assertEquals 3 "$(request_count)"
}

test_a_model_that_turns_out_to_take_no_images_gets_notes_in_the_same_run() {
	jq -r .data <<<"$(picture 3)" | base64 -d >a.png
	refuse 'select(any(..; . == "image_url")) | "unknown variant `image_url`, expected `text`"'
	respond 1 200 < <(chunk '{"tool_calls":[{"id":"a","function":{"name":"read","arguments":{"path":"a.png"}}}]}' stop)
	agent -s ./s.jsonl look
	assertEquals '0 ok 3' "$status $(cat out) $(request_count)"
	assert_has http/body.3 'takes no images'
	assert_has err 'takes no images'
	assert_has s.jsonl '"type":"image"'
}

test_a_refusal_inside_a_stream_is_met_too_and_the_reply_starts_once() {
	respond 1 200 < <(sse '{"error":{"message":"This model does not support images"}}')
	respond 2 200 < <(whole "$api")
	run pi-llm --base-url "$url" -m m < <(request "$(shown "$image")")
	assert_jq '["start","text_start","text_delta","text_end","done"]' 'map(.type)'
}

test_stored_images_are_scaled_down_and_damaged_ones_become_notes() {
	api=anthropic-messages
	encode "$(shown "$(picture 2001)" "$(picture 9 | jq -c '.data |= .[:48]')" "$(picture 7 | sed s,/png,/gif,)")"
	assertEquals 2000 "$(jq -r '.body.messages[0].content[0].source.data' out | base64 -d | od -An -j 18 -N 2 -t u2 --endian big | xargs)"
	assert_body '[true,"image/png"]' '.messages[0].content | [(.[1].text | test("damaged")), .[2].source.media_type]'
}

test_the_oldest_images_go_many_at_a_time_to_keep_within_count_and_bytes() {
	api=anthropic-messages
	sent() {
		jq -nc "{messages: [range($1) | {role: \"user\", content: [$image | .data *= $2]}]}" >request
		run pi-llm --dry-run --api $api --base-url "$url" -m m <request
		jq -r '.body.messages | map(.content[0].type[:1]) | add | "\(index("i")) \(length - 1 == rindex("i"))"' out
	}
	assertEquals '0 true,26 true,26 true' "$(sent 100 1),$(sent 101 1),$(sent 120 1)"
	assertEquals '2 true' "$(sent 5 1000000)"
	jq -nc "{messages: [range(100) | $(shown "$image")]}, {keep: 100, messages: [$(shown "$image")]}" >requests
	run pi-llm --dry-run --api $api --base-url "$url" -m m <requests
	assert_jq resend last.errorKind
}

test_an_image_that_is_refused_goes_and_a_newer_one_still_gets_through() {
	for code in 400 413; do
		refuse 'select(tojson | test("BAD1")) | "Could not process image"' $code
		run pi-llm --base-url "$url" -m m < <(request "$(shown "$image" "${image/AAAA/BAD1}" "$image" "${image/AAAA/GOOD}")")
		assert_status 0
		assert_has "$(last_body)" GOOD
	done
}

test_any_schema_is_sent_in_a_form_that_the_provider_takes() {
	cat >tools <<-'END'
		{"name":"choice","parameters":{"oneOf":[{"$ref":"#/$defs/a"},{"properties":{"kind":{"const":"b"}},"required":["kind"]}],"$defs":{"a":{"properties":{"kind":{"const":"a"},"x":true}}}}}
		{"name":"referred","parameters":{"$ref":"#/$defs/a","$defs":{"a":{"allOf":[{"$ref":"#/$defs/a"}],"properties":{"n":{"type":"number"}},"required":["n"]}}}}
		{"name":"3d.render","parameters":{"properties":{"ids[]":{"type":"array"},"no":false,"deep":{"type":"array","items":[{"type":"object"},{"properties":{"$filter":{}}}]}}}}
	END
	for api in "${apis[@]}"; do
		run pi-llm --dry-run --api "$api" --base-url "$url" -m m --tools tools hi
		assertEquals "$api" '' "$(rules '.body | complaints($api)' out)"
	done
	run pi-llm --dry-run -m openai --tools tools hi
	assert_body '[{"kind":{"anyOf":[{"const":"a"},{"const":"b"}]},"x":{}},null,{"n":{"type":"number"}},["n"]]' \
		'[.tools[:2][].parameters | .properties, .required]'
}

test_names_that_a_provider_refuses_are_changed_and_changed_back() {
	api=anthropic-messages
	echo '{"name":"3d.render","parameters":{"properties":{"o":{"properties":{"$filter":{}},"required":["$filter"]}}}}
		{"name":"3d/render"}' >tools
	run pi-llm --dry-run --api $api --base-url "$url" -m m --tools tools hi
	assert_has err 'left out'
	block=$(jq -c '.body.tools[0] | .input_schema.properties.o.required[0] as $key
		| {type: "tool_use", id: "a", name, input: {o: {($key): $key}}}' out)
	respond any 200 < <(sse "{\"type\":\"content_block_start\",\"index\":0,\"content_block\":$block}" \
		'{"type":"content_block_stop","index":0}' && closing $api)
	run pi-llm --api $api --base-url "$url" -m m --tools tools hi
	assert_last '["3d.render",true]' '.content[0] | [.name, (.arguments.o["$filter"] | startswith("filter_"))]'
}

. shunit2
