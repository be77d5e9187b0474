#!/usr/bin/env bash
# Retry and compaction.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

SUMMARISER='tee -a asked | jq -c "{summary: \"S\"}"'

retries() {
	assert_jq "$1" 'map(select(.type | startswith("auto_retry")) | [.attempt, .delayMs // .success])'
}

# using TOKENS: adds usage to the reply on stdin.
using() {
	jq -c ".message.usage = {input: 1, cacheRead: $1}"
}

# A session of N rounds of about 1,000 tokens each.
history_of() {
	jq -nc "range($1) | {role: \"user\", content: \"ask \(.)\"},
		{role: \"assistant\", content: [{type: \"toolCall\", id: \"c\", name: \"read\", arguments: {}}]},
		{role: \"toolResult\", toolCallId: \"c\", content: (\"x\" * 4000)},
		{role: \"assistant\", content: \"answer \(.)\"}" | pi-ctl -s s.jsonl append
}

test_transient_errors_are_retried_with_backoff_and_discarded() {
	script "$(fails busy transient)" "$(fails busy transient)" "$(fails busy transient 5)" "$(say ok)"
	loop --retry-delay 1 go
	assert_status 0
	retries '[[1,1],[2,2],[3,5],[3,true]]'
	assert_jq '[true,true,true,false]' 'map(select(.type == "agent_end").willRetry)'
	assert_jq 1 '.[0].messages | length' request.4
	assert_transcript 'user:go assistant:ok'
	assertEquals 'the file keeps them' 3 "$(grep -c busy s.jsonl)"
}

test_retries_run_out_and_count_afresh_after_a_success() {
	script "$(fails a transient 0)" "$(bash_calls true)" "$(fails b transient 0)" "$(fails c transient 0)"
	loop --max-retries 1 go
	assert_status 1
	retries '[[1,0],[1,true],[1,0],[1,false]]'
	assert_jq c 'map(.finalError // empty)[0]'
}

test_final_errors_long_waits_and_the_off_switch_are_not_retried() {
	script "$(fails denied)" "$(fails later transient 90000)" "$(fails busy transient 0)"
	loop go
	retries '[]'
	loop go
	retries '[]'
	assert_has err '90 s'
	pi-ctl -s s.jsonl set auto-retry off
	loop go
	assert_status 1
}

test_the_retry_flag_goes_on_from_before_the_failure() {
	script "$(fails boom)"
	loop go
	loop
	assert_refused 2 --retry
	loop --retry
	assert_transcript 'user:go assistant:done'
}

test_a_message_pushed_during_backoff_is_delivered_once() {
	script "$(fails busy transient 0)"
	loop --listen-sync 'while read -r e; do case $e in *auto_retry_start*) pi-queue push meanwhile; esac; echo; done' go
	assert_transcript 'user:go user:meanwhile assistant:done'
}

test_a_summary_is_followed_by_the_files_that_were_read_and_changed() {
	local lists='.[0].summary | split("\n") | map(select(. != "")) | join(" ")'
	touch SKILL.md old.c
	script "$(calls read '{"path":"SKILL.md"}' read '{"path":"missing"}' read '{"path":"old.c"}')" \
		"$(calls write '{"path":"changed.c","content":""}')" "$(say worked)" "$(say First.)" "$(say Second.)"
	loop go
	pi-ctl -s s.jsonl messages >all.jsonl
	run pi-compact --llm-cmd "$model" <all.jsonl
	assert_jq 'First. <read-files> SKILL.md old.c </read-files> <modified-files> changed.c </modified-files>' "$lists"
	assert_jq none '.[0].cacheRetention' request.4
	sed 's/changed\.c/old.c/' all.jsonl | jq -cs --slurpfile first out '{previousSummary: $first[0].summary, messages: .[5:]}' >request
	run pi-compact --llm-cmd "$model" <request
	assert_jq 'Second. <read-files> SKILL.md </read-files> <modified-files> changed.c old.c </modified-files>' "$lists"
	assert_lacks request.5 read-files
}

test_a_fallback_model_takes_over_once_retries_are_spent_for_that_run_only() {
	local busy
	busy=$(fails busy transient 0)
	script "$busy" "$busy" "$(fails 'no credit' | jq -c '.quotaSpent = true')" "$(bash_calls true)" "$(say saved)"
	loop -m a/first --fallback-model b/second --fallback-model c/third --max-retries 1 go
	assert_status 0
	assertEquals 'a/first a/first b/second c/third c/third' "$(jq -r .model request.[1-5] | xargs)"
	assert_jq 'a/first>b/second busy,b/second>c/third no credit' \
		'map(select(.type == "model_fallback") | "\(.from)>\(.to) \(.errorMessage)") | join(",")'
	assert_has err 'going on with b/second, as a/first failed: busy'
	assert_transcript 'user:go assistant: toolResult:(no output) assistant:saved'
	script "$(fails denied)"
	loop -m a/first --fallback-model b/second again
	assert_status 1
	assertEquals 'other errors are final' a/first "$(jq -r .model request.*)"
}

test_a_fallback_model_also_takes_over_a_summary() {
	history_of 8
	script "$(fails busy transient 0)" "$(say S)" "$(say ok)"
	loop -m a/first --fallback-model b/second --max-retries 0 --context-window 8000 go
	assert_status 0
	assertEquals 'a/first b/second' "$(jq -r .model request.* | uniq | xargs)"
}

test_crossing_the_threshold_mid_loop_compacts_and_carries_on() {
	history_of 4
	script "$(bash_calls 'printf fresh' | using 7000)" "$(bash_calls true)" "$(say finished)"
	loop --context-window 8192 --compact-cmd "$SUMMARISER; pi-queue push meanwhile" go
	assert_status 0
	assert_jq '["threshold"]' 'map(select(.type == "compaction_start").reason)'
	assert_jq true ".[0].messages | (.[0] | $TEXT | test(\"<summary>\\nS\")) and .[1].role != \"toolResult\" and (.[-1] | $TEXT) == \"fresh\"" request.2
	assert_jq 'ask 0' '.[0].messages[0].content' asked
	assert_jq true 'map(select(.type == "compaction"))[0] as $c | $c.tokensBefore > 7000 and any(.id == $c.firstKeptEntryId)' s.jsonl
	assertEquals 1 "$(grep -c meanwhile s.jsonl)"
	assert_has s.jsonl 'ask 0'
}

test_compaction_starts_with_a_quarter_of_the_window_left_or_16384_tokens() {
	local window used starts
	while read -r window used starts; do
		rm -rf s.jsonl*
		script "$(say one | using "$used")"
		loop --no-stdin first
		loop --no-stdin --context-window "$window" --compact-cmd "$SUMMARISER" second
		assert_jq "$starts" 'any(.type == "compaction_start")'
	done < <(printf '%s\n' '8000 5980 false' '8000 6000 true' '116384 99980 false' '116384 100000 true')
}

test_usage_from_before_a_replace_does_not_start_a_compaction() {
	history_of 4
	script "$(say one | using 7000)"
	loop first
	pi-ctl -s s.jsonl messages | tail -n 2 | pi-ctl -s s.jsonl messages --replace
	loop --context-window 8192 --compact-cmd "$SUMMARISER" second
	assert_transcript 'user:first assistant:one user:second assistant:done'
}

test_the_window_is_never_guessed_and_no_compact_turns_it_off() {
	history_of 200
	script "$(say ok)" "$(fails full overflow)" "$(bash_calls true | jq -c '.contextWindow = 100000')"
	loop --compact-cmd "$SUMMARISER" go
	loop --compact-cmd "$SUMMARISER" --no-compact --context-window 8192 go
	assert_status 1
	assertFalse 'it compacted' '[ -e asked ]'
	loop --compact-cmd "$SUMMARISER" go
	assert_jq 'turn_start compaction_start compaction_end message_start' \
		"(map(.type) | index(\"compaction_start\")) as \$at | .[\$at - 1:\$at + 3] | $OUTLINE"
}

test_overflow_compacts_and_retries_once() {
	history_of 4
	script "$(fails 'too long' overflow)" "$(say ok)" "$(fails 'too long' overflow)" "$(fails 'still too long' overflow)"
	loop --compact-cmd "$SUMMARISER" go
	assert_status 0
	assert_jq '["overflow",true]' 'map(select(.type == "compaction_end"))[0] | [.reason, .willRetry]'
	loop --compact-cmd "$SUMMARISER" again
	assert_status 1
	assert_has err 'still too long (even after a compaction; go on with --retry'
	assert_jq '[null,"S"]' 'map(.previousSummary)' asked
	assert_jq true '.[1].messages[0] != .[0].messages[0]' asked
}

test_a_good_reply_allows_another_compaction_for_an_overflow() {
	history_of 4
	script "$(fails 'too long' overflow)" "$(bash_calls 'seq -f %020g 2000')" "$(fails 'too long' overflow)"
	loop --compact-cmd "$SUMMARISER" go
	assert_status 0
	assert_jq '["overflow","overflow"]' 'map(select(.type == "compaction_start").reason)'
}

test_a_lone_prompt_that_overflows_is_not_sent_again() {
	script "$(fails 'too long' overflow)"
	loop go
	assert_status 1
	assertFalse 'it was resent' '[ -e request.2 ]'
}

test_an_empty_length_stop_at_a_full_window_is_an_overflow() {
	history_of 2
	script "$(say '' | using 8190 | jq -c '.reason = "length"')"
	loop --context-window 8192 --compact-cmd "$SUMMARISER" go
	assert_status 0
	assert_jq '["overflow"]' 'map(select(.type == "compaction_start").reason)'
}

test_a_huge_last_result_is_summarised_with_its_call() {
	script "$(bash_calls 'seq -f %020g 2000')"
	loop --context-window 8192 --compact-cmd "$SUMMARISER" go
	assert_transcript 'compactionSummary:S assistant:done'
}

test_a_bad_summary_stores_nothing() {
	history_of 4
	local reply
	for reply in "$(say ' ')" "$(say half | jq -c '.reason = "length"')" "$(fails boom)" '!exit 3'; do
		script "$reply"
		run pi-compact -s s.jsonl --llm-cmd "$model"
		assert_status 1
		assert_jq true 'map(select(.type == "compaction_end"))[0] | .result == null and .errorMessage != null'
	done
	script "$(fails full overflow)"
	loop --compact-cmd 'exit 1' go
	assert_status 1
	assert_has err 'compact stage'
	assert_lacks s.jsonl '"type":"compaction"'
}

test_a_summary_that_fails_while_the_context_fits_is_tried_again_later() {
	history_of 4
	busy=$(bash_calls true | using 7000)
	script "$busy" "$busy" "$busy" "$busy" "$(say finished)"
	loop --context-window 8192 --compact-cmd "echo >>tries; [ \$(wc -l <tries) -gt 2 ] && $SUMMARISER" go
	assert_status 0
	assert_has err 'the context still fits'
	assert_jq 'turn turn failed turn failed turn turn summary' 'map(select(.type == "turn_start" or .type == "compaction_end")
		| if .result then "summary" elif .errorMessage then "failed" else "turn" end) | join(" ")'
	script "$(bash_calls true | using 9000)"
	loop --context-window 8192 --compact-cmd 'exit 1' 'too much'
	assert_status 1
}

test_pi_compact_clips_results_offers_no_tools_and_retries() {
	history_of 4
	script "$(fails busy transient 0)" "$(say 'The gist.')"
	run pi-compact -s s.jsonl --llm-cmd "$model" mind the tests
	assert_status 0
	assert_jq true ".[0] | .tools == [] and (.messages[0] | $TEXT |
		test(\"ask 0\") and test(\"2000 more bytes\") and test(\"mind the tests\") and (test(\"answer 3\") | not))" request.2
	assertEquals 'The gist.' "$(pi-ctl -s s.jsonl messages | jq -rs '.[0].summary')"
}

test_a_record_too_big_for_the_summariser_goes_in_pieces() {
	history_of 4
	pi-ctl -s s.jsonl append '{"role":"assistant","content":"never seen","stopReason":"error"}'
	script "$(fails full overflow)" "$(say 'part one')" "$(say 'part two')" "$(say 'part two')"
	run pi-compact --llm-cmd "$model" < <(pi-ctl -s s.jsonl messages)
	assert_jq 'part two' '.[0].summary'
	assert_has request.3 'part one'
	assert_lacks request.1 'never seen'
}

test_pi_compact_refuses_what_it_cannot_do() {
	script
	touch s.jsonl
	run pi-compact -s s.jsonl --llm-cmd "$model"
	assert_status 1
	assert_has err 'nothing to compact'
	run pi-compact --llm-cmd "$model" <<<'words'
	assert_refused 2 'line 1'
	run pi-compact --llm-cmd "$model"
	assert_status 1
	assert_has err 'no messages'
}

test_an_empty_reply_is_asked_for_again_and_then_is_a_failure() {
	thought=$(say '' | jq -c '.message.content = [{type: "thinking", thinking: "hm"}]')
	script "$(say ' ')" "$thought" "$(say ok)" "$(say '')" "$(say '')" "$(say never)"
	loop -p go
	assertEquals '0 ok' "$status $(cat out)"
	loop -p --max-retries 1 again
	assert_refused 1 'reply was empty'
}

test_a_report_that_came_with_the_last_call_is_no_answer_and_each_mode_says_so() {
	report=$(bash_calls 'echo >>ran' | jq -c '.message.content |= [{type: "text", text: "the report"}] + .')
	for mode in -p --no-stdin; do
		script "$report" "$(say '')" "$(say '')"
		loop "$mode" --max-retries 1 go
		assert_status 1
		assert_has err 'reply was empty'
	done
	assertEquals 2 "$(wc -l <ran)"
}

. shunit2
