#!/usr/bin/env bash
# Nothing that a run or a server waits for leaves it deaf, and no sender waits in vain.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script
}

has_sockets() {
	[ "$(grep -c ' control$' /proc/net/unix)" -ge "$1" ]
}

test_more_waiters_than_descriptors_all_get_the_status_and_an_abort_gets_through() {
	local waiters=() count=0 waiter
	script "$(held_call)"
	ASAN_OPTIONS+=:detect_leaks=0
	RUN_MARK=$scratch prlimit --nofile=48 pi-loop -s s.jsonl --llm-cmd "$model" go >events 2>loop.err &
	track
	await started
	kill -STOP "$pid"
	for _ in {1..60}; do
		timeout 60 pi-ctl -s s.jsonl wait &
		waiters+=($!)
	done
	eventually 'the waiters did not connect' has_sockets 60
	kill -CONT "$pid"
	run pi-ctl -s s.jsonl state
	assert_jq '["c1"]' '.[0].pendingToolCalls'
	run pi-ctl -s s.jsonl abort
	for waiter in "${waiters[@]}"; do
		wait "$waiter"
		[ $? != 130 ] || count=$((count + 1))
	done
	assertEquals 'waiters that got the status' 60 $count
}

test_a_run_whose_poll_fails_still_hears_a_signal() {
	script "$(held_call)"
	ASAN_OPTIONS+=:detect_leaks=0
	start_loop go
	await started
	prlimit --pid "$pid" --nofile=3:
	kill -TERM "$pid"
	eventually 'the call goes on' grep -q '"agent_end"' events
	prlimit --pid "$pid" --nofile=256: 2>/dev/null
	finish "$pid"
	assert_status 143
}

test_a_wait_for_the_lock_ends_at_a_signal_and_at_max_time() {
	loop first
	# This one stalls while it has the session's lock.
	ASAN_OPTIONS+=:detect_leaks=0
	strace -qqo trace -e trace=fsync -e inject=fsync:delay_enter=60s pi-ctl -s s.jsonl reset &
	track
	eventually 'it has no lock' grep -qs fsync trace
	echo 'max-time 1' >short.profile
	loop --profile short.profile second
	assert_status 3
	assert_has err 'waiting for process'
	start_loop second
	eventually 'the holder is not named' grep -q 'waiting for process' loop.err
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	assertFalse '[ -e request.2 ]'
}

test_a_call_cannot_wait_for_its_own_agent_but_a_service_can() {
	mkfifo answered
	script "$(bash_calls 'pi-queue push --wait help' 'pi-ctl wait')" \
		"$(calls bash '{"command":"pi-queue push -f --wait help >answer; echo >answered","background":"service"}')"
	start_server
	ask_agent go
	assert_jq '[true,true]' ".[0].messages[2:] | map($TEXT | test(\"wait for each other\"))" request.2
	await answered
	assertEquals 'done' "$(cat answer)"
}

test_no_stage_that_a_turn_waits_for_can_wait_for_its_own_agent() {
	local stage
	for stage in before-tool after-tool stop-after-turn transform-context listen-sync; do
		script "$(bash_calls true)"
		loop "--$stage" "pi-ctl wait 2>>$stage; exit 1" go
		assert_has "$stage" 'wait for each other'
	done
}

test_a_reader_of_the_pipes_ends_at_a_signal_while_the_spool_is_locked() {
	local command
	pi-queue push -q -s s.jsonl first
	pi-queue clear -s s.jsonl >/dev/null
	ASAN_OPTIONS+=:detect_leaks=0
	strace -qqo trace -e trace=fsync -e inject=fsync:delay_enter=60s pi-queue push -q -s s.jsonl stalled &
	track
	eventually 'it has no lock' grep -qs fsync trace
	mkfifo input
	for command in serve wait; do
		pi-queue $command -s s.jsonl <>input 2>$command.err &
		track
		eventually 'there is no pipe' test -p s.jsonl.d/steer
		run bash -c 'echo piped >s.jsonl.d/steer'
		eventually 'the holder is not named' grep -q 'waiting for process' $command.err
		kill -TERM "$pid"
		finish "$pid"
		assert_status 143
		assert_has $command.err piped
	done
}

# hang PROGRAM OPTION: from now on pi-loop finds a PROGRAM that never ends if it is given OPTION.
hang() {
	mkdir -p "$scratch/bin"
	cp "$build/bin/pi-loop" "$scratch/bin"
	printf '#!/bin/sh\ncase " $* " in *" %s "*) touch %s/hangs; exec sleep 600 ;; esac\nexec %s "$@"\n' \
		"$2" "$dir" "$build/bin/$1" >"$scratch/bin/$1"
	chmod +x "$scratch/bin/$1"
}

test_a_signal_ends_the_wait_for_the_review_of_a_gates_rules() {
	hang pi-gate --check
	echo 'allow *' >rules
	PATH=$scratch/bin:$PATH start_loop --gate rules go
	eventually 'the review did not start' test -e hangs
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	assert_nothing_left
}

test_max_time_and_signals_end_the_waits_for_the_sandboxs_checks() {
	needs_bubblewrap || return 0
	local records=$HOME/.local/state/pi-toolkit/sandbox/records
	# Without a sandbox's record there is nothing to check.
	script "!mkdir -p $records; touch $records/left; echo '$(say 'done')'"
	hang pi-sandbox --settle
	PATH=$scratch/bin:$PATH start_loop --sandbox go
	eventually 'the check did not start' test -e hangs
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	assert_has loop.err 'could not check'
	hang pi-sandbox --compare
	echo 'max-time 0.3s' >short.profile
	PATH=$scratch/bin:$PATH loop --profile short.profile again
	assert_refused 3 'max-time 0.3s; nothing was sent'
	assert_nothing_left
}

test_max_time_ends_the_wait_for_a_listener_that_stays() {
	loop --max-time 1 --listen 'cat >/dev/null; exec sleep 600' go
	assert_status 3
	assert_has err 'max-time'
	assert_nothing_left
}

test_a_server_whose_folder_is_removed_or_replaced_exits_and_says_why() {
	local change
	for change in 'rm -r s.jsonl s.jsonl.d' 'mv s.jsonl.d old; pi-queue push -q -s s.jsonl kept'; do
		start_server
		ask_agent first
		pi-ctl -s s.jsonl wait
		eval "$change"
		finish "$pid"
		assert_status 1
		assert_has loop.err 'removed or replaced'
	done
	assert_has <(pi-queue list -s s.jsonl) kept
	assert_nothing_left
}

test_a_server_finds_a_message_whose_sender_was_killed_before_it_rang() {
	start_server
	pi-queue push -q -s other.jsonl silent
	ask_agent first
	pi-ctl -s s.jsonl wait
	mv other.jsonl.d/spool/* s.jsonl.d/spool
	eventually 'the message was not taken' has_settled 2
	assert_has request.2 silent
}

test_an_idle_servers_queue_stage_is_started_again() {
	start_server
	ask_agent first
	pi-ctl -s s.jsonl wait
	local stage
	stage=$(pgrep -P "$pid" -x pi-queue)
	kill -KILL "$stage"
	eventually 'the stage lives' has_ended "$stage"
	run bash -c 'echo piped >s.jsonl.d/steer'
	eventually 'the line was not taken' has_settled 2
	assert_has request.2 piped
}

test_each_sender_has_a_servers_turns_to_itself() {
	local step name askers=() statuses=
	step=$(bash_calls true)
	script "$(held_call)" "$(say zero)" "$step" "$step" "$(say one)" "$step" "$step" "$step" "$step" "$(say three)"
	start_server --max-turns 3
	pi-queue push -s s.jsonl first
	await started
	for name in one two three; do
		timeout 60 pi-queue push -f --wait -s s.jsonl $name >"$name.out" 2>/dev/null &
		askers+=($!)
		eventually "$name was not queued" grep -qrs $name s.jsonl.d/spool
	done
	release go
	for name in "${askers[@]}"; do
		wait "$name"
		statuses+=$?
	done
	assertEquals '030 one three' "$statuses $(cat one.out three.out | xargs)"
}

test_a_push_is_delivered_once_whatever_the_queue_command() {
	local command
	for command in 'echo {}' 'cat | pi-queue serve' 'resident:jq -c --unbuffered {}'; do
		rm -rf s.jsonl*
		script "$(bash_calls 'pi-queue push now; pi-queue push -f later')"
		loop --queue-cmd "$command" go
		assert_transcript 'user:go assistant: toolResult:(no output) user:now assistant:done user:later assistant:done'
		assertEquals '' "$(queued)"
	done
	start_server --queue-cmd 'echo {}'
	ask_agent served
	assert_answered 'done'
}

test_a_message_that_a_stage_gave_away_outlasts_the_run_that_only_looked_at_it() {
	echo "{\"messages\":[$(user later)]}" >inbox
	loop --queue-cmd 'if grep -q follow-up; then cat inbox; : >inbox; fi' \
		--stop-after-turn 'echo "{\"stop\":true}"' go
	assertEquals later "$(queued)"
	rm -r s.jsonl*
	script "!echo '{\"messages\":[$(user steer)]}' >inbox; echo '$(say one)'"
	loop --queue-cmd 'cat inbox; : >inbox' --stop-after-turn "jq '{continue: (select(.turn == 1) | \"more\")}'" go
	assert_transcript 'user:go assistant:one user:steer user:more assistant:done'
}

test_only_a_before_tool_hook_is_told_that_a_front_end_shows_questions() {
	# shellcheck disable=SC2016 # for the stages
	local tell='echo "${PI_QUESTION_RECORDS-unset}" >>told'
	script "$(bash_calls "$tell")"
	PI_QUESTION_RECORDS=1 loop --before-tool "$tell" --after-tool "$tell" --until "$tell" go
	assertEquals '1 unset unset unset' "$(xargs <told)"
}

test_max_time_ends_the_wait_for_a_file_that_is_a_silent_pipe() {
	mkfifo silent
	for option in --schema=silent --gate=silent --context=silent @silent --{,append-}system-prompt=silent; do
		loop "$option" --max-time 0.3s go
		assert_refused 3 max-time
		assert_nothing_left
	done
	printf '%s\n' 'system-prompt silent' 'max-time 0.3s' >silent.profile
	loop --profile silent.profile go
	assert_refused 3 max-time
}

. shunit2
