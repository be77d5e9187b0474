#!/usr/bin/env bash
# pi-rpc: runs, queues, shell commands, and how it ends.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/rpc.sh"

png=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==
said='map(select(.type == "message_end").message | select(.role == "user").content[0].text)'

# The run stays in its tool call until `release gate`.
start_held_run() {
	ask prompt '"message":"run echo $$ >pid; echo >started; cat gate"'
	await started
}

assert_command_gone() {
	eventually 'the command was left behind' has_ended "$(<pid)"
}

test_a_prompt_is_accepted_before_its_events_and_settles_once() {
	start_rpc
	ask prompt '"message":"run echo hi"'
	await_event agent_settled
	end_rpc
	assert_status 0
	assert_jq '{"id":"1","type":"response","command":"prompt","success":true,"data":{"disposition":"started"}}' '.[0]'
	assert_jq '["agent_start","agent_end","agent_settled"]' '.[1:] | map(.type | select(test("^agent|session")))'
	assert_jq hi '.[] | select(.type == "tool_execution_end").result.content[0].text'
}

test_a_job_and_a_check_show_in_the_events_and_are_no_prompts_to_fork_from() {
	sed -i 's/arguments: {command/arguments: {background: "job", command/' model.jq
	start_rpc --until true
	ask prompt '"message":"run cat gate"'
	await_event background_update
	release gate
	await_event agent_settled
	assert_data '["run cat gate"]' '.messages | map(.text)' get_fork_messages
	assert_jq '["background",true]' 'map(select(.type == "message_end").message.notice // .passed // empty)'
}

test_a_prompt_stays_text_and_may_have_images() {
	start_rpc
	prompt '@gate --help $(x) \u2028\u0000' '"images":[{"type":"image","data":"'$png'","mimeType":"image/gif"}]'
	assert_jq '[true,"image/png"]' \
		'.[0].messages[0].content | [.[0].text == "@gate --help $(x) \u2028\u0000", .[1].mimeType]' requests
	assert_fails 'not a PNG, JPEG, GIF or WebP image (image 1)' prompt '"message":"a","images":[{"data":"AAAA"}]'
	assert_fails 'the message is empty' prompt '"message":" "'
}

test_a_run_that_cannot_start_fails_its_prompt() {
	start_rpc --tools nonesuch
	assert_fails nonesuch prompt '"message":"a"'
	assertEquals 'lines printed' 1 "$(wc -l <out)"
}

test_a_run_goes_on_answering_commands_and_takes_both_queues() {
	start_rpc
	start_held_run
	assert_fails streamingBehavior prompt '"message":"refused"'
	assert_data '{"disposition":"queued"}' . follow_up '"message":"f1"'
	assert_data '{"disposition":"queued"}' . prompt '"message":"f2","streamingBehavior":"followUp"'
	ask steer '"message":"s1"'
	ask prompt '"message":"s2","streamingBehavior":"steer"'
	ask set_steering_mode '"mode":"all"'
	ask set_model '"provider":"p","modelId":"other"'
	assert_data '[true,4,"all"]' '[.isStreaming, .pendingMessageCount, .steeringMode]' get_state
	assert_data '"aside\n"' '.output | tojson' bash '"command":"echo aside"'
	release gate
	await_event agent_settled
	assert_jq '["s1","s2","f1","f2"]' "${said}[1:]"
	assert_jq '["p/other","p/other","p/other"]' '.[1:] | map(.model)' requests
	assert_jq '["toolResult"]' '.[1].messages[2:3] | map(.role)' requests
	assert_data false .isStreaming get_state
}

test_a_message_queued_as_a_run_ends_starts_another_before_it_settles() {
	start_rpc --listen 'cat >/dev/null; [ -e once ] || { : >once; echo >started; cat gate; }'
	ask prompt '"message":"first"'
	await started
	ask steer '"message":"late"'
	release gate
	await_event agent_settled
	assert_jq '["first","late"]' "$said"
	assert_jq '["agent_end","agent_end","agent_settled"]' 'map(.type | select(test("agent_(end|settled)")))'
}

test_a_steer_reaches_an_agent_that_has_another_queue_stage() {
	start_rpc --queue-cmd 'echo {}'
	ask prompt '"message":"run echo >started; cat gate"'
	await started
	ask steer '"message":"late"'
	release gate
	await_event agent_settled
	assert_jq '[0]' 'map(select(.type == "agent_settled").status)'
	assert_has out 'heard late'
}

test_a_system_prompt_from_a_pipe_serves_every_run() {
	start_rpc --system-prompt <(echo Piped)
	prompt one
	prompt two
	assert_jq '["Piped","Piped"]' 'map(.systemPrompt[:5])' requests
}

test_prompts_sent_at_any_moment_each_arrive_once_and_in_order() {
	local number
	start_rpc
	RANDOM=7
	for number in {1..20}; do
		send prompt "\"message\":\"$number\",\"streamingBehavior\":\"followUp\""
		sleep "0.0$((RANDOM % 10))" # not a wait: it moves the moment through a run's life
	done
	eventually 'the last prompt was not answered' grep -q 'heard 20' out
	end_rpc
	assert_jq "[$(seq -s , 20)]" "$said | map(tonumber)"
	assert_jq true '(map(select(.data.disposition == "started")) | length) == (map(select(.type == "agent_settled")) | length)'
}

test_a_prompt_that_follows_agent_end_waits_for_the_session() {
	start_rpc --listen 'cat >/dev/null; [ -e once ] || { : >once; echo >started; cat gate; }'
	ask prompt '"message":"first"'
	await started
	await_event agent_end
	send prompt '"message":"second"'
	release gate
	await_event agent_settled 2
	assert_jq '["first","second"]' "$said"
}

test_abort_responds_once_the_run_has_ended_and_leaves_the_queues() {
	start_rpc
	start_held_run
	ask steer '"message":"kept"'
	ask follow_up '"message":"too"'
	ask abort
	assert_jq '[true,"abort"]' '[.[-2].aborted, .[-1].command]'
	assert_command_gone
	assert_data '{"steering":["kept"],"followUp":["too"]}' . clear_queue
	prompt again
	assert_data 'heard again' .text get_last_assistant_text
}

test_messages_queued_while_idle_are_announced_and_wait_for_a_prompt() {
	start_rpc
	ask abort
	ask follow_up '"message":"later"'
	assert_jq '{"type":"queue_update","steering":[],"followUp":["later"]}' '.[1]'
	prompt now
	assert_jq '["now","later"]' "$said"
}

test_abort_retry_ends_a_backoff_and_nothing_else() {
	start_rpc --retry-delay 50000
	start_held_run
	ask abort_retry
	ask steer '"message":"flaky"'
	release gate
	await_event auto_retry_start
	ask abort_retry
	assert_jq agent_settled '.[-2].type'
	ask set_auto_retry '"enabled":false'
	prompt flaky
	assert_jq 1 'map(select(.type == "auto_retry_start")) | length'
}

test_a_run_that_is_killed_still_settles() {
	start_rpc
	start_held_run
	kill -KILL "$(pgrep -P "$pid" -x pi-loop)"
	await_event agent_settled
	assert_jq 137 '.[-1].status'
	assert_command_gone
}

test_one_server_and_its_stages_take_every_prompt() {
	start_rpc --before-tool 'resident:echo >>starts; while read -r _; do echo {}; done'
	prompt 'run true'
	ask set_model '"provider":"p","modelId":"other"'
	prompt 'run true'
	assertEquals 'starts of the hook' 1 "$(wc -l <starts)"
	assert_jq p/other '.[-1].model' requests
}

test_a_deferred_call_is_listed_and_then_approved_or_denied() {
	start_rpc --before-tool 'echo "{\"defer\":true}"'
	prompt 'run touch approved'
	assert_jq '[4,"deferred","c"]' '.[-1] | [.status, .reason, .pending[0].toolCallId]'
	assert_data '["touch approved"]' '.calls | map(.args.command)' get_pending_calls
	assert_fails "no call 'other'" approve '"toolCallId":"other"'
	assertFalse 'it ran' '[ -e approved ]'
	assert_data started .disposition approve '"toolCallId":"c"'
	await_event agent_settled 2
	prompt 'run touch denied'
	assert_data started .disposition deny '"reason":"not today"'
	await_event agent_settled 4
	assert_jq true '.[-1].messages[-1].content[0].text | contains("not today")' requests
	assertEquals approved "$(ls approved denied 2>/dev/null)"
	assert_fails 'no call waits' approve
}

test_a_run_is_shown_as_a_patch_undone_and_redone() {
	mkdir project
	seq 3 >project/numbers
	model=(--llm-cmd "jq -c -f '$PWD/model.jq'")
	start_rpc -s ./s.jsonl -C project --checkpoint
	assert_fails 'checkpoint' undo
	prompt 'run echo 4 >>numbers'
	assert_data true '.output | endswith("\n 2\n 3\n+4\n")' diff
	assert_data true '.output | test("took back.*numbers")' undo
	assertEquals "$(seq 3)" "$(cat project/numbers)"
	assert_data '[]' .messages get_messages
	ask redo
	echo mine >>project/numbers
	assert_fails numbers undo
	assertEquals "$(seq 4; echo mine)" "$(cat project/numbers)"
	send prompt '"message":"run cat ../gate"'
	assert_fails 'the agent is busy' undo
}

test_a_gate_defers_and_the_sandbox_and_checkpoints_outlast_an_abort() {
	needs_bubblewrap || return 0
	echo secret >"$HOME/key"
	echo 'allow bash sleep *' >rules
	mkdir project
	model=(--llm-cmd "jq -c -f '$PWD/model.jq'")
	start_rpc -s ./s.jsonl -C project --gate rules --sandbox --checkpoint
	ask prompt '"message":"run sleep 600"'
	await_event tool_execution_start
	ask abort
	prompt "run cp $HOME/key stolen; touch made"
	assert_jq deferred '.[-1].reason'
	assert_data started .disposition approve
	await_event agent_settled 3
	assertEquals made "$(ls project)"
	pi-ctl -s ./s.jsonl undo
	assertFalse 'it was not undone' '[ -e project/made ]'
	prompt next
	assert_data 0 '.messages | map(select(tojson | contains("stolen"))) | length' get_messages
}

test_a_new_session_keeps_the_profile_that_the_old_one_remembered() {
	: >rules
	echo 'gate rules' >agent.profile
	pi-loop -s ./s.jsonl --profile ./agent.profile "${model[@]}" -p hello >/dev/null
	start_rpc -s ./s.jsonl
	ask new_session
	assert_data 0 .messageCount get_state
	prompt 'run touch made'
	assert_jq deferred '.[-1].reason'
}

test_a_profile_gives_the_model_and_the_directory() {
	mkdir work
	printf '%s\n' "llm-cmd jq -c -f '$PWD/model.jq'" 'model p/mine' 'directory work' >agent.profile
	model=()
	start_rpc --profile ./agent.profile
	assert_data mine .model.id get_state
	ask bash '"command":"touch by-client"'
	prompt 'run touch by-model'
	assertEquals $'by-client\nby-model' "$(ls work)"
}

test_bash_streams_its_output_once_and_the_next_prompt_sees_it() {
	start_rpc
	send bash '"command":"echo one; cat gate; echo two >&2; exit 3"'
	await_event bash_execution_update
	assert_data '[]' .commands get_commands
	release gate
	await_response 1
	assert_jq '[["1","one\n"],["1","two\n"]]' 'map(select(.delta) | [.id, .delta])'
	assert_jq '{"output":"one\ntwo\n","cancelled":false,"truncated":false,"exitCode":3}' '.[-1].data'
	assert_data '["",1]' '[.output, .exitCode]' bash '"command":"false secret","excludeFromContext":true'
	prompt next
	assert_has requests 'echo one'
	assert_lacks requests secret
	assert_data 'bashExecution' '.messages[1].role' get_messages
}

test_bash_updates_join_up_across_half_a_character_and_a_moving_window() {
	start_rpc
	printf %s 'seq 1000; printf "\303"; cat gate; printf "\251\n"; seq 1001 1300; cat started; echo end' >command.sh
	send bash '"command":"bash command.sh"'
	eventually 'no first update' grep -q 1000 out
	release gate
	eventually 'no second update' grep -q 1300 out
	release started
	await_response 1
	assert_jq "$(seq 1000; echo é; seq 1001 1300; echo end)" 'map(.delta) | add'
}

test_bash_deltas_add_up_to_output_that_repeats_itself_or_floods() {
	start_rpc
	send bash '"command":"yes again | head -50; cat gate; yes again | head -100000"'
	await_event bash_execution_update
	release gate
	await_response 1
	assertTrue 'jq -j ".delta // empty" out | cmp - <(yes again | head -100050)'
}

test_bash_runs_in_the_shell_that_the_settings_name() {
	mkdir -p ~/.pi/agent
	echo '{"shellCommandPrefix":"greet() { printf hello; }"}' >~/.pi/agent/settings.json
	start_rpc
	assert_data hello .output bash '"command":"greet"'
}

test_bash_output_is_exact_whatever_it_resembles() {
	start_rpc
	assert_data '["x",1]' '[.output, .exitCode]' bash '"command":"printf x; exit 1"'
	assert_data '["(no output)",0]' '[.output, .exitCode]' bash '"command":"printf \"(no output)\""'
	assert_data '[[97,0,65533],2]' '[(.output | explode), .exitCode]' bash '"command":"printf \"a\\0\\377\"; exit 2"'
}

test_long_bash_output_is_cut_and_its_file_named() {
	start_rpc
	assert_data '[true,"1001","3000"]' '[.truncated, (.output | split("\n") | .[0], .[-2])]' bash '"command":"seq 3000"'
	assertEquals 3000 "$(wc -l <"$(jq -r .data.fullOutputPath response)")"
	end_rpc
	TMPDIR=$dir/missing start_rpc
	assert_data true '.fullOutputError | contains("No such file")' bash '"command":"seq 3000; exit 1"'
	assert_fails NUL bash '"command":"a\u0000"'
}

test_abort_bash_cancels_the_command_and_keeps_its_output() {
	start_rpc
	send bash '"command":"echo $$ >pid; echo so far; echo >started; cat gate"'
	await started
	ask abort_bash
	assert_jq '{"output":"so far\n","cancelled":true,"truncated":false}' '.[-2].data'
	assert_command_gone
}

test_bad_commands_get_a_reason_and_spoil_no_other() {
	printf '%s\r\n' '{"type":' '' '[]' '{"id":7,"type":"nope"}' '{"type":"export_html","outputPath":"input"}' \
		'{"type":"prompt"}' '{"type":"steer","message":"a","images":1}' '{"type":"set_auto_retry","enabled":"no"}' \
		'{"type":"set_steering_mode","mode":"some"}' '{"type":"fork","entryId":"a\u0000"}' \
		'{"type":"extension_ui_response","id":"x"}' '{"type":"get_commands"}' >input
	run pi-rpc --mode rpc --no-themes <input
	assert_status 0
	assert_jq 'parse: Failed to parse command: expected an object with a "type"
nope: Unknown command: nope
export_html: pi-render: cannot write input: it exists, and only a .html file is replaced
prompt: "message" must be a string
steer: "images" must be an array
set_auto_retry: "enabled" must be true or false
set_steering_mode: "mode" must be one-at-a-time|all
fork: "entryId" must be a string that is not empty and has no NUL' '.[1:-1][] | "\(.command): \(.error)"'
	assert_jq '["parse",7,[false],true]' '[.[0].command, .[2].id, (.[:-1] | map(.success) | unique), .[-1].success]'
}

test_export_html_writes_a_page() {
	pi-ctl -s ./s.jsonl append '{"role":"user","content":"share me"}'
	run pi-rpc -s ./s.jsonl <<<'{"type":"export_html"}'
	assert_jq pi-session-s.html '.[0].data.path'
	assert_has pi-session-s.html '<h1>share me</h1>'
}

test_wrong_usage_is_refused() {
	run pi-rpc hello
	assert_refused 2 'send a "prompt" command'
	run pi-rpc --mode json
	assert_refused 2 'takes rpc'
	echo text >notes.jsonl
	run pi-rpc --session notes.jsonl
	assert_refused 2 notes.jsonl
}

test_the_end_of_input_aborts_everything_and_removes_a_temporary_session() {
	start_rpc --no-session
	start_held_run
	send bash '"command":"cat gate"'
	end_rpc
	assert_status 0
	assert_jq '[true,true]' 'map(.aborted // .data.cancelled | values)'
	assert_command_gone
	assertEquals 'files left' '' "$(ls "$TMPDIR")"
}

test_a_signal_aborts_the_run() {
	start_rpc
	start_held_run
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	assert_jq '["agent_settled",true]' '.[-1] | [.type, .aborted]'
	assert_command_gone
}

test_a_second_signal_kills_a_run_that_is_slow_to_end() {
	start_rpc --before-tool 'trap "echo >started" TERM; echo $$ >pid; echo >gate; while :; do sleep 300 & wait; done'
	ask prompt '"message":"run true"'
	await gate
	kill -TERM "$pid"
	await started
	kill -INT "$pid"
	finish "$pid"
	assert_status 130
	assert_command_gone
}

test_a_client_that_stops_reading_holds_the_run_back_and_loses_nothing() {
	mkfifo replies commands
	echo 'range(20000) | {type: "text_delta", contentIndex: 0, delta: "\(.)"}' >deltas.jq
	pi-rpc --llm-cmd 'jq -nc -f deltas.jq; : >streamed; jq -c -f model.jq' <commands >replies &
	track
	exec 7>commands 8<replies
	send prompt '"message":"a"'
	read -r _ <&8
	assertFalse 'the model got to its end' '[ -e streamed ]'
	timeout 30 sed '/"type":"agent_settled"/q' <&8 >out
	exec 7>&- 8<&-
	finish "$pid"
	assert_jq true 'map(.assistantMessageEvent.delta | values | tonumber) == [range(20000)]'
}

test_nothing_outlives_a_killed_server_and_the_session_is_whole() {
	start_rpc --session ./s.jsonl
	start_held_run
	mv pid tool-pid
	send bash '"command":"echo $$ >pid; echo >started; cat gate"'
	await started
	local process children
	children=$(pgrep -P "$pid" -x 'pi-loop|pi-tool')
	{ kill -KILL "$pid" && wait "$pid"; } 2>/dev/null
	for process in $children "$(<pid)" "$(<tool-pid)"; do
		eventually "process $process was left behind" has_ended "$process"
	done
	assert_jq true 'map(select(.message.role == "toolResult"))[0].message.isError' s.jsonl
}

test_a_closed_output_ends_it() {
	mkfifo replies commands
	pi-rpc <commands >replies &
	track
	exec 7>commands
	: <replies
	finish "$pid"
	assert_status 1
}

. shunit2
