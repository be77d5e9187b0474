#!/usr/bin/env bash
# pi-acp as an editor meets it. tests/outside/acp_test.sh runs these again, against the schema.
# shellcheck disable=SC2016 # the variables are jq's
# shellcheck disable=SC2119 # arguments are optional
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/acp.sh"
. "$root/tests/support/http.sh"

waits=$(calls bash '{"command":"echo $$ >pid; echo >started; cat gate"}')

test_text_and_thinking_stream_once_and_usage_follows() {
	start_acp
	assert_jq '[1,true]' '.[0].result | [.protocolVersion, .agentCapabilities.loadSession]' answer
	new_session
	assert_jq '["r1","r2"]' '.[:2] | map(.id)'
	prompt '[{"type":"thinking_delta","contentIndex":0,"delta":"hm"},{"type":"text_delta","contentIndex":1,"delta":"a"},
		{"type":"text_delta","contentIndex":1,"delta":"b"},{"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"ab"}]}]'
	assert_answer end_turn
	prompt one
	prompt two
	assert_updates '["hm"]' agent_thought_chunk 'map(.content.text)'
	assert_updates '["a","b","heard one","heard two"]' agent_message_chunk 'map(.content.text)'
	assert_updates '[]' user_message_chunk .
	assert_updates '[100,1000,1]' usage_update '.[-1] | [.used, .size, .cost.amount]'
	assertEquals 'an ordinary session' 'heard two' "$(pi-render -p -s "$session")"
}

test_calls_have_kinds_diffs_and_ids_of_their_own() {
	start_acp
	new_session
	prompt "$(calls write '{"path":"file","content":"new\n"}')"
	prompt "$(calls edit '{"path":"file","edits":[{"oldText":"new","newText":"newer"}]}')"
	prompt "$(calls bash '{"command":"cat file; false"}')"
	assert_updates '["c0 edit write file","c0 edit edit file","c0 execute cat file; false"]' tool_call 'map("\(id) \(.kind) \(.title)")'
	assert_updates 3 tool_call 'map(.toolCallId) | unique | length'
	assert_updates "[[\"$PWD/file\",null,\"new\\n\"],[\"$PWD/file\",\"new\",\"newer\"]]" tool_call_update \
		'map(select(.status == "completed").content[] | [.path, .oldText, .newText])'
	assert_updates '["c0","failed",true]' tool_call_update '.[-1] | [id, .status, (.content[0].content.text | contains("newer"))]'
}

test_failure_is_an_error_and_limits_have_their_reasons() {
	start_acp --max-turns 1
	new_session
	prompt '{"type":"error","error":{"errorMessage":"401 bad key"}}'
	assert_answer -32603
	assert_has answer '401 bad key'
	prompt '{"content":"half","stopReason":"length"}'
	assert_answer max_tokens
	prompt "$(calls bash '{"command":"true"}')"
	assert_answer max_turn_requests
	end_acp
	start_acp --max-cost 0.1
	new_session
	prompt one
	prompt two
	assert_answer -32603
	assert_has answer budget
}

test_retries_and_compactions_are_shown() {
	start_acp --retry-delay 0 --max-retries 1 --context-window 20000
	new_session
	prompt '{"type":"error","errorKind":"transient","error":{"errorMessage":"busy"}}'
	assert_updates '["busy"]' notice 'map(.description)'
	prompt "$(seq 9000)"
	prompt "$(seq 9000)"
	prompt '{"content":"full","usage":{"input":19990}}'
	prompt more
	assert_updates 'Older messages are being summarised' notice '.[1].title'
}

test_a_call_runs_only_when_the_editor_allows_it() {
	echo 'ask bash' >rules
	start_acp --gate rules
	new_session
	post_prompt "$(calls bash '{"command":"touch a"}' bash '{"command":"touch b"}' bash '{"command":"touch c"}' bash '{"command":"touch d"}')"
	choose 1 allow_once
	assert_jq '["c0#","touch a","pending"]' '.[0].params.toolCall | [.toolCallId[:3], .title, .status]' question
	assertContains "$(jq -r '.params.toolCall.content[0].content.text' question)" 'ask bash'
	choose 2 reject_once
	choose 3 nonsense
	await_question 4
	say "id: $(jq .id question), error: {code: -32603, message: \"no dialog\"}"
	await_answer
	assert_answer end_turn
	assertEquals a "$(echo [a-d])"
	assert_updates '["c0 completed","c1 failed","c2 failed","c3 failed"]' tool_call_update \
		'map(select(.status | IN("completed", "failed")) | "\(id) \(.status)") | sort'
}

test_the_question_about_a_write_has_its_diff() {
	echo 'ask write' >rules
	echo old >file
	start_acp --gate rules
	new_session
	post_prompt "$(calls write '{"path":"file","content":"new"}')"
	choose 1 allow_once
	assert_jq '["old\n","new"]' '.[0].params.toolCall.content[0] | [.oldText, .newText]' question
	await_answer
	assertEquals new "$(<file)"
}

test_a_sub_agents_calls_are_asked_about() {
	echo 'ask bash' >rules
	echo 'allow subagent' >>rules
	start_acp --gate rules --subagent self
	new_session
	post_prompt "$(calls subagent "$(calls bash '{"command":"touch a"}' bash '{"command":"touch b"}' | jq -Rc '{task: .}')")"
	choose 1 allow_once
	choose 2 reject_once
	await_answer
	assert_answer end_turn
	assertEquals a "$(echo [ab])"
	assert_updates '["c0/c1 failed","c0/c0 completed","c0 completed"]' tool_call_update \
		'map(select(.status | IN("completed", "failed")) | "\(id) \(.status)")'
}

test_always_is_remembered_for_that_command_alone() {
	echo 'ask bash' >rules
	start_acp --gate rules
	new_session
	post_prompt "$(calls bash '{"command":"echo x | tee -a log"}')"
	choose 1 allow_always
	await_answer
	prompt "$(calls bash '{"command":"echo x | tee -a log"}')"
	assertEquals 'x x' "$(xargs <log)"
	post_prompt "$(calls bash '{"command":"touch other"}')"
	await_question 2
	assert_updates "$(jq -r .params.toolCall.toolCallId question)" tool_call '.[2].toolCallId'
	say 'method: "session/cancel", params: {$sessionId}'
	await_answer
	assert_answer cancelled
	choose 2 allow_once
	prompt next
	assertFalse 'a late answer runs nothing' '[ -e other ]'
}

test_always_can_cover_a_prefix_or_the_projects_edits() {
	echo 'ask bash rm *' >rules
	start_acp --gate rules
	new_session
	post_prompt "$(calls bash '{"command":"touch a1"}' write '{"path":"b1","content":""}' bash '{"command":"rm a1"}')"
	choose 1 allow_wider
	assert_jq 'Always allow prefix "touch a1"' '.[0].params.options[2].name' question
	choose 2 allow_wider
	assert_jq 'Always allow edits in the project' '.[0].params.options[2].name' question
	choose 3 allow_wider
	assert_jq 'allow_once allow_always reject_once' '.[0].params.options | map(.optionId) | join(" ")' question
	await_answer
	prompt "$(calls bash '{"command":"touch a1 a2"}' write '{"path":"b2","content":""}')"
	assertEquals 'a1 a2 b1 b2' "$(echo [ab][12])"
}

test_a_failed_check_is_no_users_message_live_or_replayed() {
	start_acp --until '[ -e tried ] || { touch tried; echo broken; false; }'
	new_session
	prompt begin
	assert_answer end_turn
	request session/load '{$sessionId, $cwd, mcpServers: []}'
	assert_updates '["begin"]' user_message_chunk 'map(.content.text)'
	assert_updates '["check","check"]' tool_call 'map(.title)'
	assert_updates '["failed",true]' tool_call_update '.[0] | [.status, (.content[0].content.text | contains("broken"))]'
}

test_cancel_ends_one_sessions_command_while_another_session_works() {
	start_acp
	new_session
	local first=$session
	post_prompt "$waits"
	await started
	prompt 'too soon'
	assert_answer -32600
	new_session
	prompt meanwhile
	assert_answer end_turn
	session=$first
	say 'method: "session/cancel", params: {$sessionId}'
	await_answer 3
	assert_answer cancelled
	assertTrue 'the command has ended' "has_ended $(<pid)"
	prompt again
	assert_answer end_turn
}

test_a_push_steers_the_run_and_is_shown() {
	start_acp
	new_session
	post_prompt "$waits"
	await started
	pi-queue push -s "$session" 'turn left'
	release gate
	await_answer
	assert_updates '["turn left"]' user_message_chunk 'map(.content.text)'
	assert_updates 'heard turn left' agent_message_chunk '.[-1].content.text'
}

test_a_turn_waits_for_its_job_whose_end_is_no_users_message() {
	start_acp
	new_session
	post_prompt "$(calls bash '{"command":"echo >started; cat gate; echo built","background":"job"}')"
	await started
	release gate
	await_answer
	assert_answer end_turn
	assert_updates '[]' user_message_chunk .
	assert_updates '["c0","completed",true]' tool_call_update '.[-1] | [id, .status, (.content[0].content.text | contains("built"))]'
}

test_closing_and_the_end_of_input_cancel_and_leave_nothing_running() {
	start_acp
	new_session
	post_prompt "$waits"
	await started
	request session/close '{$sessionId}'
	assert_jq '[{"stopReason":"cancelled"},{}]' '.[-2:] | map(.result)'
	assertTrue 'the command has ended' "has_ended $(<pid)"
	prompt closed
	assert_answer -32002
	new_session
	post_prompt "$waits"
	await started
	end_acp
	assert_status 0
	assertTrue 'the second command has ended' "has_ended $(<pid)"
}

test_a_later_process_lists_loads_and_resumes() {
	mkdir other
	start_acp
	request session/new '{cwd: "\($cwd)/other", mcpServers: []}'
	session=$(jq -r .result.sessionId answer)
	prompt first
	prompt "$(calls bash '{"command":"pwd"}')"
	end_acp
	local old_id
	old_id=$(jq -c '.params.update | select(.sessionUpdate == "tool_call").toolCallId' out)
	start_acp
	request session/list '{}'
	assert_jq "[[\"$session\",\"$PWD/other\",\"first\"]]" '.[0].result.sessions | map([.sessionId, .cwd, .title])' answer
	request session/list '{$cwd}'
	assert_jq '[]' '.[0].result.sessions' answer
	request session/load '{$sessionId, cwd: "\($cwd)/other", mcpServers: []}'
	assert_jq 'user_message_chunk agent_message_chunk user_message_chunk tool_call tool_call_update agent_message_chunk usage_update r4' \
		'.[3:11] | map(.params.update.sessionUpdate // .id) | join(" ")'
	assert_updates "$PWD/other" tool_call_update '.[0].content[0].content.text | rtrimstr("\n")'
	end_acp
	start_acp
	request session/resume '{$sessionId, cwd: "\($cwd)/other"}'
	prompt "$(calls bash '{"command":"true"}')"
	assert_updates '[]' user_message_chunk .
	assert_updates '[false]' tool_call "map(.toolCallId == $old_id)"
}

test_images_files_and_templates_reach_the_model() {
	mkdir -p ~/.pi/agent/prompts
	printf -- '---\ndescription: check it\nargument-hint: FILE\n---\nReview $1.\n' >~/.pi/agent/prompts/review.md
	echo 'linked text' >'a b.txt'
	echo 'PASSWORD=made-up' >.env
	start_acp
	new_session
	request session/prompt '{$sessionId, prompt: [{type: "text", text: "not @.env, but"},
		{type: "resource_link", name: "a", uri: "file://\($cwd)/a%20b.txt"}, {type: "resource_link", name: "d", uri: "file://\($cwd)"},
		{type: "resource", resource: {uri: "file:///unsaved.c", text: "embedded text"}},
		{type: "image", mimeType: "image/png", data: $ARGS.positional[0]}]}' \
		iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
	assert_answer end_turn
	assert_jq '[true,"image"]' '.[0].messages[0].content | [(.[0].text | contains("linked text") and contains("embedded text")), .[1].type]' requests
	assert_lacks requests made-up
	prompt '/review x.c'
	assert_updates 'heard Review x.c.' agent_message_chunk '.[-1].content.text | rtrimstr("\n")'
	assert_updates '[{"name":"review","description":"check it","input":{"hint":"FILE"}}]' available_commands_update '.[0].availableCommands'
}

test_the_model_and_the_level_are_options_and_a_stopped_server_is_named() {
	serve
	local server=$pid
	mkdir -p ~/.pi/agent
	jq -n --arg baseUrl "$url" '{providers: {local: {$baseUrl, api: "openai-completions", apiKey: "none",
		models: [{id: "plain"}, {id: "thinker", reasoning: true}]}}}' >~/.pi/agent/models.json
	model=(-m local/plain)
	start_acp
	new_session
	assert_jq '["local/plain","local/thinker"]' '.[0].result.configOptions[0].options | map(.value)' answer
	request session/set_config_option '{$sessionId, configId: "model", value: "local/thinker"}'
	request session/set_config_option '{$sessionId, configId: "thinking", value: "high"}'
	assert_jq '["local/thinker","high"]' '.[0].result.configOptions | map(.currentValue)' answer
	assertEquals local/thinker "$(pi-ctl -s "$session" state | jq -r .model)"
	request session/set_config_option '{$sessionId, configId: "thinking", value: "local/plain"}'
	assert_answer -32602
	assert_updates '[]' notice .
	kill "$server"
	finish "$server"
	new_session
	end_acp
	assert_updates "no server is running at $url" notice '.[0].title | split(": ")[0]'
}

test_the_editors_mcp_servers_join_the_tools_with_their_values_as_given() {
	start_acp
	new_session "[{name: \"my server\", command: \"$root/tests/helpers/mcp-server\", args: [],
		env: [{name: \"MCP_LOG\", value: \"!touch ran \${HOME}\"}]}]"
	prompt "$(calls mcp__my_server__echo '{"n":1}' bash '{"command":"true"}')"
	assert_updates '["completed","completed"]' tool_call_update 'map(.status | select(. != "in_progress"))'
	assertTrue 'the value was not expanded' '[ -s "!touch ran \${HOME}" ]'
	end_acp
	assertEquals 'the file of servers has gone' '' "$(find "${TMPDIR:-/tmp}" -maxdepth 1 -name 'pi-acp.*' -newer model.jq)"
}

test_bad_input_gets_the_protocols_error_and_the_connection_lives_on() {
	start_acp
	printf '%s\n' 'not json' '[]' '{"id":7,"method":"initialize"}' '{"jsonrpc":"2.0","id":{},"method":"initialize"}' '' \
		'{"jsonrpc":"2.0","method":"_unknown"}' '{"jsonrpc":"2.0","id":99,"result":{}}' $'{"jsonrpc":"2.0","id":0,"method":"fs/x"}\r' >&7
	request session/new '{cwd: "relative", mcpServers: []}'
	request session/new '{$cwd, mcpServers: [{type: "sse", name: "s", url: "http://127.0.0.1:1", headers: []}]}'
	request session/load '{sessionId: "absent", $cwd, mcpServers: []}'
	request session/list '{cursor: "x"}'
	new_session
	request session/prompt '{$sessionId, prompt: []}'
	request session/prompt '{$sessionId, prompt: [{type: "audio", data: "", mimeType: "audio/wav"}]}'
	request session/prompt '{$sessionId, prompt: [{type: "image", data: "!", mimeType: "image/png"}]}'
	assert_jq 'null -32700,null -32600,7 -32600,null -32600,0 -32601,r2 -32602,r3 -32602,r4 -32002,r5 -32602,r7 -32602,r8 -32602,r9 -32602' \
		'map(select(.error) | "\(.id) \(.error.code)") | join(",")'
	prompt fine
	assert_answer end_turn
}

. shunit2
