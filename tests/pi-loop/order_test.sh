#!/usr/bin/env bash
# What a run stores, and in what order: changes against pushes, summaries against retries, and calls
# against their effects.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"

test_a_message_pushed_after_a_replacement_follows_it() {
	script "$(bash_calls "echo '{\"role\":\"user\",\"content\":\"fresh\"}' | pi-ctl messages --replace; pi-queue push later")"
	loop go
	assert_transcript 'user:fresh user:later assistant:done'
}

test_a_retry_keeps_a_summary_made_since_the_failure() {
	script
	for word in one two three; do loop "$word $(seq 3000 | xargs)"; done
	script "$(fails broken)" "$(say gist)"
	loop go
	run pi-compact -s s.jsonl --llm-cmd "$model"
	loop --retry
	assert_status 0
	run pi-ctl -s s.jsonl messages
	assert_jq '["compactionSummary",[],"user","assistant"]' \
		'[.[0].role, map(select(.stopReason == "error")), .[-2].role, .[-1].role]'
}

test_a_compaction_leaves_what_the_last_run_had() {
	script
	for word in one two three; do loop --before-tool true --tools read "$word $(seq 3000 | xargs)"; done
	run pi-compact -s s.jsonl --llm-cmd "$model"
	assertEquals '0 ' "$status $(cat err)"
	run pi-ctl -s s.jsonl state
	assert_jq '["read"]' '.[0].tools'
	loop --tools read go
	assert_has err 'this run lacks --before-tool, which'
	assertEquals 'setups in the file' 1 "$(grep -c ranWith s.jsonl)"
}

test_an_abort_in_a_tool_ends_on_an_aborted_reply_and_a_run_goes_on_from_there() {
	script "$(held_call)"
	start_loop go
	await started
	pi-ctl -s s.jsonl abort
	wait "$pid"
	run pi-ctl -s s.jsonl messages
	assert_jq '["toolResult","aborted"]' '[.[-2].role, .[-1].stopReason]'
	loop
	assert_status 0
	assert_jq '["user","assistant","toolResult"]' '.[0].messages | map(.role)' "$dir/request.2"
}

# The session's syncs, and the opening of the file `effect`, in their order.
trace_syncs() {
	strace -fy -o trace -e trace=openat,fsync pi-loop -s s.jsonl --llm-cmd "$model" go >out 2>err
	sed -n 's/.*fsync(.*s\.jsonl>.*/sync/p; s/.*openat(.*"\(.*\/\)\{0,1\}effect".*/effect/p' trace | uniq -c | xargs
}

test_a_reply_is_synced_once_before_calls_that_may_change_things() {
	export ASAN_OPTIONS=detect_leaks=0 # which cannot work under strace
	script "$(bash_calls ': >effect' true)"
	assertEquals '1 sync 1 effect' "$(trace_syncs)"
	script "$(calls read '{"path":"effect"}')"
	assertEquals '1 effect' "$(trace_syncs)"
}

test_a_call_killed_at_its_hook_is_known_not_to_have_run() {
	mkfifo "$dir/started" "$dir/go"
	script "$(bash_calls 'touch ran')"
	start_loop --before-tool "echo >'$dir/started'; cat '$dir/go'" go
	await started
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null
	loop
	assert_has "$dir/request.2" 'so it did not run'
	assertFalse '[ -e ran ]'
}

test_a_call_killed_past_its_hook_has_an_unknown_outcome() {
	script "$(held_call)"
	start_loop --before-tool true go
	await started
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null
	loop
	assert_has "$dir/request.2" 'outcome is unknown'
}

test_an_unrelated_setting_leaves_the_system_prompt_alone() {
	echo Old >AGENTS.md
	script "$(bash_calls 'echo New >AGENTS.md; pi-ctl set name title; pi-ctl set thinking low')"
	loop go
	assertEquals "$(jq .systemPrompt "$dir/request.1")" "$(jq .systemPrompt "$dir/request.2")"
	assert_jq low '.[0].thinkingLevel' "$dir/request.2"
}

test_a_run_that_fails_to_begin_leaves_no_good_status() {
	script
	loop go
	limited 0 pi-loop -s s.jsonl --llm-cmd "$model" more
	run pi-ctl -s s.jsonl wait
	assert_status 1
}

test_hooks_of_one_kind_run_in_order() {
	script "$(bash_calls 'echo a')" "$(bash_calls 'touch ran')"
	loop --after-tool "jq -c '{content: (.result.content[0].text + \"b\")}'" \
		--after-tool "jq -c '{content: (.result.content[0].text + \"c\")}'" \
		--before-tool true --before-tool "jq -c '{block: (.args.command == \"touch ran\")}'" \
		--transform-context 'sed s/go/went/' --transform-context 'sed s/went/gone/' \
		--stop-after-turn true --stop-after-turn "jq -c '{stop: (.turn == 2)}'" go
	assert_jq '[["a\nbc",false],["The before-tool hook blocked this call.",true]]' "$RESULTS | map([$TEXT, .isError])"
	assert_jq gone ".[0].messages[0] | $TEXT" "$dir/request.1"
	assertFalse "[ -e ran ] || [ -e '$dir/request.3' ]"
}

test_a_replacement_tool_stage_may_say_that_it_can_stay() {
	cat >stage <<-'END'
		echo $$ >>starts
		while read -r request; do
			echo "$request" | jq -c --argjson pid $$ 'if .type == "list"
				then {type: "tools", tools: [{name: "t"}], canStay: $pid}
				else {type: "result", toolCallId: .id, content: "ok"} end'
		done
	END
	script "$(calls t {})" "$(calls t {})" "$(calls t {})"
	loop --tool-cmd 'exec sh stage' go
	assertEquals 'one for the list, one for the calls' 2 "$(wc -l <starts)"
}

. shunit2
