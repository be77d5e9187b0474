#!/usr/bin/env bash
# pi-rpc beside other processes and sessions, and its dialog for calls that wait.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/rpc.sh"

test_a_temporary_session_with_a_queued_message_is_kept_and_named() {
	start_rpc --no-session
	ask prompt '"message":"run echo >started; cat gate"'
	await started
	pi-queue push -f keep-me
	end_rpc
	assert_has err 'messages are still queued'
	assertEquals keep-me "$(pi-queue list -s "$(sed -n "s/.* -s \(.*\)'$/\1/p" err)" | jq -r '.message.content[0].text')"
}

test_a_prompt_with_a_behaviour_is_queued_for_the_run_of_another_process() {
	pi-loop -s ./s.jsonl "${model[@]}" -p 'run echo >started; cat gate' >answer &
	track
	local other=$pid
	await started
	start_rpc --session ./s.jsonl
	assert_fails 'pi-queue push' prompt '"message":"refused"'
	assert_data queued .disposition prompt '"message":"later","streamingBehavior":"followUp"'
	release gate
	finish "$other"
	assertEquals 'heard later' "$(<answer)"
}

test_continue_takes_the_newest_session_of_the_session_dir() {
	for name in ann bob; do
		start_rpc --session-dir $name
		prompt "I am $name"
		end_rpc
	done
	start_rpc --session-dir ann --continue
	assert_data 'heard I am ann' .text get_last_assistant_text
	end_rpc
	start_rpc --session-dir carol --continue
	assert_data "$PWD/carol" '.sessionFile | sub("/[^/]*$"; "")' get_state
}

test_a_chosen_model_goes_to_a_new_session_but_not_to_a_stored_one() {
	mkdir -p ~/.pi/agent
	jq -n '{baseUrl: "http://127.0.0.1:1", api: "openai-completions", apiKey: "none", models: [{id: "m", reasoning: true}]}
		| {providers: {local: ., hosted: .}}' >~/.pi/agent/models.json
	pi-ctl -s ./private.jsonl append '{"role":"assistant","provider":"local","model":"m","content":"hi"}'
	model=()
	start_rpc
	ask set_model '"provider":"hosted","modelId":"m"'
	ask set_thinking_level '"level":"high"'
	ask new_session
	assert_data 'hosted high' '"\(.model.provider) \(.thinkingLevel)"' get_state
	ask switch_session "\"sessionPath\":\"$PWD/private.jsonl\""
	assert_data local .model.provider get_state
}

test_a_session_with_a_torn_line_is_exported() {
	start_rpc --session ./s.jsonl
	prompt one
	printf '{"type":"message","id":"to' >>s.jsonl
	prompt two
	ask export_html '"outputPath":"page.html"'
	assert_has page.html 'heard two'
}

# answer MEMBERS: to the newest dialog.
answer() {
	jq -sc "map(select(.type == \"extension_ui_request\"))[-1] | {type: \"extension_ui_response\", id, $1}" out >&7
}

test_a_call_that_the_gate_asks_about_runs_only_when_the_dialog_is_confirmed() {
	echo 'ask bash' >rules
	start_rpc --gate rules
	local runs=0
	for reply in 'confirmed: false' 'cancelled: true' 'confirmed: "yes"' 'confirmed: true'; do
		assertFalse "ran before $reply" '[ -e ran ]'
		prompt 'run touch ran'
		assert_jq '["confirm","Allow bash?",true]' '.[-2] | [.method, .title, (.message | contains("touch ran"))]'
		answer "$reply"
		await_event agent_settled $((runs += 2))
	done
	assertTrue 'the confirmed call ran' '[ -e ran ]'
}

test_a_late_answer_does_not_approve_a_newer_call() {
	echo 'ask bash' >rules
	start_rpc --gate rules
	prompt 'run touch old'
	jq -c 'select(.type == "extension_ui_request") | {type: "extension_ui_response", id, confirmed: true}' out >late
	prompt 'run touch new'
	cat late >&7
	assert_data 'touch new' '.calls[0].args.command' get_pending_calls
}

. shunit2
