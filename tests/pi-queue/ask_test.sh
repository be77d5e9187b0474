#!/usr/bin/env bash
# Asking an agent: push --id, --from and --wait, and what a push says of a missing agent.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script
}

has_queued() {
	[ "$(pi-queue list -s s.jsonl 2>/dev/null | wc -l)" = "$1" ]
}

# ask ARGUMENT...: a push --wait in the background, as $asker, once its message is the only one queued.
ask() {
	pi-queue push -s s.jsonl --wait "$@" >answer 2>ask.err &
	track
	asker=$pid
	eventually 'nothing was queued' has_queued 1
}

# assert_answer STATUS TEXT
assert_answer() {
	finish "$asker"
	assertEquals "$(cat ask.err)" "$1 $2" "$status $(cat answer)"
}

test_a_key_is_one_message_while_queued_after_delivery_and_after_a_reset() {
	local key='../hook/1 é'
	pi-queue push -q -s s.jsonl --id "$key" first
	pi-queue push -q -s s.jsonl --id "$key" --follow-up changed
	pi-queue push -q -s s.jsonl --id other second
	loop --steering-mode all
	run pi-queue push -s s.jsonl --id "$key" first
	assertEquals '0 ' "$status $(cat out err)"
	assert_transcript 'user:first user:second assistant:done'
	pi-ctl -s s.jsonl reset
	pi-queue push -q -s s.jsonl --id "$key" first
	assertTrue 'has_queued 0'
}

test_one_key_from_many_pushers_at_once_is_one_message() {
	seq 8 | xargs -P 8 -I{} pi-queue push -q -s s.jsonl --id same text || fail 'a push failed'
	assertTrue 'has_queued 1'
}

test_a_push_with_a_key_that_is_killed_at_any_step_can_be_repeated() {
	local step
	pi-queue push -q -s s.jsonl --id 0 0
	for step in 1 2 3 4; do
		traced -e inject=fsync:signal=KILL:when=$step pi-queue push -q -s s.jsonl --id $step $step 2>/dev/null
		assert_status 137
		loop --steering-mode all
		pi-queue push -q -s s.jsonl --id $step $step
	done
	loop --steering-mode all
	assertEquals '0 1 2 3 4' "$(pi-ctl -s s.jsonl messages | jq -r "select(.role == \"user\") | $TEXT" | xargs)"
}

test_the_sender_is_stored_and_shown_to_the_model_and_on_the_screen() {
	pi-queue push -q -s s.jsonl --from ci 'it broke'
	loop
	assert_jq '["ci","it broke"]' "$ENDED | .[0] | [.from, $TEXT]"
	assert_jq '"[from ci]\nit broke"' ".[0].messages[0] | $TEXT | tojson" request.1
	loop --transform-context cat more
	assert_jq '"[from ci]\nit broke"' ".[0].messages[0] | $TEXT | tojson" request.2
	run pi-render -s s.jsonl
	assert_has out '[from ci] it broke'
}

test_bad_keys_senders_and_combinations_are_refused_and_queue_nothing() {
	local value
	for value in '' "$(printf %0121d 0)"; do
		run pi-queue push -s s.jsonl --id "$value" text
		assert_refused 2 --id
	done
	for value in '' $'a]\nb' $'\e[2J' $'\xff'; do
		run pi-queue push -s s.jsonl --from "$value" text
		assert_refused 2 --from
	done
	run pi-queue push -s s.jsonl --id a --json '{"role":"user","content":"a"}' $'\n{"role":"user","content":"b"}'
	assert_refused 2 'one message'
	run pi-queue list -s s.jsonl --wait
	assert_refused 2 'go with push'
	assertTrue 'has_queued 0'
}

test_wait_gives_the_answer_of_the_run_that_takes_the_message_however_often_it_is_asked() {
	script "$(say before)" "$(say $'two\nlines')" "$(say after)"
	loop go
	ask --id k question
	loop
	loop more
	assert_answer 0 $'two\nlines'
	assert_has ask.err 'no agent is running'
	run pi-queue push -s s.jsonl --id k --wait question
	assertEquals $'0 two\nlines' "$status $(cat out err)"
}

test_wait_joins_a_run_that_is_under_way_even_on_a_temporary_session() {
	script "$(held_call)" "$(say steered)"
	pi-loop --no-session --llm-cmd "$model" go >events &
	track
	await started
	pi-queue push --wait now >answer 2>ask.err &
	track
	asker=$pid
	eventually 'nothing was queued' grep -q '"steering":\["now"\]' events
	release go
	assert_answer 0 steered
}

test_wait_reports_a_failure_and_later_the_run_that_mended_it() {
	script "$(fails 'no luck')" "$(say mended)"
	ask --id k question
	loop
	assert_answer 1 ''
	assert_has ask.err 'no luck'
	loop --retry
	run pi-queue push -s s.jsonl --id k --wait question
	assertEquals '0 mended' "$status $(cat out)"
}

test_wait_reports_an_abort_and_a_kill() {
	local signal
	for signal in INT:130 KILL:137; do
		script "$(held_call)"
		ask question
		start_loop
		await started
		kill "-${signal%:*}" "$pid"
		finish "$pid"
		assert_answer "${signal#*:}" ''
	done 2>/dev/null
}

test_wait_ends_when_the_message_is_cleared_or_a_run_fails_before_taking_it() {
	ask question
	pi-queue clear -q -s s.jsonl
	assert_answer 1 ''
	assert_has ask.err removed
	script "$(fails 'no luck')"
	ask --follow-up question
	loop go
	assert_answer 1 ''
	assert_has ask.err 'still queued'
}

test_a_push_that_meets_the_end_of_a_run_says_that_no_agent_is_running() {
	mkfifo ending go
	start_loop --listen 'cat >/dev/null; echo >ending; cat go' go
	await ending
	run pi-queue push -s s.jsonl late
	assert_refused 0 'no agent is running'
	release go
	finish "$pid"
}

test_a_push_between_the_last_look_at_the_queues_and_the_end_is_taken() {
	cat >queue <<-'END'
		#!/bin/sh
		request=$(cat)
		echo "$request" | pi-queue serve
		case $request in *follow-up*) mkdir once 2>/dev/null && pi-queue push late 2>said ;; esac
		exit 0
	END
	loop --queue-cmd 'sh queue' go
	assertEquals '' "$(cat said)"
	assert_transcript 'user:go assistant:done user:late assistant:done'
}

test_a_run_that_took_such_a_push_counts_as_running_again() {
	script "$(say one)" "!pi-queue push later 2>said; echo '$(say two)'"
	loop --queue-cmd 'request=$(cat); echo "$request" | pi-queue serve
		case $request in *follow-up*) ! mkdir once 2>/dev/null || pi-queue push late ;; esac' go
	assertEquals '' "$(cat said)"
	assert_transcript 'user:go assistant:one user:late assistant:two user:later assistant:done'
}

test_a_push_that_creates_a_session_says_so_and_names_near_ones() {
	pi-loop -s nightly --llm-cmd "$model" go >/dev/null
	pi-loop -s review.jsonl --llm-cmd "$model" go >/dev/null
	run pi-queue push -s nihgtly --wait hello
	assert_refused 2 'did you mean nightly?'
	run pi-queue push -s nihgtly hello
	assert_refused 0 'created the session nihgtly'
	assert_has err 'did you mean nightly?'
	run pi-queue push -s review hello
	assert_has err 'did you mean review.jsonl?'
	run pi-queue push -s other hello
	assert_lacks err 'did you mean'
	run pi-queue push -s nightly hello
	assert_lacks err created
}

test_a_push_during_a_run_that_only_compacts_says_that_no_agent_is_running() {
	loop "$(seq 3000)"
	loop two
	loop --compact --compact-cmd "pi-queue push late 2>said; jq -c '{summary: \"s\"}'"
	assert_status 0
	assert_has said 'no agent is running'
}

test_a_push_as_finish_finds_nothing_to_do_is_taken() {
	loop go
	# shellcheck disable=SC2016 # for the stage's shell
	loop --finish --queue-cmd 'request=$(cat); echo "$request" | pi-queue serve
		case $request in *follow-up*) ! mkdir once 2>/dev/null || pi-queue push late ;; esac' go
	assert_transcript 'user:go assistant:done user:late assistant:done'
}

. shunit2
