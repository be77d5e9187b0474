#!/usr/bin/env bash
# One budget: pools, agents beneath an agent, shared waits, and replies that have no price.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/http.sh
. "$root/tests/support/http.sh"

before_each() {
	# A model that costs a dollar a request, and calls a tool until it has served 40.
	# shellcheck disable=SC2016 # for the script
	costs 1 "$(bash_calls true)" >dear.json
	printf '#!/bin/sh\necho >>%s/served; [ $(wc -l <%s/served) -lt 40 ] && cat %s/dear.json\n' "$dir" "$dir" "$dir" >dear
	chmod +x dear
	: >served
	child="pi-loop --no-session -p --llm-cmd $dir/dear"
}

free() {
	costs 0 "$1"
}

assert_served() {
	assertEquals 'requests served' "$1" "$(wc -l <served)"
}

# assert_cost DOLLARS OPTION...
assert_cost() {
	assertEquals "cost of ${*:2}" "$1" "$(pi-ctl stats "${@:2}" | jq '.cost * 1e6 | round / 1e6')"
}

test_an_agent_whose_environment_was_cleared_spends_from_the_limit_above() {
	[[ ${CPPFLAGS-} != *PI_POSIX* ]] || { skip "POSIX does not show an ancestor's files" && return; }
	local clear="env -i PATH='$PATH' ASAN_OPTIONS='$ASAN_OPTIONS' TMPDIR='$TMPDIR'"
	script "$(free "$(bash_calls "$clear $child go")")"
	loop --max-cost 3 go
	assert_status 3
	assert_served 3
	assert_cost 3 -s s.jsonl
	script "$(free "$(bash_calls true)")"
	loop --max-cost 5 --before-tool "exec $clear $child --no-stdin go >/dev/null" again
	assert_served 5
}

test_agents_in_a_pool_share_one_limit() {
	local pool
	for pool in team ./team.pool; do
		: >served
		run pi-loop --llm-cmd ./dear --pool "$pool" --max-cost 5 --max-turns 3 one
		run pi-loop --llm-cmd ./dear --pool "$pool" --max-cost 5 two
		assert_status 3
		assert_has err "team"
		assert_served 5
		assert_cost 5 --pool "$pool"
		run pi-loop --llm-cmd ./dear --pool "$pool" --max-cost 5 three
		assert_served 5
	done
}

test_a_pool_is_not_any_other_file_and_survives_a_torn_line() {
	echo 'my notes' >notes.txt
	run pi-loop --llm-cmd ./dear --pool notes.txt go
	assert_refused 2 'other than a pool'
	assertEquals 'my notes' "$(cat notes.txt)"
	run pi-ctl stats --pool nonesuch
	assert_refused 2 'no pool'
	printf '{"time":1,"cost":2}\n{"time":1,"co' >torn.pool
	run pi-loop --llm-cmd ./dear --pool torn.pool --max-cost 3 go
	assert_served 1
	assert_cost 3 --pool torn.pool
}

test_an_agent_that_a_command_starts_spends_from_the_limit() {
	script "$(costs 1 "$(bash_calls "$child go")")"
	loop --max-cost 4 go
	assert_status 3
	assert_served 3
	assert_cost 4 -s s.jsonl
	assertContains "$(jq -rs "$RESULTS | .[0] | $TEXT" out)" 'an agent above'
	loop
	assert_status 3
	assertFalse 'resuming bought a request' '[ -e request.2 ]'
}

test_so_does_one_that_a_hook_starts() {
	script "$(free "$(bash_calls true)")"
	loop --max-cost 2 --before-tool "$child --no-stdin go 2>/dev/null; true" go
	assert_status 3
	assert_served 2
	rm -r s.jsonl.d/spent
	assert_cost 2 -s s.jsonl
}

test_an_agent_in_its_parents_pool_is_charged_once() {
	script "$(free "$(bash_calls "$child --pool p --max-cost 9 --max-turns 2 go")")" "$(free "$(say ok)")"
	loop --pool p --max-cost 9 go
	assert_status 0
	assert_cost 2 --pool p
	assert_cost 2 -s s.jsonl
}

test_a_results_usage_counts_only_beyond_what_the_agents_beneath_that_call_charged() {
	local kind
	# Each call starts an agent for so many turns, and reports an amount.
	cat >tool <<-END
		while read -r request; do
			case \$request in *'"list"'*) echo '{"tools":[{"name":"spend"}]}' && continue ;; esac
			$child --no-stdin --max-turns "\$(echo "\$request" | jq .arguments.turns)" go 2>/dev/null
			echo "\$request" | jq -c '{type: "result", toolCallId: .id, usage: {cost: {total: .arguments.says}}}'
		done
	END
	for kind in '' resident:; do
		rm -rf s.jsonl* p.pool
		script "$(free "$(calls spend '{"turns":2,"says":2}')")" "$(free "$(calls spend '{"turns":1,"says":5}')")" \
			"$(free "$(calls spend '{"turns":3,"says":1}')")" "$(free "$(say ok)")"
		loop --pool p.pool --max-cost 99 --tool-cmd "${kind}sh tool" go
		assert_status 0
		assert_cost 10 --pool p.pool
		assert_cost 10 -s s.jsonl
	done
	rm -rf s.jsonl*
	script "$(free "$(calls spend '{"turns":2,"says":0}' spend '{"turns":0,"says":3}')")" "$(free "$(say ok)")"
	loop --max-cost 99 --tool-cmd 'sh tool' go
	assert_cost 5 -s s.jsonl
}

test_a_background_subagent_counts_once_with_a_limit_and_without() {
	local limit
	costs 1 "$(say inner)" >inner.json
	printf 'llm-cmd echo >>%s/served; cat %s/inner.json\n' "$dir" "$dir" >role
	for limit in none 9; do
		rm -rf s.jsonl* ~/.local/state && : >served
		# The second call lasts until the sub-agent has spent its dollar.
		script "$(free "$(calls subagent '{"task":"go","background":true}' \
			bash '{"command":"until grep -rqs --include=*.jsonl inne[r] ~ s.jsonl.d; do sleep 0.05; done"}')")" \
			"$(free "$(say ok)")" "$(free "$(say ok)")"
		loop --subagent ./role --max-cost "$limit" go
		assert_status 0
		assert_served 1
		assert_cost 1 -s s.jsonl
	done
}

test_the_variable_alone_is_a_limit_on_what_the_process_spends() {
	run pi-loop -s s.jsonl --llm-cmd ./dear --max-turns 3 go
	PI_MAX_COST=2 run pi-loop -s s.jsonl --llm-cmd ./dear
	assert_status 3
	assert_has err PI_MAX_COST
	assert_served 5
	PI_MAX_COST=lots run pi-loop --llm-cmd ./dear go
	assert_refused 2 PI_MAX_COST
}

test_in_the_sandbox_each_call_gets_its_share_of_what_is_left() {
	needs_bubblewrap || return 0
	# shellcheck disable=SC2016 # for the tool's shell
	local show='echo "$PI_MAX_COST${PI_BUDGETS-}"'
	script "$(costs 2 "$(bash_calls "$show")")" "$(costs 2 "$(bash_calls "$show" "$show")")" "$(free "$(say ok)")"
	loop --sandbox --max-cost 10 go
	assert_jq '8 3 3' "$RESULTS | map($TEXT | rtrimstr(\"\\n\")) | join(\" \")"
}

test_a_new_session_in_an_old_folder_owes_nothing() {
	run pi-loop -s s.jsonl --llm-cmd ./dear --max-cost 2 go
	rm s.jsonl
	run pi-loop -s s.jsonl --llm-cmd ./dear --max-cost 2 go
	assert_served 4
}

test_a_wait_that_one_agent_is_told_to_make_holds_the_pool() {
	script "$(fails 'slow down' transient 50000)"
	start_loop --pool p go
	eventually 'it does not wait' grep -qs auto_retry_start events
	pi-loop --llm-cmd ./dear --pool p go >second &
	track
	eventually 'the second does not wait' grep -qs shared_wait second
	assert_served 0
	kill "$pid"
	finish "$pid"
	assert_status 143
}

test_a_rate_limit_that_lets_others_through_does_not_use_up_the_retries() {
	local limited other="$child --no-stdin -m m --pool p --max-turns 1 go 2>/dev/null"
	limited=$(fails 'slow down' transient 1)
	other="!unset PI_BUDGETS; $other; echo '$limited'"
	script "$other" "$other" "$other" "$(say ok)"
	loop -m m --pool p --max-retries 1 go
	assert_status 0
	script "$limited" "$limited"
	loop -m m --pool p --max-retries 1 go
	assert_status 1
}

test_each_wait_has_jitter() {
	local waits='map(select(.type == "auto_retry_start").delayMs)' asked
	asked=$(fails busy transient 20)
	script "$asked" "$asked" "$asked" "$asked" "$asked" "$asked" "$asked" "$asked" "$asked" "$asked"
	loop --max-retries 10 go
	assert_jq '[true,true,true]' "$waits | [min >= 20, max <= 30, (unique | length > 1)]"
	for _ in {1..6}; do
		timeout 60 pi-loop --no-session --llm-cmd "echo '$(fails busy transient)'" --max-retries 1 --retry-delay 100 go
	done >out 2>err
	assert_jq '[true,true,true]' "$waits | [min >= 100, max <= 150, (unique | length > 1)]"
}

test_a_reply_with_no_cost_is_priced_from_the_rates() {
	local rates='.rates = {input: 2, output: 10}'
	script "$(bash_calls true | jq -c "$rates | .message.usage = {input: 1e6, cacheRead: 1e6, output: 1e5}")"
	loop --max-cost 1 go
	assert_status 3
	assert_cost 5 -s s.jsonl
	rm -r s.jsonl*
	script "$(bash_calls true | jq -c "$rates")"
	loop --max-cost 0.0001 go
	assert_status 3
	assert_jq true "$ENDED | .[1].usage | .estimated and .cost.total > 0"
}

test_with_no_rates_the_run_says_so_and_makes_no_further_request() {
	local usage
	for usage in null '{"input":900000}' '{"input":9,"cost":{"total":0},"unpriced":true}'; do
		rm -rf s.jsonl*
		script "$(bash_calls true | jq -c ".message.usage = $usage")" "$(say ok)"
		loop --max-cost 1 go
		assert_status 3
		assertFalse '[ -e request.2 ]'
		loop -p
		assert_status 0
		assert_has err 'reports no cost'
	done
}

test_a_cost_of_zero_and_a_failure_before_any_output_are_free() {
	script "$(fails busy transient 0)" "$(free "$(bash_calls true)")" "$(free "$(say ok)")"
	loop --max-cost 1 go
	assert_status 0
	assertEquals '' "$(cat err)"
}

test_a_summary_is_priced_too_and_a_failed_one_is_in_its_event() {
	local long
	long=$(free "$(say long | jq -c '.message.usage.input = 9000')")
	script "$long" "$(say summary)"
	loop "$(seq 5000)"
	loop --max-cost 1 --context-window 10000 two
	assert_status 3
	assert_has err 'reports no cost'
	rm -r s.jsonl*
	script "$long" "$(costs 2 "$(say cut | jq -c '.message.stopReason = "length"')")"
	loop "$(seq 5000)"
	loop --pool p --context-window 10000 two
	assert_jq 2 'map(select(.type == "compaction_end"))[0].usage.cost.total'
	assert_cost 2 --pool p
}

# Two providers behind pi-llm. The first is out of credit; the second calls a tool for ever, and
# reports $1 as its usage.
two_providers() {
	local first call='{"index":0,"id":"c","function":{"name":"bash","arguments":"{\"command\":\"true\"}"}}'
	serve first && first=$url
	respond any 429 <<<'{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}'
	serve second
	sse "{\"choices\":[{\"delta\":{\"tool_calls\":[$call]},\"finish_reason\":\"tool_calls\"}],\"usage\":$1}" '[DONE]' |
		respond any 200 'Content-Type: text/event-stream'
	mkdir -p ~/.pi/agent
	jq -n --arg one "$first" --arg two "$url" 'def provider($url; $models):
		{baseUrl: $url, api: "openai-completions", apiKey: "none", $models};
		{providers: {one: provider($one; [{id: "m", contextWindow: 900000, cost: {input: 1, output: 1}}]),
			two: provider($two; [{id: "m", contextWindow: 8000, cost: {input: 1000, output: 0}}, {id: "unpriced"}])}}' \
		>~/.pi/agent/models.json
}

test_prices_and_the_window_follow_a_fallback_model_and_the_session_keeps_its_own() {
	two_providers '{"prompt_tokens":7000,"completion_tokens":1}'
	run pi-loop -s s.jsonl -m one/m --fallback-model two/m --max-cost 8 --compact-cmd "jq -c '{summary: \"S\"}'" "$(seq 999)"
	assert_status 3
	assert_cost 14 -s s.jsonl
	assert_jq 1 'map(select(.type == "compaction_end")) | length'
	run pi-loop -s s.jsonl --max-cost none --max-turns 1
	assert_status 1
	assert_has err quota
}

test_a_fallback_model_that_cannot_be_used_refuses_the_run() {
	two_providers null
	run pi-loop -m one/m --fallback-model nowhere/m go
	assert_refused 2 '--fallback-model nowhere/m'
	run pi-loop -m one/m --fallback-model two/unpriced --max-cost 1 go
	assert_refused 2 two/unpriced
}

test_a_wrapper_around_pi_llm_keeps_its_rates_and_a_server_that_sends_no_usage_is_not_free() {
	two_providers null
	run pi-loop -s s.jsonl --llm-cmd 'cat | pi-llm -m two/m' --max-cost 0.01 --max-turns 5 go
	assert_status 3
	assert_jq '[true]' "$ENDED | map(select(.role == \"assistant\").usage.estimated)"
	run pi-loop --llm-cmd 'cat | pi-llm -m two/unpriced' --max-cost 1 --max-turns 5 go
	assert_status 3
	assert_has err 'reports no cost'
}

test_random_trees_and_pools_under_kills_report_what_was_served() {
	SEED=${SEED:-1} ROUNDS=4 run "$root/tests/torture/budget"
	assertEquals "$(cat out err)" 0 "$status"
}

# shellcheck source=/dev/null
test_output_that_a_cut_stream_did_not_count_is_paid_for_even_with_no_limit() {
	local usage
	for usage in '{"input":10,"output":1,"cost":{"total":0.0001}}' null; do
		rm -rf s.jsonl*
		script "$(jq -nc --argjson usage "$usage" '{type: "error", rates: {input: 0, output: 100}, error: {role: "assistant",
			content: [{type: "text", text: ("word" * 10000)}], stopReason: "error", errorMessage: "cut", $usage}}')"
		loop go
		assert_status 1
		assert_jq true "$ENDED | .[1].usage | .estimated and .cost.total > 1 and .cost.total < 1.01"
	done
}

test_stats_count_the_replies_that_had_no_price() {
	script "$(say ok | jq -c '.message.usage = {input: 9, cost: {total: 0}, unpriced: true}')"
	loop go
	run pi-ctl -s s.jsonl stats
	assert_jq '[0,1]' '.[0] | [.cost, .unpriced]'
}

. shunit2
