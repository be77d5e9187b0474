#!/usr/bin/env bash
# What hooks may reply, and what happens when a stage replies wrongly, twice, late or for ever.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/screen.sh
. "$root/tests/support/screen.sh"

first_result() {
	jq -rs "$RESULTS | .[0] | $TEXT" out
}

# replying JSON: a hook that always prints it.
replying() {
	printf "echo '%s'" "$1"
}

test_a_before_tool_reply_that_decides_nothing_blocks_and_its_fields_are_named() {
	local reply
	for reply in '{"blocked":true}' '{"decision":"block"}' '{"allow":false}' '{"reason":"no"}' \
		'{"terminate":true}' '{"stop":true}' '{"args":"rm"}' '{"block":"yes"}'; do
		script "$(bash_calls 'touch ran')"
		loop --before-tool "$(replying "$reply")" go
		assertFalse "$reply let the call run" '[ -e ran ]'
		assertContains "$(first_result)" "$(jq 'keys[0]' <<<"$reply")"
	done
}

test_with_print_a_before_tool_hook_that_fails_is_named_on_stderr() {
	script "$(bash_calls true)"
	loop -p --before-tool "$(replying '{"deny":true}')" go
	assert_has err 'a call was blocked, as the before-tool hook'
	script "$(bash_calls true)"
	loop -p --before-tool "$(replying '{"block":true}')" go
	assertEquals 'a block is no failure' '' "$(<err)"
}

test_a_before_tool_reply_that_decides_may_have_other_fields() {
	local hook
	for hook in cat true "$(replying '{}')" "$(replying '{"block":false,"note":1}')" \
		"$(replying '{"block":null}')"; do
		script "$(bash_calls 'echo ran')"
		loop --before-tool "$hook" go
		assertEquals "$hook" ran "$(first_result)"
	done
}

test_an_after_tool_hook_that_echoes_its_request_withholds_the_result() {
	local hook
	for hook in "jq -c '.result.content[0].text = \"hidden\"'" cat "$(replying '{"text":"x"}')"; do
		script "$(bash_calls 'echo $((6 * 7))x')"
		loop --after-tool "$hook" go
		assert_lacks request.2 42x
		assertContains "$(first_result)" 'decides nothing'
	done
	script "$(bash_calls 'echo seen')"
	loop --after-tool "$(replying '{"isError":true}')" go
	assert_jq '[true,"seen\n"]' "$RESULTS | .[0] | [.isError, $TEXT]"
}

test_a_stop_reply_that_decides_nothing_fails_the_run() {
	local reply
	for reply in '{"done":true}' '{"continue":true}' '{"fail":""}'; do
		script
		loop --stop-after-turn "$(replying "$reply")" go
		assert_status 1
		assert_has err "$(jq 'keys[0]' <<<"$reply")"
	done
}

test_args_replace_the_arguments_for_later_hooks_the_gate_and_the_tool() {
	local rewrite="jq -c '{args: {command: (.args.command | sub(\"one\"; \"two\")), timeout: \"5\"}}'"
	script "$(bash_calls 'echo one')"
	loop --before-tool "$rewrite" --before-tool 'cat >seen' go
	assertEquals two "$(first_result)"
	assert_jq '[{"command":"echo two","timeout":5},"echo one"]' \
		'.[0] | [.args, .toolCall.arguments.command]' seen
	printf '%s\n' 'deny bash echo two' 'allow *' >rules
	script "$(bash_calls 'echo one')"
	loop --before-tool "$rewrite" --gate rules go
	assert_jq true "$RESULTS | .[0].isError"
}

test_args_that_do_not_fit_the_tool_block_the_call() {
	script "$(bash_calls 'touch ran')"
	loop --before-tool "$(replying '{"args":{"timeout":1}}')" go
	assertFalse '[ -e ran ]'
	assertContains "$(first_result)" 'do not fit'
}

test_an_approval_covers_the_arguments_that_were_shown() {
	local hooks=(--before-tool 'cat rewritten' --before-tool "$(replying '{"defer":true}')")
	script "$(bash_calls 'touch asked')"
	echo '{"args":{"command":"touch shown","timeout":9}}' >rewritten
	loop "${hooks[@]}" go
	pi-ctl -s s.jsonl pending >shown.json
	assert_jq 'touch shown' '.[0].args.command' shown.json
	pi-ctl -s s.jsonl approve 2>/dev/null
	echo '{"args":{"command":"touch other"}}' >rewritten
	loop "${hooks[@]}"
	assert_status 4
	pi-ctl -s s.jsonl pending >shown.json
	assert_jq '{"command":"touch other"}' '.[0].args' shown.json
	pi-ctl -s s.jsonl approve 2>/dev/null
	loop "${hooks[@]}"
	assert_status 0
	assertEquals other "$(ls asked shown other 2>/dev/null)"
}

test_a_block_with_terminate_does_not_go_back_to_the_model() {
	script "$(bash_calls 'touch ran')"
	loop --before-tool "$(replying '{"block":true,"terminate":true,"reason":"enough"}')" go
	assert_status 0
	assertFalse '[ -e ran ] || [ -e request.2 ]'
	assertEquals enough "$(first_result)"
}

test_a_name_in_a_models_own_notation_runs_the_tool_and_hooks_see_the_real_name() {
	local name
	echo inside >file
	for name in functions.read functions.read:0 default_api:read 'read<|channel|>commentary'; do
		script "$(calls "$name" '{"path":"file"}')"
		loop --before-tool 'cat >seen' go
		assertEquals "$name" inside "$(first_result)"
		assert_jq read '.[0].toolCall.name' seen
	done
	script "$(calls functions.read '{"path":"file"}')"
	loop -t bash go
	assertContains "$(first_result)" 'no tool named'
}

test_a_model_that_starts_over_after_an_error_is_taken_at_its_last_reply() {
	script '{"type":"text_delta","contentIndex":1,"delta":"lost"}
{"type":"error","error":{"errorMessage":"503","usage":{"cost":{"total":1}}},"errorKind":"transient"}
{"type":"text_delta","contentIndex":0,"delta":"second"}
{"type":"done","message":{"usage":{"cost":{"total":2}}}}'
	loop go
	assert_status 0
	assert_transcript 'user:go assistant:second'
	assertEquals 'both are paid for' 3 "$(pi-ctl -s s.jsonl stats | jq .cost)"
}

test_a_model_that_answers_twice_fails_the_run() {
	script "$(say one && say two)"
	loop go
	assert_status 1
	assert_has err 'replied twice'
	run pi-loop --llm-cmd "resident:jq -c --unbuffered '$(bash_calls true), $(say stale)'" go
	assert_status 1
	assert_has err 'replied twice'
}

test_a_stage_that_owes_a_reply_is_named_when_time_runs_out() {
	local flag limit
	for flag in before-tool llm-cmd listen-sync; do
		# On a busy machine, time may run out before the stage is asked.
		for limit in 1 4 16; do
			rm -f got
			script "$(bash_calls true)"
			loop "--$flag" 'resident:tee got | jq -c {}' --max-time "$limit" go
			[ ! -s got ] || break
		done
		assert_status 3
		assert_has err "(tee got | jq -c {}) still owed a reply"
	done
}

test_a_hook_that_owes_a_reply_for_ten_seconds_is_named_unless_it_is_asking() {
	script "$(bash_calls true)" "$(bash_calls true)"
	open_screen 100 "pi-loop -p --no-session --llm-cmd \"$model\" go 2>asking.err \
		--before-tool 'echo May it? >/dev/tty; read -r _ </dev/tty'"
	see 'May it?'
	start_loop --before-tool 'resident:jq -c {}' go
	eventually 'the hook was not named' grep -q 'before-tool hook (jq -c {}) has owed' loop.err
	assert_has loop.err --unbuffered
	kill "$pid"
	finish "$pid"
	assertEquals '' "$(cat asking.err)"
	close_screen
}

test_a_stage_that_prints_for_ever_is_stopped_at_a_stated_limit() {
	local delta
	delta=$(jq -nc '{type: "text_delta", contentIndex: 0, delta: ("x" * 50000)}')
	timeout 60 pi-loop --no-session --llm-cmd "yes '$delta'" go >/dev/null 2>err
	assertEquals 1 $?
	assert_has err 'may not exceed 128 MiB'
	script
	loop --transform-context yes go
	assert_status 1
	assert_has err 'may not exceed 128 MiB'
}

# shellcheck source=/dev/null
. shunit2
