#!/usr/bin/env bash
# The loop's rules: events, batches, validation, and where the prompt comes from.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

test_a_tool_run_prints_the_ten_events_in_order() {
	script "$(bash_calls 'echo forty-two')" "$(say 'It is 42.')"
	loop go
	assert_status 0
	assert_jq "session agent_start turn_start message_start message_end message_start message_end \
tool_execution_start tool_execution_end message_start message_end turn_end turn_start message_start \
message_end turn_end agent_end agent_settled" "map(select(.type != \"tool_execution_update\")) | $OUTLINE"
	assert_jq '["user","assistant","toolResult","assistant"]' '.[-2].messages | map(.role)'
	assert_jq 'forty-two' ".[0].messages[-1] | $TEXT | rtrimstr(\"\\n\")" request.2
	assert_nothing_left
}

test_one_jq_line_is_a_model_and_its_message_is_filled_in() {
	run pi-loop --llm-cmd "jq -c '{type: \"done\", message: {content: .messages[-1].content}}'" echo this
	assert_status 0
	assert_jq '["assistant","stop",0,"number","echo this"]' \
		"$ENDED | .[1] | [.role, .stopReason, .usage.cost.total, (.timestamp | type), $TEXT]"
}

test_deltas_pass_through_alone() {
	script '{"type":"start"}
{"type":"text_delta","contentIndex":0,"delta":"a","partial":{"content":"a"}}
{"type":"text_delta","contentIndex":0,"delta":"b","extra":1}
{"type":"done"}'
	loop go
	assert_jq '[{"type":"text_delta","contentIndex":0,"delta":"a"},{"type":"text_delta","contentIndex":0,"delta":"b","extra":1}]' \
		'map(.assistantMessageEvent // empty)'
	assert_transcript 'user:go assistant:ab'
}

test_parallel_calls_end_as_they_finish_and_are_stored_in_call_order() {
	mkfifo second_ended
	script "$(bash_calls 'cat second_ended; printf one' 'printf two')"
	loop --after-tool "grep -q 'printf two' && echo -n >second_ended; :" go
	assert_jq '["c2","c1"]' 'map(select(.type == "tool_execution_end").toolCallId)'
	assert_transcript 'user:go assistant: toolResult:one toolResult:two assistant:done'
}

test_at_most_64_calls_run_at_once_and_the_rest_follow() {
	local many=()
	for _ in {1..70}; do many+=(t '{}'); done
	script "$(calls "${many[@]}")"
	# It answers nothing until 64 calls are open, and notes any call that comes before it has.
	cat >tool <<-'END'
		read -r _; echo '{"tools":[{"name":"t"}]}'
		answer() { echo "{\"type\":\"result\",\"toolCallId\":\"c$1\"}"; }
		for _ in {1..64}; do read -r _; done
		pi-ctl state >/dev/null
		read -r -t 0 && echo early >early
		for n in {1..64}; do answer "$n"; done
		while read -r _; do answer $((++n)); done
	END
	loop --tool-cmd 'resident:bash tool' go
	assertFalse 'a 65th call was sent' '[ -e early ]'
	assert_jq 70 "$RESULTS | map(select(.isError | not)) | length"
}

test_a_sequential_tool_or_the_flag_makes_each_call_finish_first() {
	local order='map(select(.type | test("execution_(start|end)")) | .type[15:16] + .toolCallId) | join(" ")'
	script "$(calls bash '{"command":"true"}' write '{"path":"f","content":""}')"
	loop go
	assert_jq 'sc1 ec1 sc2 ec2' "$order"
	script "$(bash_calls true true)"
	loop --tool-execution sequential go
	assert_jq 'sc1 ec1 sc2 ec2' "$order"
}

test_hooks_see_coerced_arguments_and_the_transcript_what_was_sent() {
	printf 'a\nb\n' >f
	script "$(calls read '{"path":"f","limit":"1"}')"
	loop --before-tool 'cat >seen' go
	assert_jq '[1,"1"]' '.[0] | [.args.limit, .toolCall.arguments.limit]' seen
	assert_jq '"1"' 'map(select(.type == "tool_execution_start"))[0].args.limit | tojson'
}

test_bad_calls_become_error_results_and_the_loop_goes_on() {
	script "$(calls nope '{}' bash '{}' bash '[1]' bash '{"command":"touch ran"},"argumentsError":"torn"')"
	loop go
	assert_status 0
	assert_jq '[true,true,true,true]' "$RESULTS | map(.isError)"
	assert_jq '[true,true,true]' "$RESULTS | map($TEXT) | [(.[0] | test(\"nope.*bash\")), (.[1] | test(\"command\")), (.[3] | test(\"torn\"))]"
	assertFalse 'the torn call ran' '[ -e ran ]'
}

test_no_call_runs_after_a_length_stop_and_a_cut_answer_is_a_failure() {
	script "$(bash_calls 'touch ran' | jq -c '.reason = "length"')" "$(say half | jq -c '.reason = "length"')"
	loop go
	assert_status 1
	assert_has err 'cut off'
	assertFalse 'the call ran' '[ -e ran ]'
	assert_jq true "$RESULTS | .[0] | .isError and ($TEXT | test(\"again\"))"
}

test_calls_without_ids_or_with_one_id_get_their_own() {
	script "$(bash_calls 'printf a' 'printf b' 'printf c' | jq -c 'del(.message.content[0].id) | .message.content[2].id = "c2"')"
	loop go
	assert_jq '[3,"abc"]' "$RESULTS | [(map(.toolCallId) | unique | length), (map($TEXT) | add)]"
}

test_terminate_ends_the_run_only_if_every_result_asks() {
	local hook="jq -c '{terminate: (.args.command == \"true\")}'"
	script "$(bash_calls true :)" "$(bash_calls true true)"
	loop --after-tool "$hook" go
	assert_status 0
	assertFalse 'a third request was made' '[ -e request.3 ]'
	assertTrue 'the second request' '[ -e request.2 ]'
	loop
	assert_jq 'assistant' "$ENDED | map(.role) | join(\" \")"
}

test_custom_roles_are_stored_but_only_pis_own_reach_the_model() {
	script
	pi-ctl -s s.jsonl append '{"role":"note","text":"n"}' '{"role":"custom","content":"c"}' \
		'{"role":"bashExecution","command":"ls","output":"f","exitCode":0}' \
		'{"role":"bashExecution","command":"x","excludeFromContext":true}' '{"role":"branchSummary","summary":"b"}'
	loop go
	assert_jq 'user user user user' '.[0].messages | map(.role) | join(" ")' request.1
	assert_jq true ".[0].messages | map($TEXT) | .[0] == \"c\" and (.[1] | test(\"ls\")) and (.[2] | test(\"summary\"))" request.1
	assertEquals 7 "$(pi-ctl -s s.jsonl messages | wc -l)"
}

test_odd_bytes_and_numbers_from_a_model_survive() {
	script "!printf '{\"type\":\"done\",\"message\":{\"content\":[{\"type\":\"text\",\"text\":\"a\\377\\\\ud83d\\\\u0000z\"},%s]}}' \
		'{\"type\":\"toolCall\",\"id\":\"c\",\"name\":\"x\",\"arguments\":{\"a\":0.1,\"b\":9007199254740993,\"c\":1e999}}'"
	loop go
	assert_status 0
	assert_has s.jsonl '"a��\u0000z"'
	assert_has request.2 '{"a":0.1,"b":9007199254740993,"c":1e+308}'
}

test_continue_is_refused_with_nothing_to_answer() {
	script
	loop
	assert_refused 2 'No messages to continue from'
	loop go
	loop
	assert_refused 2 'Cannot continue from message role: assistant'
}

test_the_prompt_is_stdin_then_files_then_words() {
	script
	printf '\357\273\277a\r\nb\r\n' >notes.txt
	loop say @notes.txt '@you there' <<<piped
	assert_jq $'piped\n\n<file name="notes.txt">\na\nb\n</file>\n\nsay @you there' ".[0].messages[0] | $TEXT" request.1
	loop --no-stdin again <<<piped
	assert_jq again ".[0].messages[-1] | $TEXT" request.2
}

test_piped_text_and_a_diff_keep_their_carriage_returns() {
	script
	printf -- '@@ -1 +1 @@\n-a\n+a\r\n' >change.diff
	loop @change.diff < <(printf 'a\r\nb\r\n')
	assert_jq $'a\r\nb\r\n\n<file name="change.diff">\n@@ -1 +1 @@\n-a\n+a\r\n</file>' ".[0].messages[0] | $TEXT" request.1
}

test_the_system_prompt_and_the_tools_together_stay_under_3500_bytes() {
	script
	loop go
	assert_jq '["read","bash","edit","write"]' '.[0].tools | map(.name)' request.1
	assert_jq true '.[0] | .systemPrompt + (.tools | tojson) | utf8bytelength | . > 1000 and . < 3500' request.1
}

test_an_image_is_known_by_its_content() {
	local png=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
	script
	base64 -d <<<$png >picture.dat
	loop @picture.dat look
	assert_jq "[\"look\",\"image/png\",\"$png\"]" '.[0].messages[0].content | [.[0].text, .[1].mimeType, .[1].data]' request.1
	head -c 40 picture.dat >torn.png
	loop @torn.png look
	assert_refused 2 torn.png
}

test_prompt_json_takes_whole_messages() {
	script
	loop --prompt-json <<<'{"role":"user","content":"a"}
{"role":"user","content":"b"}'
	assert_transcript 'user:a user:b assistant:done'
}

test_a_silent_pipe_is_pointed_out() {
	script
	mkfifo input
	exec 5<>input
	pi-loop --llm-cmd "$model" go <input >out 2>err 5>&- &
	track
	eventually 'no hint' grep -qs -e --no-stdin err
	exec 5>&-
	finish "$pid"
	assert_status 0
}

test_context_takes_another_runs_events_or_messages() {
	script "$(say first)"
	pi-loop --no-session --llm-cmd "$model" one >earlier
	loop --context - two <earlier
	assert_transcript 'user:one assistant:first user:two assistant:done'
	echo '{"role":"user","content":"q"}' | jq . >pretty
	run pi-loop -s t.jsonl --llm-cmd "$model" --context pretty
	assert_transcript 'user:q assistant:done' t.jsonl
}

test_the_system_prompt_has_the_directory_and_agents_files_from_the_top_down() {
	script
	mkdir sub
	echo outer >AGENTS.md
	printf '\357\273\277inner\r\n' >sub/AGENTS.md
	echo 'from a file' >extra
	(cd sub && pi-loop --no-session --llm-cmd "$model" --append-system-prompt ../extra go >/dev/null)
	assert_jq true ".[0].systemPrompt | test(\"$dir/sub\\n\\nfrom a file.*outer.*:\\n\\ninner$\"; \"p\")" request.1
	loop --system-prompt 'Be brief.' --no-context-files -m my/model --thinking low go
	assert_jq '["Be brief.","my/model","low","string"]' '.[0] | [.systemPrompt, .model, .thinkingLevel, (.sessionId | type)]' request.2
	printf 'a\0b\0' >AGENTS.md
	loop go
	assert_status 0
	assert_has err 'save it as UTF-8'
}

test_tools_can_be_chosen() {
	local names='.[0].tools | map(.name) | sort | join(",")'
	script "$(say a)" "$(bash_calls 'touch ran')"
	loop go
	assert_jq bash,edit,read,write "$names" request.1
	loop -t 'read, ls' go
	assert_jq ls,read "$names" request.2
	assertFalse 'a tool that was not offered ran' '[ -e ran ]'
	loop --no-tools go
	assert_jq '' "$names" request.4
}

test_print_gives_the_answer_alone() {
	script "$(bash_calls 'echo noise')" "$(say 'The answer.')" "$(fails boom)"
	loop -p go
	assertEquals 'The answer.' "$(cat out err)"
	loop -p go
	assert_refused 1 boom
}

test_bad_usage_gets_one_line_and_leaves_no_session() {
	script
	printf 'a\0b' >binary
	echo '{"role":' >torn
	local cases=(
		'--frobnicate|unknown option --frobnicate' '--thinking lots go|off|minimal' '--max-retries x go|whole number'
		'--temperature hot go|takes a number' '--json=1 go|takes no value' '--model|needs a value'
		'@missing go|cannot read missing' '@binary go|NUL' '--context torn go|torn, line 1' '-p --json go|only one'
		'-t nope go|no tool named' '--no-session -c go|only one' '--system-prompt ./gone go|./gone'
		'--transform-context resident:cat go|cannot be resident' '--prompt-json go|standard input'
	) case
	for case in "${cases[@]}"; do
		# shellcheck disable=SC2086 # several words
		run pi-loop --llm-cmd "$model" ${case%%|*}
		assert_refused 2 "${case#*|}"
	done
	run pi-loop go
	assert_refused 2 API_KEY
	assertEquals '' "$(find "$HOME" "$TMPDIR" -name '*.jsonl*')"
}

test_any_file_may_be_a_pipe() {
	script "$(bash_calls 'pi-ctl set thinking high')"
	loop --system-prompt <(echo one) --append-system-prompt <(echo two) --no-context-files \
		--context <(echo '{"role":"user","content":"earlier"}') @<(echo attached)
	assert_jq $'one\n\ntwo' '.[0].systemPrompt' request.2
	assert_has request.1 earlier
	assert_has request.1 attached
}

test_a_refused_run_does_not_keep_its_context() {
	script
	printf '%s\n' '{"role":"user","content":"q"}' '{"role":"assistant","content":"a"}' >earlier
	loop --context earlier
	assert_refused 2 'Cannot continue'
	loop --context earlier go
	loop --context earlier
	assert_transcript 'user:q assistant:a user:go assistant:done'
}

. shunit2
