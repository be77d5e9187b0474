#!/usr/bin/env bash
# Calls that a hook defers, and decisions that outlive the process.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

DEFER_RISKY="tee -a asked | jq '{defer: (.args.command | test(\"risky\")), reason: \"looks risky\"}'"

guarded() {
	loop --before-tool "$DEFER_RISKY" "$@"
}

# Leaves c1 and c3 deferred, and c2 held back with them.
defer_two() {
	script "$(bash_calls 'echo risky1 >>ran' 'echo plain >>ran' 'echo risky3 >>ran')" "$@"
	guarded go
	assert_status 4
}

assert_ran() {
	assertEquals 'the calls that ran' "$1" "$(sort ran 2>/dev/null | paste -sd ' ')"
}

ctl() {
	run pi-ctl -s s.jsonl "$@"
}

test_a_deferred_batch_is_neither_run_nor_failed() {
	defer_two
	assert_ran ''
	assert_jq '["deferred",0]' "[.[-1].reason, ($RESULTS | length)]"
	assert_has err 'pi-ctl'
	assert_nothing_left
	ctl pending
	assert_jq '{"toolCallId":"c1","toolName":"bash","args":{"command":"echo risky1 >>ran"},"reason":"looks risky"}' '.[0]'
	assert_jq 'c1 c3' 'map(.toolCallId) | join(" ")'
	ctl wait
	assert_status 4
}

test_a_temporary_session_stays_while_its_calls_wait() {
	local kept
	script "$(bash_calls 'echo risky >>ran')"
	TMPDIR=$PWD run pi-loop --no-session --llm-cmd "$model" --before-tool "$DEFER_RISKY" go
	assert_status 4
	kept=$(sed -n "s/.*'pi-ctl -s \(.*\) pending'.*/\1/p" err)
	run pi-ctl -s "$kept" approve
	assert_status 0
	run pi-loop -s "$kept" --llm-cmd "$model" --before-tool "$DEFER_RISKY"
	assert_status 0
	assert_ran risky
}

test_an_approval_does_not_cover_the_same_call_in_an_earlier_reply() {
	script "$(bash_calls 'echo risky >>ran')" "$(bash_calls 'echo risky >>ran')"
	guarded go
	guarded again
	ctl approve
	jq -nc 'first(inputs | select(.message.role == "assistant")) | {type: "custom", id: "back", parentId: .id}' s.jsonl >back
	cat back >>s.jsonl
	guarded
	assert_status 4
	assert_ran ''
}

test_an_approved_call_runs_once_through_the_hooks() {
	defer_two
	ctl approve
	rm asked
	guarded
	assert_status 0
	assert_ran 'plain risky1 risky3'
	assert_jq '[true,null,true]' 'sort_by(.toolCall.id) | map(.approved)' asked
	guarded again
	assert_ran 'plain risky1 risky3'
}

test_an_undecided_call_keeps_the_batch_waiting() {
	defer_two
	ctl approve c1
	loop
	assert_status 4
	assert_ran ''
	assertFalse 'a request was made' '[ -e request.2 ]'
	ctl deny --reason 'not on a Friday' c3
	guarded
	assert_ran 'plain risky1'
	assert_jq true ".[0].messages[-1] | .toolCallId == \"c3\" and .isError and ($TEXT | test(\"not on a Friday\"))" request.2
}

test_a_refused_branch_leaves_the_calls_waiting() {
	defer_two
	ctl branch --at mistyped
	assert_refused 2 mistyped
	ctl pending
	assert_jq 'c1 c3' 'map(.toolCallId) | join(" ")'
}

test_a_refused_or_empty_context_leaves_the_calls_waiting() {
	defer_two
	echo '{"role":"assistant","content":[{"type":"text","text":"hi"}],"stopReason":"stop"}' >earlier
	guarded --context earlier
	assert_refused 2 'give a prompt'
	guarded --context /dev/null
	assert_status 4
	ctl pending
	assert_jq 'c1 c3' 'map(.toolCallId) | join(" ")'
}

test_a_terminal_is_shown_commands_and_diffs_from_any_directory() {
	printf 'one\ntwo\n' >f
	script "$(calls bash '{"command":"true\nc9  read \u001b[2J"}' write '{"path":"f","content":"one\n2\n"}')"
	loop --before-tool "echo '{\"defer\":true,\"reason\":\"why\"}'" go
	(cd / && timeout 60 env script -qec "pi-ctl -s $dir/s.jsonl pending" /dev/null </dev/null) | tr -d '\r' >shown
	assertContains "$(cat shown)" $'c1  bash\n  true\n  c9  read \\u001b[2J\n(why)\n\nc2  write '"$dir/f"
	assertContains "$(cat shown)" $'\n   one\n  -two\n  +2\n(why)'
}

test_the_command_that_is_suggested_works_for_any_path() {
	script "$(bash_calls 'echo risky >>ran')"
	run pi-loop -s "./my \$(job).jsonl" --llm-cmd "$model" --before-tool "$DEFER_RISKY" go
	run sh -c "$(sed -n "s/.*'\(pi-ctl .* pending\)'.*/\1/p" err)"
	assert_jq c1 '.[0].toolCallId'
}

test_a_block_outweighs_an_approval() {
	defer_two
	ctl approve
	guarded --before-tool "echo '{\"block\":true}'"
	assert_ran ''
}

test_a_block_outweighs_a_defer() {
	script "$(bash_calls 'echo risky >>ran')"
	guarded --before-tool "echo '{\"block\":true}'" go
	assert_status 0
	assert_ran ''
}

test_an_approval_does_not_cover_a_later_call_with_the_same_id() {
	defer_two "$(bash_calls 'echo risky4 >>ran')"
	ctl approve
	guarded
	assert_status 4
	assert_ran 'plain risky1 risky3'
}

test_a_new_prompt_denies_what_waits() {
	defer_two
	ctl approve c1
	guarded 'never mind'
	assert_status 0
	assert_ran ''
	assert_jq 'user assistant toolResult toolResult toolResult user' '.[0].messages | map(.role) | join(" ")' request.2
	ctl approve
	assert_refused 1 'no call waits'
}

test_a_queued_message_waits_with_the_calls() {
	defer_two
	pi-queue push -q -s s.jsonl meanwhile
	guarded
	assert_status 4
	ctl approve
	guarded
	assert_jq 'user assistant toolResult toolResult toolResult user' '.[0].messages | map(.role) | join(" ")' request.2
}

test_calls_that_ran_before_the_defer_do_not_run_again() {
	script "$(bash_calls 'echo first >>ran' 'echo risky >>ran' 'echo last >>ran')"
	guarded --tool-execution sequential go
	assert_ran first
	ctl approve
	guarded --tool-execution sequential
	assert_ran 'first last risky'
}

test_a_kill_during_an_approved_call_does_not_repeat_it() {
	mkfifo started
	script "$(bash_calls 'echo risky >>ran; echo >started; exec sleep 600')"
	guarded go
	ctl approve
	start_loop --before-tool "$DEFER_RISKY"
	await started
	kill -KILL "$pid"
	finish "$pid"
	guarded
	assert_status 0
	assert_ran risky
}

test_finish_waits_and_then_goes_on() {
	script "$(bash_calls 'echo risky >>ran')"
	guarded --finish go
	guarded --finish go
	assert_status 4
	ctl approve
	guarded -p --finish go
	assertEquals 'done' "$(cat out)"
	assert_ran risky
}

test_an_approval_from_elsewhere_runs_nothing() {
	defer_two
	ctl approve
	cp -a s.jsonl copy.jsonl && cp -a s.jsonl.d copy.jsonl.d
	run pi-loop -s copy.jsonl --llm-cmd "$model"
	assert_status 4
	assert_ran ''
}

test_a_mistyped_id_decides_nothing() {
	defer_two
	ctl approve c1 c7
	assert_refused 2 c7
	ctl pending
	assert_jq 2 length
}

test_a_change_of_model_does_not_come_between_a_call_and_its_result() {
	defer_two
	ctl set model other/one
	assert_status 0
	ctl approve
	guarded
	assert_ran 'plain risky1 risky3'
	assert_jq other/one '.[0].model' request.2
}

DEFER_OR_BLOCK="jq '.args.command | {defer: test(\"risky\"), block: test(\"bad\")}'"

test_a_run_without_the_hook_does_not_run_what_it_blocked() {
	script "$(bash_calls 'echo risky >>ran' 'echo bad >>ran' 'echo plain >>ran')"
	loop --before-tool "$DEFER_OR_BLOCK" go
	ctl approve
	loop
	assert_status 0
	assert_ran 'plain risky'
}

test_a_run_without_the_hook_defers_what_it_never_saw() {
	script "$(bash_calls 'echo risky >>ran' 'echo bad >>ran')"
	loop --before-tool "$DEFER_OR_BLOCK" --tool-execution sequential go
	ctl approve
	rm s.jsonl.d/settings.json # as if the run was killed before it stored its options
	loop --tool-execution sequential
	assert_status 4
	assert_ran risky
	ctl pending
	assert_jq c2 '.[0].toolCallId'
}

test_approved_calls_do_not_run_in_another_directory_by_accident() {
	defer_two
	ctl approve
	mkdir elsewhere
	run env -C elsewhere pi-loop -s ../s.jsonl --llm-cmd "$model"
	assert_refused 2 '-C'
	run env -C elsewhere pi-loop -s ../s.jsonl --llm-cmd "$model" -C ..
	assert_ran 'plain risky1 risky3'
}

test_waiting_calls_are_found_without_naming_the_session() {
	defer_two
	run pi-ctl list
	assert_has out waiting
	run pi-ctl pending
	assert_jq 'c1 c3' 'map(.toolCallId) | join(" ")'
	run pi-ctl approve
	assert_status 0
	run pi-ctl list --json
	assert_jq '[null]' 'map(.waiting)'
}

# shellcheck source=/dev/null
. shunit2
