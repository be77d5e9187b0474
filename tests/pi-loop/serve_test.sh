#!/usr/bin/env bash
# pi-loop --serve: one process, a run for each message.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

test_each_message_starts_a_run_and_the_stages_stay() {
	script "$(say one)" "$(say two)"
	start_server --tool-cmd 'resident:echo >>starts; exec pi-tool' --before-tool 'resident:echo >>starts; exec cat'
	ask_agent first
	assert_answered one
	cp starts before
	ask_agent second
	assert_answered two
	assertTrue 'no stage started again' 'cmp -s starts before'
	kill "$pid"
	finish "$pid"
	assert_status 143
	assert_jq 'done done' 'map(select(.type == "agent_settled").reason) | join(" ")' events
	assert_nothing_left
}

# The last run's own may not have been cleared away yet.
test_runs_leave_no_descriptors_behind() {
	local before after
	script
	start_server
	ask_agent first
	before=("/proc/$pid/fd/"*)
	for _ in {1..20}; do ask_agent again; done
	after=("/proc/$pid/fd/"*)
	assertTrue "${#before[@]} became ${#after[@]}" "((${#after[@]} < ${#before[@]} + 10))"
}

test_it_starts_with_what_was_queued() {
	script
	pi-queue push -q -s s.jsonl early 2>/dev/null
	start_server
	eventually 'no run' has_settled 1
	assert_transcript 'user:early assistant:done'
}

test_after_a_failure_it_waits_for_something_new() {
	script "$(fails broken)" "$(say better)"
	start_server
	ask_agent first
	assert_status 1
	assert_has err broken
	ask_agent second
	assert_answered better
	assert_jq 'error done' 'map(select(.type == "agent_settled").reason) | join(" ")' events
}

test_an_abort_ends_the_run_and_not_the_process() {
	script "$(held_call)" "$(say after)"
	start_server
	pi-queue push -q -s s.jsonl first
	await started
	pi-queue push -q -f -s s.jsonl waiting
	run pi-ctl -s s.jsonl abort
	assert_status 0
	eventually 'no end' has_settled 1
	assertFalse 'it went on by itself' '[ -e request.2 ]'
	ask_agent -f second
	assert_status 0
	assert_jq 'first waiting second' "map(select(.role == \"user\") | $TEXT) | join(\" \")" <(pi-ctl -s s.jsonl messages)
}

test_a_repeated_push_wakes_it_for_the_message_that_an_abort_left() {
	script "$(held_call)"
	start_server
	pi-queue push -q -s s.jsonl first
	await started
	pi-queue push -q -f -s s.jsonl --id key waiting
	pi-ctl -s s.jsonl abort
	pi-queue push -q -f -s s.jsonl --id key waiting
	eventually 'no second run' has_settled 2
	assert_has request.2 waiting
}

test_it_notices_an_edit_that_keeps_the_size_of_the_session() {
	script "$(say one | jq -c '.message.usage.cost.total = 0.75')"
	start_server --max-cost 5
	ask_agent first
	pi-ctl -s s.jsonl wait
	sleep 0.02 # file times move in ticks
	printf 9 | dd of=s.jsonl bs=1 conv=notrunc seek="$(grep -ob ':0\.75' s.jsonl | awk -F : '{ print $1 + 1 }')" 2>err
	ask_agent second
	assert_status 3
}

test_the_session_is_free_while_it_is_idle() {
	script
	start_server
	ask_agent first
	pi-ctl -s s.jsonl wait
	assert_jq true '.[0].serving' <(pi-ctl list --json)
	run pi-ctl -s s.jsonl reset
	assert_status 0
	loop other
	assert_status 0
	pi-ctl -s s.jsonl set tools ls
	ask_agent third
	assert_jq 'other done third' ".[0].messages | map($TEXT) | join(\" \")" request.3
	assert_jq ls '.[0].tools | map(.name) | join(" ")' request.3
}

test_each_run_reads_the_profile_and_a_bad_one_refuses_it() {
	script
	echo 'tools read' >my.profile
	start_server --profile my.profile
	ask_agent first
	echo 'tools ls' >my.profile
	ask_agent second
	assert_jq ls '.[0].tools | map(.name) | join(" ")' request.2
	echo 'tool ls' >my.profile
	ask_agent third
	assert_status 2
	assertFalse 'a request was made' '[ -e request.3 ]'
	echo 'tools grep' >my.profile
	ask_agent -f fourth
	assert_transcript 'user:first assistant:done user:second assistant:done user:third assistant:done user:fourth assistant:done'
}

test_rules_that_go_bad_between_runs_refuse_the_run() {
	script "$(say one)" "$(bash_calls 'touch ran')"
	echo 'allow *' >rules
	start_server --gate rules
	ask_agent first
	echo 'alow *' >rules
	ask_agent second
	assert_status 2
	assertFalse 'a request was made' '[ -e request.2 ]'
	echo 'deny *' >rules
	ask_agent -f third
	assert_status 0
	assertFalse 'the call ran' '[ -e ran ]'
}

test_a_kill_and_a_restart_lose_nothing() {
	script "$(held_call)" "$(say resumed)"
	start_server
	pi-queue push -q -s s.jsonl first
	await started
	pi-queue push -q -f -s s.jsonl second
	kill -KILL "$pid"
	finish "$pid"
	assert_nothing_left
	start_server
	eventually 'no run' has_settled 1
	assert_jq 'first resumed second done' "map(select(.role != \"toolResult\") | $TEXT | select(. != \"\")) | join(\" \")" \
		<(pi-ctl -s s.jsonl messages)
}

test_turns_and_time_count_for_each_run() {
	script "$(bash_calls true)" "$(say one)" '!exec sleep 600' "$(say two)"
	start_server --max-turns 2 --max-time 3
	ask_agent first
	assert_answered one
	ask_agent second
	assert_status 3
	ask_agent third
	assert_answered two
}

test_a_waiter_hears_that_the_money_is_spent() {
	script '{"type":"done","message":{"content":"dear","usage":{"cost":{"total":9}}}}'
	start_server --max-cost 1
	ask_agent first
	assert_answered dear
	ask_agent second
	assert_status 3
	assert_has err 'still queued'
}

test_a_typed_answer_reaches_the_one_who_asked() {
	echo '{"type":"integer"}' >number.json
	script "$(calls answer '{"value":1}')" "$(calls answer '{"value":2}')"
	start_server --schema number.json
	ask_agent first
	assert_answered 1
	ask_agent second
	assert_answered 2
}

test_a_decision_starts_a_run() {
	script "$(bash_calls 'touch ran')"
	start_server --before-tool "echo '{\"defer\":true}'"
	ask_agent first
	assert_status 4
	pi-ctl -s s.jsonl approve
	eventually 'no second run' has_settled 2
	assertTrue 'the call ran' '[ -e ran ]'
}

test_a_second_server_is_turned_away() {
	script
	start_server
	loop --serve
	assert_refused 75 'served already'
}

test_a_stage_that_died_while_idle_is_started_again() {
	script "$(bash_calls 'printf a')" "$(say one)" "$(bash_calls 'printf b')"
	# shellcheck disable=SC2016 # for the stage's shell
	start_server --tool-cmd 'resident:echo $$ >stage; exec pi-tool'
	ask_agent first
	kill -KILL "$(cat stage)"
	eventually 'the stage lives' has_ended "$(cat stage)"
	ask_agent second
	assert_answered 'done'
	assert_jq 'a b' "$RESULTS | map($TEXT) | join(\" \")" events
}

test_cancel_ends_the_named_call_and_the_run_goes_on() {
	mkfifo started go
	script "$(bash_calls 'echo >started; exec sleep 600' 'cat go; printf kept')"
	start_loop go
	await started
	run pi-ctl -s s.jsonl cancel c9
	assert_refused 1 'no such call'
	run pi-ctl -s s.jsonl cancel c1
	assert_status 0
	release go
	finish "$pid"
	assert_status 0
	assert_jq '[true,false]' "$RESULTS | map(.isError)" events
	assert_jq true "$RESULTS | .[0] | $TEXT | test(\"aborted\")" events
	assert_nothing_left
}

test_cancel_without_an_id_ends_every_call_of_any_stage() {
	mkfifo started
	script "$(calls slow '{}' slow '{}')"
	start_loop go --tool-cmd "if grep -q '\"list\"'; then echo '{\"tools\":[{\"name\":\"slow\"}]}'; else echo >started; exec sleep 600; fi"
	await started
	pi-ctl -s s.jsonl cancel
	finish "$pid"
	assert_status 0
	assert_jq '[true,true]' "$RESULTS | map(.isError)" events
	assert_nothing_left
}

test_a_cancel_ends_with_its_run_and_does_not_undo_a_later_approval() {
	script "$(bash_calls 'touch ran')" "$(say finished)"
	start_server --before-tool "[ -e cancelled ] || { pi-ctl cancel c1 >&2 && : >cancelled; }; jq '{defer: true}'"
	ask_agent --id key first
	assert_status 4
	assertTrue 'the cancel was refused' '[ -e cancelled ]'
	pi-ctl -s s.jsonl approve
	ask_agent --id key first
	assert_answered finished
	assertTrue '[ -e ran ]'
}

test_asking_again_after_a_decision_gives_the_answer_that_follows() {
	script "$(bash_calls true)" "$(say finished)"
	start_server --before-tool "jq '{defer: true}'"
	ask_agent --id key first
	assert_status 4
	pi-queue push -q -s s.jsonl meanwhile
	pi-ctl -s s.jsonl approve
	ask_agent --id key first
	assert_answered finished
}

test_the_session_has_its_profile_before_the_first_message() {
	script
	echo 'tools read' >reader.profile
	start_server --profile reader.profile
	eventually 'the profile was not stored' grep -qs reader.profile s.jsonl.d/settings.json
	pi-ctl -s s.jsonl wait
	loop go
	assert_jq read '.[0].tools | map(.name) | join(" ")' request.1
}

test_a_directory_that_was_replaced_is_entered_anew() {
	mkdir checkout
	script "$(say one)" "$(bash_calls 'touch made')"
	start_server -C checkout
	ask_agent first
	mv checkout old && mkdir checkout
	ask_agent second
	assertEquals checkout/made "$(echo ./*/made | cut -c 3-)"
}

test_each_run_has_the_schema_as_its_file_is_now() {
	echo '{"type":"string"}' >schema.json
	script "$(say '"one"')" "$(say '[2]')"
	start_server --schema schema.json
	ask_agent first
	echo '{"type":"array"}' >schema.json
	ask_agent second
	assert_answered '[2]'
}

test_a_schema_from_a_pipe_outlasts_an_abort() {
	script "$(held_call)" "$(say '[2]')"
	start_server --schema <(echo '{"type":"array"}')
	pi-queue push -s s.jsonl first
	await started
	pi-ctl -s s.jsonl abort
	ask_agent second
	assert_answered '[2]'
}

sockets_of() {
	find "/proc/$1/fd" -lname 'socket:*' -printf '%l\n' 2>/dev/null
}

has_own_socket() {
	sockets_of "$1" | grep -qvxFf <(sockets_of $$)
}

is_idle() {
	[ ! -e s.jsonl.d/control ]
}

test_watch_on_an_idle_server_gets_all_of_its_next_run() {
	script
	start_server
	ask_agent first
	eventually 'the run did not end' is_idle
	pi-ctl -s s.jsonl watch >watched &
	track
	# It keeps any run from starting until this socket is connected.
	eventually 'the watcher did not attach' has_own_socket "$pid"
	ask_agent second
	finish "$pid"
	assert_status 0
	assert_jq '["session","agent_settled"]' '[first.type, last.type]' watched
	assert_jq 'second done' "$ENDED | map($TEXT) | join(\" \")" watched
}

test_it_starts_after_a_kill_that_followed_an_answer_and_a_failure() {
	script "$(say one)" "$(say two)"
	# shellcheck disable=SC2016 # for the listener's shell
	loop --stop-after-turn false --listen 'cat >/dev/null; kill -9 $PI_LOOP_PID' first 2>/dev/null
	assert_status 137
	start_server
	ask_agent second
	assert_answered two
}

# A queue stage that gives no ids: each take removes the file's first line.
LINE_QUEUE='grep -q follow-up && head -n 1 inbox | jq -cR "{messages: [{role: \"user\", content: .}]}" && sed -i 1d inbox; exit 0'

test_a_server_asks_a_queue_command_that_nothing_rings_for() {
	script "$(say one)" "$(say two)"
	: >inbox
	start_loop --serve --queue-cmd "flock inbox.lock sh -c '$LINE_QUEUE'"
	eventually 'the server did not start' is_served
	flock inbox.lock sh -c 'echo first >>inbox'
	eventually 'the first message was not answered' has_settled 1
	flock inbox.lock sh -c 'echo second >>inbox'
	eventually 'the second message was not answered' has_settled 2
	assert_transcript 'user:first assistant:one user:second assistant:two'
}

test_a_server_goes_on_with_what_a_queue_command_still_has() {
	script "$(say one)" "$(say two)"
	printf '%s\n' first second >inbox
	start_loop --serve --queue-cmd "$LINE_QUEUE" --stop-after-turn 'echo "{\"stop\":true}"'
	eventually 'the messages were not answered' has_settled 2
	assert_transcript 'user:first assistant:one user:second assistant:two'
}

. shunit2
