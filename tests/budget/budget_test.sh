#!/usr/bin/env bash
# Budgets of turns, time and money.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

assert_requests() {
	assertEquals requests "$1" "$(find . -name 'request.*' | wc -l)"
}

assert_ran_out() {
	assert_status 3
	assert_has err "$1"
	assert_jq '["agent_settled","budget"]' '.[-1] | [.type, .reason]'
}

test_turns_count_for_one_run_which_can_be_continued() {
	script "$(bash_calls true)" "$(bash_calls true)" "$(bash_calls true)"
	loop --max-turns 2 go
	assert_ran_out '--max-turns 2'
	assert_requests 2
	loop --max-turns 2
	assert_status 0
	assert_jq 'done' '.[-1].reason'
}

test_an_answer_on_the_last_turn_is_done() {
	script "$(costs 1 "$(say last)")"
	loop -p --max-turns 1 --max-cost 0.5 go
	assert_status 0
	assertEquals last "$(cat out)"
}

test_a_queued_message_past_the_budget_stays_queued() {
	script
	pi-queue push -q -f -s s.jsonl later
	loop --max-turns 1 go
	assert_ran_out --max-turns
	loop
	assert_transcript 'user:go assistant:done user:later assistant:done'
}

test_print_mode_prints_nothing_when_the_budget_stops_it() {
	script "$(bash_calls true)"
	loop -p --max-turns 1 go
	assert_refused 3 --max-turns
}

test_resuming_buys_nothing() {
	local step
	step=$(costs 0.3 "$(bash_calls true)")
	script "$step" "$step" "$step"
	loop --max-cost 0.50 go
	assert_ran_out '--max-cost 0.50'
	loop --max-cost 0.50
	assert_ran_out --max-cost
	loop --max-cost 0.50 'a new prompt'
	assert_ran_out --max-cost
	pi-ctl -s s.jsonl reset
	loop --max-cost 0.50 'after a reset'
	assert_ran_out --max-cost
	assert_requests 2
	loop --max-cost 5 go
	assert_status 0
}

test_a_tool_spends_its_callers_budget() {
	script "$(calls child '{}')"
	loop --max-cost 1 go --tool-cmd "jq -c 'if .type == \"list\" then {tools: [{name: \"child\"}]}
		else {type: \"result\", toolCallId: .id, content: \"ok\", usage: {cost: {total: 5}}} end'"
	assert_ran_out "\$5"
	assert_requests 1
}

test_compaction_is_paid_from_the_budget() {
	script
	loop one
	loop two
	loop --compact --compact-cmd "jq -c '{summary: \"s\", usage: {cost: {total: 2}}}'"
	assert_status 0
	loop --max-cost 1 three
	assert_ran_out "\$2"
}

test_no_request_follows_a_summary_that_spent_the_rest() {
	script "$(say long | jq -c '.message.usage = {input: 9000, totalTokens: 9000}')"
	loop "$(seq 5000)"
	loop --max-cost 1 --context-window 10000 \
		--compact-cmd "jq -c '{summary: \"s\", usage: {cost: {total: 2}}}'" two
	assert_ran_out "\$2"
	assert_requests 1
	loop --max-cost none
	assert_transcript 'compactionSummary:s assistant:long user:two assistant:done'
}

test_a_summary_in_pieces_stops_at_the_limit_and_goes_on_from_its_last_piece() {
	local piece pieces=()
	for piece in {1..9}; do pieces+=("$(costs 1 "$(say "piece$piece")")"); done
	script "$(say long | jq -c '.message.usage = {input: 9000, totalTokens: 9000}')"
	loop "$(seq 9000)"
	script "${pieces[@]}"
	loop --max-cost 1.5 --context-window 10000 two
	assert_ran_out "\$2"
	assert_requests 2
	script "${pieces[@]}"
	loop --max-cost 20 --context-window 10000
	assert_status 0
	assert_requests 2
	assert_has request.1 piece2
	assert_transcript 'compactionSummary:piece1 assistant:long user:two assistant:piece2'
	assertEquals cost 4 "$(pi-ctl -s s.jsonl stats | jq .cost)"
	assert_lacks s.jsonl.d/settings.json piece
}

test_a_failed_request_is_paid_for_too() {
	script '{"type":"error","error":{"errorMessage":"busy","usage":{"cost":{"total":2}}},"errorKind":"transient"}'
	loop --max-cost 1 --retry-delay 0 go
	assert_status 3
	assert_requests 1
}

test_time_ends_a_request_that_is_under_way() {
	script '!exec sleep 600'
	loop --max-time 1 go
	assert_ran_out '--max-time 1'
	assert_nothing_left
	script
	loop
	assert_status 0
	assert_transcript 'user:go assistant:done'
}

test_time_ends_a_tool_that_is_under_way() {
	script "$(bash_calls 'exec sleep 600')"
	loop --max-time 1s go
	assert_ran_out '--max-time 1s'
	assert_nothing_left
	script
	loop -p
	assertEquals 'done' "$(cat out)"
}

test_money_needs_a_price() {
	run pi-loop -s s.jsonl -m local/unknown --api openai-completions --base-url http://127.0.0.1:9 --max-cost 1 go
	assert_refused 2 'price'
}

test_an_amount_that_does_not_parse_is_refused() {
	local option
	script
	for option in --max-time={,soon,-5,1x,1h30m5q,1e99} --max-cost={,-1,nan,inf,1\,5,cheap} --max-turns={-1,1.5,many}; do
		loop "$option" go
		assert_refused 2 "${option%%=*}"
	done
	assert_requests 0
}

test_a_session_that_is_not_kept_is_not_offered_for_going_on() {
	run pi-loop --no-session --llm-cmd false --max-turns 0 go
	assert_status 3
	assertEquals 'pi-loop: the budget ran out: --max-turns 0' "$(cat err)"
}

test_a_summary_that_failed_is_paid_for_too() {
	local summary
	for summary in "$(costs 2 "$(say cut | jq -c '.message.stopReason = "length"')")" "$(costs 2 "$(say ' ')")" \
		"$(fails broken | jq -c '.error.usage.cost.total = 2')"; do
		rm -rf s.jsonl*
		script "$(say long | jq -c '.message.usage = {input: 9000}')" "$summary"
		loop "$(seq 5000)"
		loop --max-cost 1 --context-window 10000 two
		assert_ran_out "\$2"
		assert_requests 2
		loop --max-cost 1
		assert_ran_out "\$2"
		run pi-ctl -s s.jsonl stats
		assert_jq 2 '.[0].cost'
	done
}

test_a_prompt_that_the_budget_kept_back_is_to_be_given_again() {
	local option
	script
	for option in --max-{cost,turns}; do
		loop "$option" 0 go
		assert_ran_out 'repeat the command'
		assert_transcript ''
	done
}

test_messages_that_are_filtered_back_in_are_not_paid_for_twice() {
	script "$(costs 0.75 "$(say dear)")"
	loop go
	pi-ctl -s s.jsonl messages | pi-ctl -s s.jsonl messages --replace
	run pi-ctl -s s.jsonl stats
	assert_jq 0.75 '.[0].cost'
	loop --max-cost 1 more
	assert_status 0
}

# shellcheck source=/dev/null
. shunit2
