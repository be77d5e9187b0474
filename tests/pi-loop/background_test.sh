#!/usr/bin/env bash
# Jobs and services: calls that go on after their result.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	mkfifo end
}

# background KIND COMMAND [KIND COMMAND]...: a reply that starts them.
background() {
	local words=()
	while [ $# -gt 0 ]; do
		words+=(bash "$(jq -nc --arg background "$1" --arg command "$2" '{$command, $background}')")
		shift 2
	done
	calls "${words[@]}"
}

is_waiting() {
	grep '"background_update"' events | tail -n 1 | grep -q '"waiting":true'
}

# start_waiting ARGUMENT...: a run in the background that has nothing left to do but wait.
start_waiting() {
	start_loop "$@"
	eventually 'the run does not wait for its job' is_waiting
}

has_jobs() {
	[ "$(pi-ctl -s s.jsonl jobs | wc -l)" = "$1" ]
}

# The messages about ended calls, as text in the file `told`.
assert_told() {
	pi-ctl -s s.jsonl messages | jq -c "select(.background) | $TEXT" >told
	assertEquals "messages about ends: $(head -c 900 told)" "$1" "$(wc -l <told)"
	for text in "${@:2}"; do assert_has told "$text"; done
}

test_a_run_waits_for_its_job_and_the_model_hears_of_the_end_once() {
	script "$(background job 'echo building; cat end; echo failed; exit 3')" "$(say waiting)" "$(say seen)"
	start_waiting go
	run pi-ctl -s s.jsonl jobs
	assert_jq '["c1","echo building; cat end; echo failed; exit 3","job"]' '.[0] | [.toolCallId, .command, .kind]'
	local log
	log=$(jq -r .log out)
	assert_has request.2 "$log"
	eventually 'the log lacks the output so far' grep -q building "$log"
	release end
	finish "$pid"
	assert_status 0
	assert_told 1 failed 'code 3'
	assert_jq true ".[0].messages[-1] | .role == \"user\" and ($TEXT | test(\"failed\"))" request.3
	assertFalse 'a fourth request' '[ -e request.4 ]'
	assertTrue 'has_jobs 0'
	assert_nothing_left
}

is_asleep() {
	local before
	before=$(run_processes | xargs -I{} grep -hs ctxt /proc/{}/status)
	sleep 1.1 # longer than any timer
	[ "$before" = "$(run_processes | xargs -I{} grep -hs ctxt /proc/{}/status)" ]
}

test_a_waiting_run_never_wakes_and_still_takes_steering_and_follow_ups() {
	script "$(background job 'cat end')" "$(say waiting)" "$(say steered)" "$(say followed)"
	start_waiting go
	eventually 'a process keeps waking' is_asleep
	pi-queue push -s s.jsonl steer
	eventually 'steering did not arrive' test -e request.3
	pi-queue push -f -s s.jsonl follow
	eventually 'the follow-up did not arrive' test -e request.4
	release end
	finish "$pid"
	assert_status 0
	assert_told 1
}

test_a_job_that_ends_during_another_call_is_told_before_the_next_request() {
	script "$(background job 'cat end; echo first')" \
		"$(bash_calls 'echo >end; until [ -z "$(pi-ctl jobs)" ]; do sleep 0.02; done')"
	loop go
	assert_status 0
	assert_jq '["toolResult","user"]' '.[0].messages[-2:] | map(.role)' request.3
	assert_told 1 first
}

test_a_running_job_keeps_its_id_to_itself_and_holds_up_no_other_call() {
	script "$(background job 'cat end')" "$(background job 'exec sleep 600')" \
		"$(calls write '{"path":"made","content":"x"}')" "$(say waiting)"
	start_waiting --tool-execution sequential go
	assertTrue '[ -e made ]'
	run pi-ctl -s s.jsonl jobs
	assert_jq 2 'map(.toolCallId) | unique | length'
	assertContains "$(pi-ctl -s s.jsonl cancel 2>&1)" 'give its id'
	run pi-ctl -s s.jsonl cancel "$(jq -rs '.[1].toolCallId' out)"
	assert_status 0
	eventually 'it was not cancelled' has_jobs 1
	release end
	finish "$pid"
	assert_told 2 'sleep 600) was cancelled by the user' 'end) has ended'
}

test_a_service_ends_with_the_run_and_starts_none() {
	script "$(background service 'trap "touch cleaned; exit" TERM; sleep 600 & echo >end; wait')" "$(bash_calls 'cat end')"
	loop --finish go
	assert_status 0
	assertTrue '[ -e cleaned ]'
	assert_nothing_left
	loop --finish go
	assertFalse 'its end started a run' '[ -e request.4 ]'
	loop again
	assert_told 1 'because the run ended'
}

test_any_other_end_of_the_run_ends_its_jobs_and_the_next_run_tells_the_model() {
	local signal
	for signal in KILL INT; do
		rm -rf s.jsonl*
		script "$(background job 'exec sleep 600')" "$(say waiting)" "$(say again)"
		start_waiting go
		kill -$signal "$pid"
		finish "$pid"
		assertNotEquals 0 "$status"
		assert_nothing_left
		assertTrue 'has_jobs 0'
		loop --finish -p go
		assertEquals again "$(cat out)"
		loop next
		assert_told 1 'was ended before it finished'
	done
}

test_the_end_of_a_job_is_no_prompt_for_undo_or_for_a_sender_who_waits() {
	local signal
	mkdir project
	for signal in KILL INT; do
		rm -rf s.jsonl*
		script "$(background job 'touch made; echo >../end; exec sleep 600')" "$(say waiting)" "$(say again)"
		pi-queue push -q -s s.jsonl --id k go
		start_waiting -C project --checkpoint
		await end
		kill -$signal "$pid"
		finish "$pid"
		loop --finish
		ask_agent --id k go
		assert_answered again
		assert_jq '["go"]' 'map(select(.role == "user").text)' <(pi-ctl -s s.jsonl tree --json)
		run pi-ctl -s s.jsonl undo
		assertFalse "undo left the job's file" '[ -e project/made ]'
		assert_transcript ''
	done
}

test_work_that_is_killed_is_never_passed_over_in_silence() {
	script "$(background job 'sleep 600 >/dev/null 2>&1 &' job 'sleep 0 | cat')"
	loop go
	assert_told 2
	assertEquals 1 "$(grep -c 'left running was killed' told)"
	script "$(background job 'exec sleep 600')"
	loop --stop-after-turn "jq '{stop: (.turn == 2)}'" go
	assert_status 1
	assert_has err 'how its jobs ended'
	assert_nothing_left
	loop --finish go
	assert_status 0
	assert_has request.3 'was ended before it finished'
}

test_a_log_is_masked_and_goes_with_its_session() {
	script "$(background job 'printf %s "${MY_TOKEN:0:9}"; sleep 0.1; printf "%s\nend" "${MY_TOKEN:9}"')"
	MY_TOKEN=Zq8vX2mK7pL4nR9sT1wY run pi-loop -s named --llm-cmd "$model" go
	local log
	log=$(jq -rs "$RESULTS | .[0].details.log" out)
	assertEquals $'[key hidden by pi-tool]\nend' "$(cat "$log")"
	eventually 'the log stays' sh -c 'pi-ctl prune --older-than 1s; [ ! -e "$0" ]' "$log" >/dev/null
}

test_what_a_job_reports_as_spent_counts_against_the_budget() {
	cat >stage <<-'END'
		while read -r request; do
			case $request in
			*'"list"'*) echo '{"tools":[{"name":"later"}]}' ;;
			*) echo '{"type":"result","content":"begun","continues":"job"}'
				{ cat end; echo '{"type":"ended","toolCallId":"c1","content":"x","usage":{"cost":{"total":2}}}'; } & ;;
			esac
		done
	END
	script "$(costs 0 "$(calls later '{}')")" "$(costs 0 "$(say waiting)")" "$(costs 0 "$(say seen)")"
	start_waiting --tool-cmd 'resident:sh stage' --max-cost 1 go
	release end
	finish "$pid"
	assert_status 3
	assertFalse 'a request past the limit' '[ -e request.3 ]'
	assertEquals 2 "$(pi-ctl -s s.jsonl stats | jq .cost)"
}

test_a_budget_that_runs_out_while_a_job_runs_is_no_success() {
	for limit in --max-turns=2 --max-time=1; do
		script "$(background job 'exec sleep 600')"
		loop $limit go
		assert_status 3
		assert_nothing_left
	done
}

test_a_typed_answer_waits_for_the_job_too() {
	echo '{"type":"integer"}' >number.json
	script "$(background job 'cat end')" "$(calls answer '{"value":1}')" "$(calls answer '{"value":2}')"
	start_waiting --schema number.json go
	release end
	finish "$pid"
	assert_jq 2 'last.answer' events
}

test_until_checks_only_after_the_last_job() {
	script "$(background job 'cat end; echo job >>log')" "$(say waiting)"
	start_waiting --until 'echo check >>log' go
	release end
	finish "$pid"
	assert_status 0
	assertEquals 'job check' "$(xargs <log)"
}

test_the_end_is_no_users_message_and_needs_no_mailbox() {
	script "$(background job 'cat end; echo out')" "$(say waiting)"
	start_waiting --queue-cmd 'echo {}' go
	pi-queue clear -s s.jsonl
	release end
	finish "$pid"
	assert_told 1 out
}

test_the_end_passes_the_after_tool_hooks_and_the_masking() {
	script "$(background job 'echo private')" "$(background job 'echo $MY_TOKEN')"
	MY_TOKEN=abc123def456ghi789 loop go --after-tool \
		"jq -c '{content: (.result.content | map(.text |= sub(\"^private\"; \"[cut]\")))}'"
	assert_told 2 '[cut]' 'key hidden'
	assert_lacks s.jsonl abc123def456ghi789
}

test_the_gate_judges_a_background_command() {
	printf 'deny bash touch *\nallow *\n' >rules
	script "$(background job 'touch ran')"
	loop --gate rules go
	assertFalse '[ -e ran ]'
	assert_told 0
}

test_a_job_runs_in_the_sandbox_and_its_log_can_be_read_on_both_sides() {
	needs_bubblewrap || return 0
	script "$(background job "echo inside; touch '$scratch/escaped'; cat end")" "$(say waiting)"
	start_waiting --sandbox go
	eventually 'the log is not there' grep -qs inside "$(pi-ctl -s s.jsonl jobs | jq -r .log)"
	release end
	finish "$pid"
	assert_status 0
	assert_told 1 inside
	assertFalse "[ -e '$scratch/escaped' ]"
	assert_nothing_left
}

test_too_many_commands_and_too_long_a_log_are_refused() {
	local words=()
	for _ in {1..17}; do words+=(service 'exec sleep 600'); done
	script "$(background "${words[@]}")"
	loop go
	assert_jq '[16,true]' "$RESULTS | [(map(select(.isError | not)) | length), (last | $TEXT | test(\"limit is 16\"))]"
	assert_nothing_left
	rm -r s.jsonl*
	script "$(background job "yes $(printf %0900d 0)")"
	loop go
	assert_told 1 'log reached the limit of 64 MiB'
	assertEquals '' "$(find "$TMPDIR" -size +65M)"
}

test_any_resident_stage_can_have_jobs() {
	cat >stage <<-'END'
		while read -r request; do
			case $request in
			*'"list"'*) echo '{"tools":[{"name":"later"}]}' ;;
			*) echo '{"type":"result","content":"begun","continues":"job"}'
				{ cat end; echo '{"type":"ended","toolCallId":"c1","content":"mine"}'; } & ;;
			esac
		done
	END
	script "$(calls later '{"n":1}')" "$(say waiting)"
	start_waiting --tool-cmd 'resident:sh stage' go
	release end
	finish "$pid"
	assert_status 0
	assert_told 1 mine 'later {'
	assert_lacks s.jsonl continues
}

test_the_65th_call_in_the_background_is_refused() {
	local words=()
	for _ in {1..65}; do words+=(later '{}'); done
	script "$(calls "${words[@]}")"
	loop --tool-cmd 'resident:exec jq -c --unbuffered "if .type == \"list\" then {tools: [{name: \"later\"}]}
		else {type: \"result\", toolCallId: .id, content: \"begun\", continues: \"service\"} end"' go
	assert_status 0
	assert_jq '[65,1]' "$RESULTS | [length, (map(select(.isError)) | length)]"
	assert_has request.2 '64 calls run in the background already'
}

test_the_model_is_told_when_a_jobs_stage_dies() {
	script "$(background job 'exec sleep 600')" "$(say waiting)"
	start_waiting --tool-cmd 'resident:echo $$ >stage; exec pi-tool' go
	kill -KILL "$(cat stage)"
	finish "$pid"
	assert_told 1 'its tool stage exited'
	assert_nothing_left
}

test_a_stage_that_is_not_resident_gives_a_jobs_end_as_its_result() {
	script "$(background job 'echo whole')"
	loop --tool-cmd 'cat | pi-tool' go
	assert_jq $'whole' "$RESULTS | .[0] | $TEXT"
	assert_told 0
}

# A service outlasts a run, an abort and the idle time between, in the same stage.
outlast() {
	mkfifo started
	script "$(background service 'cat end; echo stopped; echo >started; exec sleep 600')" "$(say up)" \
		"$(background job 'exec sleep 601')" "$(bash_calls 'echo >started; exec sleep 602')" \
		"$(bash_calls 'echo >end; cat started')" "$(say alive)"
	start_server "$@"
	local server=$pid
	ask_agent first
	pi-queue push -s s.jsonl second
	await started
	pi-ctl -s s.jsonl abort
	assert_jq '["service"]' 'map(.kind)' <(pi-ctl -s s.jsonl jobs)
	ask_agent third
	assert_answered alive
	pi-ctl -s s.jsonl wait
	run pi-ctl -s s.jsonl cancel c1
	assert_status 0
	eventually 'the service goes on' has_jobs 0
	ask_agent fourth
	assert_told 2 'sleep 601) was ended' 'was cancelled by the user' stopped
	assert_jq 4 'map(select(.type == "agent_start")) | length' events
	kill "$server"
	finish "$server"
	assert_nothing_left
}

test_under_a_server_a_service_outlasts_runs_and_aborts() {
	outlast
}

test_under_a_server_a_service_in_the_sandbox_does_too() {
	needs_bubblewrap || return 0
	outlast --sandbox
}

test_under_a_server_a_job_outlasts_a_wait_for_approval() {
	script "$(background job 'cat end')" "$(bash_calls 'touch ran')" "$(say waiting)" "$(say all)"
	start_server --before-tool "jq -c '{defer: (.args.background == null)}'"
	ask_agent --id k first
	assert_status 4
	assert_has err 's.jsonl pending'
	assertTrue 'has_jobs 1'
	pi-ctl -s s.jsonl approve
	eventually 'it does not wait' is_waiting
	release end
	ask_agent --id k first
	assert_answered all
	assert_told 1 'has ended'
	kill -KILL "$pid"
	assert_nothing_left
}

. shunit2
