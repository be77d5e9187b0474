#!/usr/bin/env bash
# Parts of a run that die at awkward moments, which the random faults of tests/torture rarely find.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"

# A command that gives its id and its parent's in the file ids, and never ends.
HELD='echo $$ $PPID >ids; echo >started; exec sleep 600'

is_reaped() {
	! ps -p "$1" >/dev/null
}

# kill_watcher_then_owner OWNER: the process in the file ids must not outlive them.
kill_watcher_then_owner() {
	local held watcher
	read -r held _ <ids
	watcher=$(pgrep -x -P "$1" pi-watch)
	kill -KILL "$watcher"
	eventually 'the watcher was not replaced' is_reaped "$watcher"
	kill -KILL "$1"
	eventually 'a process was left' has_ended "$held" || kill -KILL "$held"
}

test_a_stage_dies_with_the_run_even_after_the_watcher_was_killed() {
	mkfifo started
	script "!$HELD"
	start_loop go
	await started
	kill_watcher_then_owner "$pid"
	finish "$pid"
	assert_status 137
}

test_a_command_dies_with_its_call_even_after_the_watcher_was_killed() {
	local call
	mkfifo started
	script "$(bash_calls "$HELD")"
	start_loop go
	await started
	read -r _ call <ids
	kill_watcher_then_owner "$call"
	finish "$pid"
	assert_status 0
}

# The stage takes the 64 calls that may run at once, stops reading, answers one and is killed.
test_calls_on_a_tool_stage_that_dies_end_before_it_is_started_again() {
	local arguments=()
	cat >stage <<-'END'
		answer() { echo "{\"type\":\"result\",\"toolCallId\":\"$1\",\"content\":\"ran\"}"; }
		read -r request
		case $request in *c65*) answer c65 && exit ;; esac
		echo '{"type":"tools","tools":[{"name":"t"}]}'
		for _ in $(seq 64); do read -r request; done
		exec <&-
		answer c1
		cat go
		kill -KILL $$
	END
	mkfifo go
	for _ in {1..65}; do arguments+=(t '{}'); done
	script "$(calls "${arguments[@]}")"
	start_loop --tool-cmd 'resident:. ./stage' go
	eventually 'no call ended' grep -q tool_execution_end events
	release go
	finish "$pid"
	assert_status 0
	assert_jq '["c1","c65"]' "$RESULTS | map(select(.isError | not).toolCallId)" events
	assert_jq 63 "$RESULTS | map(select($TEXT | test(\"outcome is unknown\"))) | length" events
}

test_a_model_that_dies_leaves_what_it_streamed_however_alike_its_deltas_look() {
	local text='{"type":"text_delta","contentIndex":0,"delta":'
	local call='{"type":"toolcall_delta","contentIndex":2,"delta":'
	script "$(printf '%s\n' "$text"{'"a"','"b\""','"c","contentIndex":1','"d"',7,'"e"','"f"'}\} \
		"$call"{'"x"','"y"'}\})"
	loop go
	assert_status 1
	assert_jq '["ab\"def","c"]' "$ENDED | .[-1].content | map(.text)"
	assert_jq 9 'map(select(.type == "message_update")) | length'
}

. shunit2
