#!/usr/bin/env bash
# Abort in every phase and by every route, kill -9, and job control.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

HANG='echo >started; exec sleep 600'
STUBBORN='trap "" TERM; echo >started; sleep 600'

before_each() {
	mkfifo started
}

# interrupt SIGNAL|ctl STATUS: once the run has reached the FIFO.
interrupt() {
	await started
	if [ "$1" = ctl ]; then pi-ctl abort; else kill "-$1" "$pid"; fi
	finish "$pid"
	assert_status "$2"
	assert_jq "[\"agent_settled\",true,$2]" '.[-1] | [.type, .aborted, .status]' events
	assert_jq true 'map(.type) | [("agent", "turn", "message", "tool_execution", "compaction") as $kind |
		indices($kind + "_start") as $starts | (indices($kind + "_end") | length) == ($starts | length)] | all' events
	assertEquals stderr '' "$(cat loop.err)"
	assert_nothing_left
}

test_every_route_keeps_the_streamed_text_and_the_queues() {
	local route
	for route in INT:130 TERM:143 HUP:129 ctl:130; do
		rm -rf s.jsonl*
		script "!pi-queue push waiting; echo '{\"type\":\"text_delta\",\"contentIndex\":0,\"delta\":\"so far\"}'; exec sleep 600"
		start_loop --listen "grep -q 'so far' && echo >started" go
		interrupt "${route%:*}" "${route#*:}"
		assert_jq '["aborted","so far"]' "$ENDED | .[-1] | [.stopReason, $TEXT]" events
		assertEquals 1 "$(pi-queue list -s s.jsonl | wc -l)"
	done
}

test_done_running_and_unstarted_calls_each_get_a_result_and_the_run_resumes() {
	script "$(bash_calls 'printf real' "printf partial; $HANG" 'touch ran')"
	start_loop --tool-execution sequential go
	interrupt INT 130
	assert_jq '[false,true,true]' "$RESULTS | map(.isError)" events
	assert_jq true "$RESULTS | map($TEXT) | .[0] == \"real\" and (.[1] | test(\"partial\"))" events
	assertFalse 'more was done after the abort' '[ -e ran ] || [ -e request.2 ]'
	loop
	assert_status 0
}

test_abort_reaches_every_hook_and_filter() {
	local flag
	for flag in before-tool after-tool stop-after-turn transform-context convert-to-llm queue-cmd; do
		script "$(bash_calls 'echo secret')"
		rm -rf s.jsonl*
		start_loop "--$flag" "$HANG" go
		interrupt TERM 143
		[ $flag != after-tool ] || assert_jq false "$RESULTS | any($TEXT | test(\"secret\"))" events
	done
}

test_abort_during_backoff_is_not_retried() {
	script "$(fails busy transient 50000)"
	start_loop --listen 'grep -q auto_retry_start && echo >started' go
	interrupt INT 130
	assert_jq false 'map(select(.type == "auto_retry_end"))[0].success' events
	assertFalse 'it was retried' '[ -e request.2 ]'
}

test_abort_during_compaction_stores_nothing() {
	script "$(say one)" "$(fails full overflow)" "!$HANG"
	loop first
	start_loop second
	interrupt ctl 130
	assert_jq true 'map(select(.type == "compaction_end"))[0].aborted' events
	assert_transcript 'user:first assistant:one user:second'
}

test_abort_while_the_provider_is_silent() {
	# shellcheck source=../support/http.sh
	. "$root/tests/support/http.sh"
	serve
	respond_with 1 "echo >'$dir/started'; cat '$dir/started'"
	RUN_MARK=$scratch pi-loop --api openai-completions --base-url "$url" -m x go >events 2>loop.err &
	track
	interrupt INT 130
	assert_jq aborted "$ENDED | .[-1].stopReason" events
	release started
}

test_what_ignores_sigterm_is_killed_after_the_grace() {
	script "$(bash_calls "$STUBBORN")"
	start_loop --listen 'trap "" TERM; cat >heard; sleep 600' go
	interrupt TERM 143
	assert_jq agent_settled '.[-1].type' heard
}

test_a_stage_gets_time_to_clean_up_and_a_second_signal_ends_that() {
	script '!trap "touch cleaned; echo >started; sleep 600" TERM; sleep 600 & echo >started; wait'
	start_loop go
	await started
	kill -INT "$pid"
	interrupt INT 130
	assertTrue 'the stage cleaned up' '[ -e cleaned ]'
}

test_a_run_that_is_killed_while_it_clears_up_counts_as_aborted() {
	script '!trap "touch clearing; sleep 600" TERM; (echo >started; exec sleep 600) & wait'
	start_loop go
	await started
	kill -INT "$pid"
	eventually 'the stage got no signal' test -e clearing
	{ kill -KILL "$pid"; finish "$pid"; } 2>/dev/null
	assertEquals aborted "$(pi-ctl list --json | jq -r .outcome)"
	run pi-ctl -s s.jsonl wait
	assert_status 130
}

test_a_reader_that_leaves_a_silent_run_aborts_it_quietly() {
	local style
	for style in --json -p; do
		script "$(bash_calls "$HANG")"
		RUN_MARK=$scratch timeout 30 pi-loop -s s.jsonl --llm-cmd "$model" $style go 2>err | cat started >/dev/null
		assertEquals 141 "${PIPESTATUS[0]}"
		assertEquals '' "$(cat err)"
		assert_nothing_left
	done
}

test_a_reader_that_never_reads_cannot_hold_off_an_abort() {
	script
	mkfifo stuck
	exec 5<>stuck
	head -c 1000000 /dev/zero | tr '\0' x >big
	RUN_MARK=$scratch pi-loop -s s.jsonl --llm-cmd "$model" @big >stuck &
	track
	eventually 'the prompt was not stored' grep -qs xxx s.jsonl
	assertFalse 'it ran ahead of its reader' '[ -e request.1 ]'
	pi-ctl abort
	finish "$pid"
	assert_status 130
	exec 5>&-
}

test_output_that_cannot_be_written_is_reported() {
	script
	pi-loop --llm-cmd "$model" go >/dev/full 2>err
	assertEquals 1 $?
	assert_has err 'No space left'
	pi-loop --llm-cmd "$model" -s s.jsonl go <&- >&- 2>&-
	assertEquals 1 $?
	assert_lacks s.jsonl agent_start
}

test_the_rest_of_the_pipeline_is_not_signalled() {
	script '!pi-ctl abort; exec sleep 600'
	pi-loop --llm-cmd "$model" go | sh -c 'trap "echo signalled" TERM INT HUP; cat' >out
	assertEquals '130 0' "${PIPESTATUS[*]}"
	assert_jq agent_settled '.[-1].type'
}

test_nohup_is_respected() {
	script "$(held_call)"
	nohup pi-loop --llm-cmd "$model" go >events 2>err &
	track
	await started
	kill -HUP "$pid"
	release go
	finish "$pid"
	assert_status 0
}

test_kill_9_leaves_no_process_and_the_call_is_never_run_again() {
	script "$(bash_calls "echo once >>runs; $STUBBORN")"
	start_loop --listen 'cat >/dev/null; sleep 600' go
	await started
	kill -KILL "$pid"
	finish "$pid"
	assert_nothing_left
	run pi-ctl -s s.jsonl wait
	assert_refused 137 killed
	loop
	assert_status 0
	assert_jq true ".[0].messages[-1] | .isError and ($TEXT | test(\"unknown\"))" request.2
	assertEquals once "$(cat runs)"
}

test_a_run_that_waits_for_a_named_pipe_can_be_aborted() {
	script
	start_loop @started
	exec 5>started
	kill -TERM "$pid"
	finish "$pid"
	exec 5>&-
	assert_status 143
	assert_nothing_left
}

is_stopped() {
	[ -s stage ] && [[ $(ps -o stat= -p "$(<stage)") == T* ]]
}

test_a_stopped_stage_is_woken_to_clean_up() {
	script '!trap "touch cleaned; exit" TERM; echo $$ >stage; kill -STOP $$'
	start_loop go
	eventually 'the stage never stopped' is_stopped
	kill -INT "$pid"
	finish "$pid"
	assertTrue '[ -e cleaned ]'
}

test_a_second_signal_cuts_the_grace_short_and_the_first_gives_the_status() {
	script '!trap "kill -TERM $PI_LOOP_PID; sleep 1.8; touch outstayed" TERM; sleep 600 & kill -INT $PI_LOOP_PID; wait'
	loop go
	assert_status 130
	assertFalse '[ -e outstayed ]'
}

. shunit2
