# shellcheck shell=bash
# Parts of a run that die at awkward moments, which the random faults of tests/torture rarely find.
. "$(dirname "$0")/harness.sh"
. "$root/tests/scripted.sh"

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

. shunit2
