#!/usr/bin/env bash
# What happens between one reply and the next request: queues, changes and failures.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	script
}

test_a_model_that_can_keep_gets_everything_after_the_transcript_was_replaced() {
	user a b c d >fresh
	cat >llm <<-END
		tee requests | jq -c --unbuffered 'if .messages[0].content[0]?.text? // false then
			$(bash_calls 'pi-ctl messages --replace <fresh') else $(say over) end + {canKeep: true}'
	END
	run pi-loop --llm-cmd 'resident:sh llm' --stop-after-turn "jq '{stop: (.turn == 2)}'" go
	assert_jq '[null,["a","b","c","d"]]' '.[1] | [.keep, (.messages | map(.content))]' requests
}

test_a_follow_up_waits_until_the_results_are_answered() {
	script "$(bash_calls 'pi-queue push -f later; printf result')"
	loop go
	assert_transcript 'user:go assistant: toolResult:result assistant:done user:later assistant:done'
}

test_steering_waits_for_no_reply_when_it_was_queued_before_the_prompt() {
	pi-queue push -q -s s.jsonl early
	loop go
	assert_transcript 'user:go user:early assistant:done'
}

test_the_last_result_alone_cannot_terminate_the_run() {
	local mode
	for mode in parallel sequential; do
		script "$(bash_calls : true)"
		loop --tool-execution $mode --after-tool "jq -c '{terminate: (.args.command == \"true\")}'" go
		assertTrue "$mode" '[ -e request.2 ]'
	done
}

test_no_call_of_a_failed_reply_runs() {
	script "$(bash_calls 'touch ran' | jq -c '{type: "error", error: (.message + {errorMessage: "cut"})}')"
	loop go
	assert_status 1
	assertFalse '[ -e ran ]'
	assert_transcript 'user:go assistant:'
}

test_a_setting_changed_during_a_compaction_applies_to_the_request_after_it() {
	user "$(printf %040000d 0)" | pi-ctl -s s.jsonl append
	script "$(bash_calls true | jq -c '.contextWindow = 10000 | .message.usage.input = 9900')"
	loop --compact-cmd "pi-ctl set system-prompt changed; echo '{\"summary\":\"short\"}'" go
	assert_has request.2 short
	assert_jq changed '.[0].systemPrompt' request.2
}

test_a_failed_run_leaves_the_queues_when_a_hook_failed_it() {
	script "$(bash_calls 'pi-queue push kept')"
	loop --stop-after-turn false go
	assert_status 1
	assertEquals kept "$(queued)"
}

test_the_first_failure_is_the_one_that_is_told() {
	script "$(bash_calls true)"
	loop --stop-after-turn "pi-ctl append '$(user late)'; echo >>s.jsonl; exit 7" go
	assert_status 1
	assert_jq '[true,false]' "$ENDED"' | last.errorMessage | [test("status 7"), test("another program")]'
}

. shunit2
