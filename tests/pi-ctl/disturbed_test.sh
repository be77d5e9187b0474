#!/usr/bin/env bash
# Sessions that are moved, replaced, locked or fed too much, and reading one that has branches.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script
}

test_a_run_whose_file_is_replaced_or_renamed_fails_and_leaves_the_queue() {
	local change
	for change in 'sed -i.bak s/absent// s.jsonl' 'mv s.jsonl t.jsonl'; do
		rm -rf ./*.jsonl*
		script "$(bash_calls "$change; pi-queue push later")"
		loop go
		assert_status 1
		assert_has err 'renamed'
		assertEquals "$change" later "$(pi-queue list -s s.jsonl | jq -r ".message | $TEXT")"
	done
}

test_a_file_that_is_replaced_before_its_sync_keeps_the_message_queued() {
	loop one
	cp s.jsonl older
	pi-queue push -q -s s.jsonl later
	loop --listen-sync 'resident:while read -r event; do
		case $event in *message_end*later*) mv older s.jsonl ;; esac; echo {}; done'
	assert_status 1
	loop
	assert_transcript 'user:one assistant:done user:later assistant:done'
}

test_a_session_that_moves_with_its_folder_goes_on() {
	script "$(bash_calls 'mv s.jsonl t.jsonl; mv s.jsonl.d t.jsonl.d')"
	loop go
	assert_status 0
	assert_transcript 'user:go assistant: toolResult:(no output) assistant:done' t.jsonl
}

test_a_run_without_its_folder_still_holds_the_session_and_can_be_aborted() {
	script "$(held_call)"
	start_loop go
	await started
	rm -r s.jsonl.d
	loop second
	assert_refused 75 "process $pid"
	run pi-ctl -s s.jsonl reset
	assert_refused 75 'already running'
	run pi-ctl -s s.jsonl state
	assert_jq true '.[0].running'
	run pi-queue push -s s.jsonl later
	assert_refused 0 'does not read this queue'
	run pi-ctl -s s.jsonl cancel
	assert_refused 1 "process $pid"
	run timeout 0.3 pi-ctl -s s.jsonl wait
	assert_status 124
	run pi-ctl -s s.jsonl abort
	assert_status 0
	finish "$pid"
	assert_status 130
}

test_a_link_to_nothing_creates_no_session() {
	ln -s nowhere s.jsonl
	loop go
	assert_refused 2 'cannot find'
	assertEquals 'nowhere*' "$(echo nowhere*)"
}

test_state_says_that_a_run_was_killed() {
	script "$(bash_calls 'kill -9 $PI_LOOP_PID')"
	loop go 2>/dev/null
	run pi-ctl -s s.jsonl state
	assert_jq '[137,"the run was killed"]' '.[0] | [.status, .errorMessage]'
}

# As $holder, a pi-ctl that holds the session's lock while it waits to read its settings.
hold_lock() {
	mkfifo s.jsonl.d/settings.json
	pi-ctl -s s.jsonl set thinking low 2>/dev/null &
	track
	holder=$pid
	exec 7>s.jsonl.d/settings.json
	rm s.jsonl.d/settings.json
}

test_a_wait_for_a_lock_names_the_holder_and_ends_at_a_signal_or_the_time_limit() {
	loop one
	hold_lock
	pi-ctl -s s.jsonl state >/dev/null 2>state.err 7>&- &
	track
	start_loop two 7>&-
	eventually 'pi-loop did not name the holder' grep -q "process $holder" loop.err
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	eventually 'pi-ctl did not name the holder' grep -q "process $holder" state.err
	loop --max-time 0.1 two
	assert_status 3
	exec 7>&-
}

test_cancel_says_that_it_waits_for_a_stopped_run() {
	script "$(held_call)"
	start_loop go
	local agent=$pid
	await started
	kill -STOP "$agent"
	pi-ctl -s s.jsonl cancel 2>said &
	track
	eventually 'the agent was not named' grep -q "process $agent" said
	kill -CONT "$agent"
	finish "$pid"
	assert_status 0
	finish "$agent"
}

# A server that is stopped while it still holds a lock would hold up every command.
stop_idle_server() {
	kill -STOP "$pid"
	timeout 2 pi-ctl -s s.jsonl state 2>/dev/null | grep -q '"running":false' && return
	kill -CONT "$pid"
	return 1
}

test_a_repeated_approve_wakes_the_server_that_the_first_did_not_reach() {
	script "$(bash_calls 'touch ran')"
	start_loop --serve --before-tool "jq -c '{defer: true}'"
	run pi-queue push -q -s s.jsonl --wait go
	assert_status 4
	pi-ctl -s s.jsonl wait
	eventually 'the server stayed busy' stop_idle_server
	mv s.jsonl.d/wake unheard
	pi-ctl -s s.jsonl approve
	mv unheard s.jsonl.d/wake
	run pi-ctl -s s.jsonl approve
	assert_status 0
	kill -CONT "$pid"
	eventually 'the call never ran' test -e ran
}

test_endless_messages_are_refused_by_a_named_limit() {
	local reader cap=true
	! can_cap_memory || cap='ulimit -v 1000000'
	for reader in 'pi-ctl -s s.jsonl append' 'pi-loop -s s.jsonl --llm-cmd false --context - go' \
		'pi-loop -s s.jsonl --llm-cmd false --prompt-json'; do
		run bash -c "$cap; yes '{\"role\":\"x\"}' | $reader"
		assert_refused 2 'limit of 250000 messages'
	done
	assertFalse 'a session was made' '[ -s s.jsonl ]'
}

test_readers_of_a_session_file_take_its_current_branch() {
	script "$(say forgotten)" "$(say kept)" "$(say 'taken back')"
	loop secret
	pi-ctl -s s.jsonl reset
	loop one
	loop two
	pi-ctl -s s.jsonl branch --before "$(pi-ctl -s s.jsonl messages --entries | jq -rs '.[2].id')"
	assertEquals 'kept kept' "$(pi-render -p -s s.jsonl) $(pi-render -p <s.jsonl)"
	run pi-loop -s t.jsonl --llm-cmd "$model" --context s.jsonl three
	assert_transcript 'user:one assistant:kept user:three assistant:done' t.jsonl
	pi-ctl -s u.jsonl append <s.jsonl
	assert_transcript 'user:one assistant:kept' u.jsonl
}

test_a_torn_line_does_not_fail_the_rendering_of_a_session() {
	loop one
	printf '{"type":"message","id":"torn","message":{"role":"us' >>s.jsonl
	loop two
	run pi-render --html -s s.jsonl
	assert_status 0
	assert_has out one
	assert_has out two
}

. shunit2
