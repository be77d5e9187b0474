#!/usr/bin/env bash
# pi-ctl when a write fails or a process is killed: the status is true, and nothing is half done.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script
}

test_wait_reports_a_failed_run_that_could_not_note_its_status() {
	local session
	loop go
	for session in s.jsonl new.jsonl; do
		limited 0 pi-loop -s "$session" --llm-cmd "$model" more
		assert_status 1
		run pi-ctl -s "$session" wait
		assert_refused 1 'could not record its status'
	done
	loop again
	run pi-ctl -s s.jsonl wait
	assert_status 0
}

test_a_fork_that_is_killed_or_runs_out_of_room_is_absent_and_can_be_made_again() {
	user "$(printf %0100000d 0)"{1..30} | pi-ctl -s s.jsonl append
	pi-ctl -s s.jsonl set thinking high
	traced -e inject=write:signal=KILL:when=2 pi-ctl -s s.jsonl fork ./f.jsonl 2>/dev/null
	assert_status 137
	assertFalse 'after a kill' 'test -e f.jsonl'
	limited 200 pi-ctl -s s.jsonl fork ./f.jsonl
	assert_refused 1 'cannot write'
	assertFalse 'after a failed write' 'test -e f.jsonl'
	run pi-ctl -s s.jsonl fork ./f.jsonl
	run pi-ctl -s f.jsonl state
	assert_jq '[30,"high"]' '.[0] | [.messageCount, .thinkingLevel]'
}

test_a_change_that_does_not_fit_changes_nothing_now_or_later() {
	local change
	user "$(printf %06000d 0)" | pi-ctl -s s.jsonl append
	cp s.jsonl before
	for change in append 'messages --replace'; do
		# shellcheck disable=SC2086 # a command and its flag
		limited 8 pi-ctl -s s.jsonl $change < <(user one "$(printf %04000d 0)")
		assert_refused 1 'nothing was changed'
		assertTrue "$change" 'cmp before s.jsonl'
	done
	loop go
	assert_jq 2 '.[0].messages | length' request.1
}

test_a_system_message_is_refused_wherever_messages_come_in() {
	local command
	loop go
	for command in 'pi-ctl append' 'pi-ctl messages --replace' 'pi-queue push --json' 'pi-loop --llm-cmd false --context -'; do
		# shellcheck disable=SC2086 # a command and its flags
		run $command -s s.jsonl < <(user fine && echo '{"role":"system","content":"rule"}')
		assert_refused 2 --system-prompt
	done
	assert_transcript 'user:go assistant:done'
	assertEquals '' "$(pi-queue list -s s.jsonl)"
}

test_a_hard_link_to_a_running_session_is_no_way_to_write_it() {
	local round
	for round in 'a new session' 'an old one'; do
		script "$(held_call)"
		start_loop go
		await started
		ln -f s.jsonl l.jsonl
		run pi-loop -s ./l.jsonl --llm-cmd "$model" too
		assert_has err 'under another name'
		run pi-ctl -s l.jsonl append "$(user too)"
		assert_refused 75 'under another name'
		release go
		finish "$pid"
		assertEquals "$round" 0 "$status"
		rm l.jsonl
	done
	assert_lacks s.jsonl '"too"'
	ln s.jsonl l.jsonl
	run pi-loop -s ./l.jsonl --llm-cmd "$model" too
	assert_status 0
}

. shunit2
