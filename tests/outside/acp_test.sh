#!/usr/bin/env bash
# A real client, acpx, drives pi-acp with the real pi-llm and a mock provider. All that pi-acp says
# must fit the protocol's own schema.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/outside/npm.sh"

npm_install acp acpx@0.19.1 @agentclientprotocol/sdk@2.14.0 ajv@8.17.1

# The provider calls bash for "run COMMAND", refuses "bad key", and repeats anything else.
before_each() {
	cat >provider.jq <<-'END'
		(.messages[-1].content | strings // .[0].text) as $text
		| if $text == "bad key" then "401\n\n{\"error\":{\"message\":\"bad key\"}}" else
			if $text | startswith("run ") then
				{finish_reason: "tool_calls", delta: {tool_calls: [{index: 0, id: "call",
					function: {name: "bash", arguments: {command: $text[4:]} | tojson}}]}}
			else {finish_reason: "stop", delta: {reasoning_content: "hm", content: "heard \($text)"}} end
			| {choices: [.], usage: {prompt_tokens: 90, completion_tokens: 10}}
			| "200\nContent-Type: text/event-stream\n\ndata: \(.)\n\ndata: [DONE]\n"
		end
	END
	serve http
	respond_with any "exec jq -r -f '$dir/provider.jq'"
	mkdir -p ~/.pi/agent
	jq -n --arg url "$url/v1" '{providers: {mock: {baseUrl: $url, api: "openai-completions", apiKey: "none",
		models: [{id: "one", contextWindow: 100000}]}}}' >~/.pi/agent/models.json
	echo 'ask bash' >rules
}

# assert_valid FILE...: leaves the kinds that they had in the file kinds.
assert_valid() {
	node "$root/tests/outside/acp-check.mjs" "$modules" "$@" >kinds 2>invalid
	assertEquals "status of the check: $(head -c 2000 invalid)" 0 $?
}

# acpx POLICY PROMPT
acpx() {
	run "$modules/.bin/acpx" --agent "pi-acp -m mock/one --gate $PWD/rules" "$1" --format json exec "$2"
	assert_valid out
}

test_acpx_allows_a_call_and_gets_the_answer() {
	acpx --approve-all 'run touch ran; echo 42'
	assert_status 0
	assertTrue 'the call ran' '[ -e ran ]'
	assert_has kinds RequestPermissionRequest
	assert_has out 'heard 42'
	assert_jq end_turn 'map(.result.stopReason | values)[0]'
}

test_acpx_rejects_a_call() {
	acpx --deny-all 'run touch ran'
	assert_status 5
	assertFalse 'the call ran' '[ -e ran ]'
}

test_a_401_is_a_failure() {
	acpx --approve-all 'bad key'
	assertNotEquals 'exit status' 0 "$status"
	assert_jq true 'any(.error.message | strings | contains("bad key"))'
}

test_every_message_of_the_own_suite_fits_the_schema() {
	mkdir records
	ACP_RECORDS=$PWD/records bash "$root/tests/pi-acp/acp_test.sh" >log 2>&1 || fail "$(cat log)"
	assert_valid records/*
	assertEquals 'CloseSessionResponse Error InitializeResponse ListSessionsResponse LoadSessionResponse NewSessionResponse
PromptResponse RequestPermissionRequest ResumeSessionResponse SetSessionConfigOptionResponse agent_message_chunk
agent_thought_chunk available_commands_update notice tool_call tool_call_update usage_update user_message_chunk' "$(xargs <kinds | fold -sw 120 | sed 's/ $//')"
}

test_the_check_refuses_a_wrong_message() {
	echo '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call"}}}' >wrong
	run node "$root/tests/outside/acp-check.mjs" "$modules" wrong
	assert_status 1
}

. shunit2
