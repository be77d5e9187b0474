#!/usr/bin/env bash
# Several senders on one session: whose answer a waiter gets, and what a clear can still remove.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script
	declare -gA askers=()
}

is_queued() {
	pi-queue list -s s.jsonl 2>/dev/null | grep -q "\"$1\""
}

# ask NAME [OPTION...]: a push --wait of the text NAME, in the background, once it is queued.
ask() {
	pi-queue push -q -s s.jsonl --wait --id "$1" "${@:2}" "$1" >"$1.out" 2>"$1.err" &
	track
	askers[$1]=$pid
	eventually "$1 was not queued" is_queued "$1"
}

# assert_answer NAME STATUS TEXT
assert_answer() {
	finish "${askers[$1]}"
	assertEquals "$1: $(cat "$1.err")" "$2 $3" "$status $(cat "$1.out")"
}

# assert_asked_again NAME STATUS TEXT
assert_asked_again() {
	run pi-queue push -s s.jsonl --wait --id "$1" "$1"
	assertEquals "$1 again: $(cat err)" "$2 $3" "$status $(cat out)"
}

killed_call() {
	bash_calls 'kill -9 $PI_LOOP_PID'
}

test_each_follow_up_gets_its_own_answer_at_once_whatever_comes_later() {
	script "$(say 'for ann')" "$(bash_calls true)" "$(say 'for bob')" "$(held_call)" "$(fails 'no luck')"
	ask ann -f
	ask bob -f
	ask cy -f
	start_loop --serve
	await started
	assert_answer ann 0 'for ann'
	assert_answer bob 0 'for bob'
	release go
	assert_answer cy 1 ''
	assert_asked_again ann 0 'for ann'
	assert_asked_again bob 0 'for bob'
}

test_steering_shares_the_answer_that_it_comes_before_and_no_other() {
	script "$(bash_calls true)" "$(say 'for both')" "$(say 'for cy')"
	ask ann
	ask bob
	ask cy
	loop
	assert_answer ann 0 'for both'
	assert_answer bob 0 'for both'
	assert_answer cy 0 'for cy'
}

test_an_answer_that_was_cut_off_is_a_failure_even_if_the_run_goes_on() {
	script "$(say half | jq -c '.message.stopReason = "length"')" "$(say whole)"
	ask ann -f
	ask bob -f
	loop
	assert_answer ann 1 half
	assert_answer bob 0 whole
}

test_a_reply_is_no_answer_until_the_check_has_passed() {
	ask ann
	ask bob -f
	loop --until false
	assert_status 1
	assert_answer ann 1 ''
	assert_has ann.err 'the check failed'
}

test_a_killed_job_is_not_answered_by_another_prompt() {
	local between
	for between in 'pi-ctl -s s.jsonl reset' true; do
		rm -rf s.jsonl s.jsonl.d
		script "$(killed_call)" "$(say other)"
		pi-queue push -q -s s.jsonl --id job job
		loop
		$between
		loop 'another prompt'
		assert_status 0
		assert_asked_again job 137 ''
	done 2>/dev/null
}

test_a_killed_job_is_answered_by_the_run_that_resumes_it_on_its_own_branch_only() {
	script "$(say first)" "$(killed_call)" "$(say elsewhere)"
	loop earlier
	pi-queue push -q -s s.jsonl --id job job
	loop 2>/dev/null
	cp -a s.jsonl killed.jsonl
	pi-ctl -s s.jsonl branch --at "$(pi-ctl -s s.jsonl messages --entries | jq -rn input.id)"
	loop
	assert_asked_again job 137 ''
	mv killed.jsonl s.jsonl
	loop
	assert_asked_again job 0 'done'
}

test_a_clear_between_a_take_and_the_store_says_that_it_came_too_late() {
	pi-queue push -q -s s.jsonl taken
	pi-queue push -q -s s.jsonl -f cleared
	loop --listen-sync 'resident:while read -r event; do
		case $event in *turn_start*) pi-queue clear >removed 2>said; echo $? >code ;; esac; echo {}; done'
	assert_transcript 'user:taken assistant:done'
	assert_jq cleared "map(.message | $TEXT) | join(\" \")" removed
	assert_has said 'too late for 1'
	assertEquals 1 "$(cat code)"
}

test_a_message_that_a_killed_run_has_stored_is_not_shown_as_cleared() {
	pi-queue push -q -s s.jsonl stored
	cp -r s.jsonl.d/spool unacknowledged
	loop
	cp unacknowledged/* s.jsonl.d/spool
	run pi-queue clear -s s.jsonl
	assert_refused 1 'too late'
}

test_clear_takes_ids() {
	pi-queue push -q -s s.jsonl one
	pi-queue push -q -s s.jsonl two
	run pi-queue clear -s s.jsonl "$(pi-queue list -s s.jsonl | jq -rn input.id)" gone
	assert_jq one "map(.message | $TEXT) | join(\" \")"
	assertTrue 'is_queued two'
	assert_status 1
	assert_has err 'no message gone waits'
}

test_a_sender_is_told_that_the_session_was_deleted() {
	script "$(bash_calls 'rm s.jsonl')"
	ask ann
	loop
	assert_answer ann 1 ''
	assert_has ann.err removed
	assertNotContains "$(cat ann.err)" 'go on with'
}

test_a_sender_is_told_why_the_server_refused_to_run() {
	echo 'max-turns 5' >profile
	ask ann
	start_loop --serve --profile ./profile
	assert_answer ann 0 'done'
	pi-ctl -s s.jsonl wait
	echo 'bogus 1' >profile
	ask bob
	assert_answer bob 2 ''
	assert_has bob.err bogus
}

test_attachments_count_toward_the_limit_of_a_message() {
	yes | head -c 9000000 >large
	run pi-queue push -s s.jsonl --attach large --attach large hi
	assert_refused 2 '16 MiB'
	assertFalse 'is_queued role'
}

test_a_waiter_learns_that_the_session_was_deleted_or_moved() {
	ask ann
	rm -r s.jsonl.d
	assert_answer ann 1 ''
	ask bob
	mv s.jsonl.d t.jsonl.d
	assert_answer bob 1 ''
	assert_has bob.err 'still queued'
}

test_random_senders_kills_clears_and_resets() {
	BUILD=$build SEED=${SEED:-1} STEPS=80 run "$root/tests/torture/senders"
	assertEquals "$(cat out err)" 0 "$status"
}

. shunit2
