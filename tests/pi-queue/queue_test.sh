#!/usr/bin/env bash
# The mailbox: pi-queue, its named pipes, and delivery exactly once.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

hold_a_run() {
	script "$(held_call)"
	start_loop "$@"
	await started
}

let_it_end() {
	release go
	finish "$pid"
	assert_status 0
}

users() {
	pi-ctl -s s.jsonl messages | jq -rs "map(select(.role == \"user\") | $TEXT) | join(\"|\")"
}

test_push_with_no_other_argument_steers_the_running_agent() {
	hold_a_run go
	run pi-queue push --follow-up later
	run pi-queue push use tabs
	assertEquals 'push is silent' '' "$(cat out err)"
	eventually 'no queue_update during the call' grep -q '"steering":\["use tabs"\],"followUp":\["later"\]' events
	let_it_end
	assert_transcript 'user:go assistant: toolResult:(no output) user:use tabs assistant:done user:later assistant:done'
	assert_jq '[[],[]]' 'map(select(.type == "queue_update"))[-1] | [.steering, .followUp]' events
	assertEquals '' "$(pi-queue list -s s.jsonl)"
}

test_lines_echoed_into_the_pipes_are_messages() {
	hold_a_run --steering-mode all go
	printf 'one\r\n\ntwo\n' >s.jsonl.d/steer
	printf 'no newline' >"$(pi-queue path -f)"
	let_it_end
	assertEquals 'go|one|two|no newline' "$(users)"
	assert_jq 'one two' ".[0].messages[-2:] | map($TEXT) | join(\" \")" request.2
}

test_an_echo_from_before_the_pipe_existed_is_rescued() {
	script
	mkdir s.jsonl.d
	echo early >s.jsonl.d/steer
	loop go
	assertEquals 'go|early' "$(users)"
	assertTrue '[ -p s.jsonl.d/steer ]'
}

test_push_works_with_no_agent_and_says_so() {
	script
	run pi-queue push -s s.jsonl <<<$'two\nlines'
	assert_refused 0 'no agent is running'
	pi-queue push -q -s s.jsonl -- -dash
	loop
	assertEquals $'two\nlines|-dash' "$(users)"
	assert_jq 1 '.[0].messages | length' request.1
}

test_follow_ups_go_one_at_a_time_or_all_together() {
	script
	pi-queue push -qf -s s.jsonl --json '{"role":"user","content":"a"}
{"role":"user","content":"b"}'
	cp -r s.jsonl.d t.jsonl.d
	loop go
	assert_transcript 'user:go assistant:done user:a assistant:done user:b assistant:done'
	run pi-loop -s t.jsonl --llm-cmd "$model" --follow-up-mode all go
	assert_transcript 'user:go assistant:done user:a user:b assistant:done' t.jsonl
}

test_a_message_delivered_before_a_crash_is_not_delivered_again() {
	script
	pi-queue push -q -s s.jsonl once
	cp -r s.jsonl.d/spool unacknowledged
	loop go
	cp unacknowledged/* s.jsonl.d/spool
	pi-queue push -q -s s.jsonl next
	loop
	assertEquals 'go|once|next' "$(users)"
	assertEquals '' "$(ls s.jsonl.d/spool)"
}

test_a_failed_run_leaves_the_queues() {
	script "!pi-queue push kept; echo '$(fails boom)'"
	loop go
	run pi-queue list -s s.jsonl
	assert_jq 'steer kept' ".[0] | .queue + \" \" + (.message | $TEXT)"
}

test_concurrent_long_messages_arrive_whole_and_in_order() {
	local pushers=() name
	hold_a_run --steering-mode all go
	for name in a b c d; do
		for number in 1 2 3; do
			{ printf '%s ' $name$number && head -c 200000 /dev/zero | tr '\0' $name; } | pi-queue push
		done &
		pushers+=($!)
	done
	wait "${pushers[@]}"
	let_it_end
	assert_jq 'a1a2a3 b1b2b3 c1c2c3 d1d2d3' \
		".[0].messages | map($TEXT | select(length == 200003)[:2]) | group_by(.[:1]) | map(add) | join(\" \")" request.2
}

test_clear_shows_what_it_removes() {
	pi-queue push -q -s s.jsonl a
	pi-queue push -qf -s s.jsonl b
	run pi-queue clear -f -s s.jsonl
	assert_jq b "map(.message | $TEXT) | add"
	run pi-queue clear -s s.jsonl
	assert_jq a "map(.message | $TEXT) | add"
	assertEquals '' "$(pi-queue list -s s.jsonl)"
}

test_list_on_a_terminal_is_plain_text_without_escapes() {
	pi-queue push -q -s s.jsonl $'red\e[31m\nline'
	assertEquals $'steer      red\ufffd[31m line\r' "$(command script -qc 'pi-queue list -s s.jsonl' /dev/null)"
}

test_wait_returns_when_a_message_comes() {
	local pipe
	pipe=$(pi-queue path -s s.jsonl)
	pi-queue wait -s s.jsonl &
	track
	echo wake >"$pipe"
	finish "$pid"
	assert_status 0
	assertEquals 1 "$(pi-queue list -s s.jsonl | wc -l)"
}

test_the_agent_is_found_here_first_then_anywhere_and_never_guessed() {
	run pi-queue push hello
	assert_refused 2 'no agent is running'
	hold_a_run go
	mkdir other third
	mkfifo other/started other/go
	(cd other && exec pi-loop -s o.jsonl --llm-cmd 'echo >started; cat go' go >/dev/null 2>&1) &
	local first=$pid
	track
	await other/started
	pi-queue push mine
	cd third && run pi-queue push whose
	assert_refused 2 "-s $dir/other/o.jsonl"
	kill "$pid"
	finish "$pid"
	pi-queue push only
	cd .. && pid=$first
	let_it_end
	assertEquals 'go|mine|only' "$(users)"
}

test_a_temporary_session_stays_if_a_message_would_be_lost_with_it() {
	script "!pi-queue push late; echo '$(fails boom)'" "!echo \"\$PI_SESSION_FILE\" >path; echo '$(say ok)'"
	run pi-loop --no-session --llm-cmd "$model" go
	assert_has err 'still queued'
	assertEquals 1 "$(pi-queue list -s "$TMPDIR"/*/*.jsonl | wc -l)"
	run pi-loop --no-session --llm-cmd "$model" go
	PI_SESSION_FILE=$(cat path) run pi-queue push 'too late'
	assert_refused 1 'has ended'
}

test_the_size_limit_is_exact() {
	head -c $((16 << 20)) /dev/zero | tr '\0' x >text
	run pi-queue push -q -s s.jsonl < <(cat text && echo)
	assert_status 0
	run pi-queue push -q -s s.jsonl < <(cat text && echo x)
	assert_refused 2 '16 MiB'
	run pi-queue push -q -s s.jsonl </dev/zero
	assert_refused 2 '16 MiB'
}

test_bad_input_is_refused_and_queues_nothing() {
	echo precious >notes.jsonl
	run pi-queue push -s s.jsonl ' '
	assert_refused 2 empty
	run pi-queue push -s s.jsonl --json '{"role":'
	assert_refused 2 'invalid JSON'
	run pi-queue push -s s.jsonl --json '{"content":"x"}'
	assert_refused 2 role
	run pi-queue push -s s.jsonl --json '{"role":"user"}'
	assert_refused 2 content
	run pi-queue shove -s s.jsonl
	assert_refused 2 shove
	run pi-queue list s.jsonl
	assert_refused 2 'with -s'
	run pi-queue -s s.jsonl <<<'{"type":"give"}'
	assert_refused 2 'take or ack'
	run pi-queue -s s.jsonl <<<'give'
	assert_refused 2 'line 1'
	run pi-queue push -s notes.jsonl hi
	assert_refused 1 'not a session'
	assertEquals '' "$(pi-queue list -s s.jsonl)"
}

test_a_push_that_cannot_be_stored_fails() {
	(ulimit -f 1 && run pi-queue push -s s.jsonl "$(head -c 5000 /dev/zero | tr '\0' x)" && assert_refused 1 'not queued')
	assertEquals '' "$(ls -A s.jsonl.d/spool)"
}

test_content_that_no_model_would_see_is_refused() {
	run pi-queue push -s s.jsonl --json '{"role":"user","content":["hi"]}'
	assert_refused 2 '"type"'
}

test_the_spool_is_not_listed_again_for_each_message() {
	local listings='^[0-9 ]*openat(.*"spool"'
	traced -e trace=openat pi-queue push -q --json -s s.jsonl < <(printf '{"role":"user","content":"%s"}\n' {1..60})
	assertEquals 'listings by push' 1 "$(grep -c "$listings" trace)"
	traced -e trace=openat pi-loop -s s.jsonl --no-tools \
		--llm-cmd "resident:jq -c --unbuffered '$(say ok) + {canKeep: true}'"
	assertEquals "$(seq -s '|' 60)" "$(users)"
	assertTrue "$(grep -c "$listings" trace) listings by the run" "[ $(grep -c "$listings" trace) -lt 20 ]"
}

. shunit2
