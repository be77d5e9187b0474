#!/usr/bin/env bash
# What a --stop-after-turn hook can say, and --until, which is such a hook.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

CHECK='echo >>checks; echo "not fixed"; test -e fixed'

before_each() {
	: >checks
}

assert_checks() {
	assertEquals 'checks' "$1" "$(wc -l <checks)"
}

assert_requests() {
	assertEquals requests "$1" "$(find . -name 'request.*' | wc -l)"
}

test_would_stop_is_said_only_when_the_run_is_about_to_end() {
	script "$(bash_calls true)"
	pi-queue push -q -f -s s.jsonl later
	loop --stop-after-turn 'cat >>asked' go
	assert_jq '[null,null,true]' 'map(.wouldStop)' asked
}

test_continue_becomes_a_user_message_and_fail_ends_the_run() {
	script
	loop --stop-after-turn "jq -c 'if .turn == 1 then {continue: \"more\"} else {fail: \"not good enough\"} end'" go
	assert_status 1
	assert_has err 'not good enough'
	assert_transcript 'user:go assistant:done user:more assistant:done'
	assert_jq '[1,"error"]' '[(map(select(.type == "agent_end")) | length), last.reason]'
	assert_jq 'turn_end turn_start message_start' "$OUTLINE | split(\" \") | .[index(\"turn_end\"):][:3] | join(\" \")"
}

test_a_check_is_shown_as_a_check_and_undo_passes_over_its_message() {
	mkdir project
	script "$(bash_calls 'touch early')" "$(say soon)" "$(say really)" "$(bash_calls 'touch fixed')"
	loop -C project --checkpoint --until 'test -e fixed' --max-turns 1 go
	loop
	assert_jq '[false,false,true]' 'map(select(.type == "check_end").passed)'
	pi-render <out >shown
	assert_has shown '✗ check'
	assert_has shown '✓ the check passed'
	assert_lacks shown '> '
	run pi-ctl -s s.jsonl undo
	assertEquals '' "$(ls project)"
}

test_a_continue_that_the_budget_keeps_back_is_answered_by_the_next_run() {
	script
	loop --max-turns 1 --stop-after-turn "echo '{\"continue\":\"more\"}'" go
	assert_status 3
	loop
	assert_transcript 'user:go assistant:done user:more assistant:done'
}

test_a_failed_check_goes_to_the_model_until_it_passes() {
	script "$(say 'I am done')" "$(bash_calls 'touch fixed')" "$(say really)"
	loop -p --until "$CHECK" go
	assert_status 0
	assertEquals really "$(cat out)"
	assert_checks 2
	assertContains "$(jq -r ".messages[-1] | $TEXT" request.2)" $'status 1. Its output:\n\nnot fixed'
}

test_it_gives_up_after_three_failures_with_no_call_between_them() {
	script "$(say 1)" "$(say 2)" "$(bash_calls true)"
	loop -p --until "$CHECK" go
	assert_status 1
	assertEquals '' "$(cat out)"
	assert_has err 'gave up'
	assert_checks 5
}

test_the_model_gets_the_end_of_a_long_output_with_secrets_masked() {
	export DEPLOY_TOKEN=made-up-1234567890
	script
	# shellcheck disable=SC2016 # for the check's shell
	loop --max-turns 2 --until 'seq 100000; echo "$DEPLOY_TOKEN" last >&2; exit 7' go
	unset DEPLOY_TOKEN
	assert_lacks s.jsonl made-up
	assert_jq true ".[0].messages[-1] | $TEXT | length < 9000 and test(\"status 7(?s:.*)output:\n\n9....\n(?s:.*) last$\")" request.2
}

test_the_check_stays_with_its_prompt_until_it_passes() {
	script "$(bash_calls true)" "$(say early)" "$(bash_calls 'touch fixed')"
	loop --until "$CHECK" --max-turns 1 go
	assert_status 3
	loop
	assert_status 0
	assert_checks 2
	rm fixed
	loop --finish
	assert_status 0
	assert_checks 2
}

test_finish_does_not_call_an_unchecked_answer_finished() {
	script
	loop --until "$CHECK" go
	assert_status 1
	loop -p --finish go
	assert_status 1
	assert_checks 6
	touch fixed
	loop -p --finish go
	assert_status 0
	assertEquals 'done' "$(cat out)"
	assert_requests 5
}

test_a_run_killed_during_the_check_is_checked_by_the_next() {
	script
	# shellcheck disable=SC2016 # for the check's shell
	loop --until 'echo >>checks; [ -e fixed ] || kill -KILL $PI_LOOP_PID' go
	assert_status 137
	touch fixed
	loop -p
	assert_status 0
	assert_checks 2
	assert_nothing_left
}

test_a_new_prompt_drops_the_check() {
	local how
	for how in 'loop other' 'echo other | loop' \
		'pi-ctl -s s.jsonl reset; pi-queue push -q -s s.jsonl other; loop'; do
		script
		loop --until "$CHECK" --max-turns 1 go
		: >checks
		eval "$how"
		loop --finish
		assert_status 0
		assert_checks 0
	done
}

test_a_stop_before_the_check_passed_is_a_failure() {
	local stop=(--stop-after-turn "echo '{\"stop\":true}'")
	script "$(bash_calls 'touch fixed')"
	loop --until "$CHECK" "${stop[@]}" go
	assert_status 1
	assert_has err --until
	loop "${stop[@]}"
	assert_status 0
}

test_a_message_that_is_cleared_at_the_last_moment_does_not_skip_the_check() {
	script
	pi-queue push -q -f -s s.jsonl later
	loop --until "$CHECK" --stop-after-turn 'pi-queue clear >/dev/null' go
	assert_status 1
}

test_a_typed_answer_counts_only_once_the_check_passes() {
	echo '{"type":"integer"}' >n.json
	script "$(calls answer '{"value":1}')" "$(bash_calls 'touch fixed')" "$(calls answer '{"value":2}')"
	loop -p --schema n.json --until "$CHECK" go
	assert_status 0
	assertEquals 2 "$(cat out)"
}

test_the_check_runs_in_the_sandbox() {
	needs_bubblewrap || return 0
	script
	loop --sandbox --until "touch inside; touch '$HOME/outside'; true" go
	assert_status 0
	assertTrue "[ -e inside ] && [ ! -e '$HOME/outside' ]"
}

test_undo_takes_back_what_the_check_changed() {
	mkdir project
	script
	loop -C project --checkpoint --until 'touch built' go
	assertTrue '[ -e project/built ]'
	run pi-ctl -s s.jsonl undo
	assertFalse '[ -e project/built ]'
}

test_time_ends_a_check_that_hangs() {
	script
	loop --until 'sleep 600' --max-time 1 go
	assert_status 3
	assert_nothing_left
}

test_a_waiter_on_a_server_gets_status_0_only_after_the_check() {
	script "$(held_call)"
	start_loop --serve --until "$CHECK"
	local server=$pid
	pi-queue push -q -s s.jsonl --wait one >waiter 2>&1 &
	track
	await started
	pi-queue push -q -f -s s.jsonl two
	release go
	finish "$pid"
	assert_status 1
	kill "$server"
	finish "$server"
}

test_a_user_can_give_the_hook_itself_and_a_profile_can_give_the_check() {
	script
	loop --stop-after-turn "resident:pi-until '$CHECK'" go
	assert_status 1
	assert_checks 3
	mkdir team
	# shellcheck disable=SC2016 # for the check's shell
	echo 'until test -e "$PI_PROFILE_DIR/p"' >team/p
	loop --profile team/p again
	assert_status 0
}

test_an_empty_check_is_refused() {
	script
	loop --until ' ' go
	assert_refused 2 --until
}

# With kills and aborts at random moments, status 0 means that the check passed after the last change.
test_status_0_means_that_the_check_passed_last() {
	local round first
	cat >model <<-'END'
		read -r RANDOM _ < <(echo "$SEED" | cat - log | cksum)
		case $((RANDOM % 8)) in
		0) echo killed >>log && kill -KILL "$PI_LOOP_PID" ;;
		1) echo aborted >>log && kill -TERM "$PI_LOOP_PID" ;;
		2 | 3) cat mend.json ;;
		4) cat break.json ;;
		*) echo said >>log && cat say.json ;;
		esac
	END
	cat >check <<-'END'
		read -r RANDOM _ < <(echo "$SEED" | cat - log | cksum)
		((RANDOM % 5)) || { echo killed >>log && kill -KILL "$PI_LOOP_PID" && exit; }
		[ -e fixed ] && echo passed >>log || ! echo failed >>log
	END
	bash_calls 'touch fixed; echo changed >>log' >mend.json
	bash_calls 'rm -f fixed; echo changed >>log' >break.json
	say ok >say.json
	model='bash model'
	for ((round = 0; round < ${ROUNDS:-6}; round++)); do
		rm -rf s.jsonl* fixed && echo "$round" >log
		first=(--until 'bash check' go) status=1
		while ((status && $(wc -l <log) < 200)); do
			SEED=${SEED:-1} loop --finish "${first[@]}" 2>/dev/null
			first=()
		done
		assertEquals "round $round: $(xargs <log)" '0 passed' "$status $(tail -n 1 log)"
	done
	assert_nothing_left
}

# shellcheck source=/dev/null
. shunit2
