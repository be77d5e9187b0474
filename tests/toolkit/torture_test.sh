#!/usr/bin/env bash
# A short run of tests/torture, and proof that its checks can fail.
. "$(dirname "$0")/../support/harness.sh"

needs_linux() {
	[ -e /proc/thread-self/children ] || ! skip 'needs /proc/PID/task/PID/children'
}

test_a_storm_of_faults_and_a_long_run_break_no_promise() {
	needs_linux || return 0
	SEED=${SEED:-1} FAULTS=15 TURNS=50 run "$root/tests/torture/run"
	assertEquals "$(cat out err)" 0 "$status"
	assert_has out '15 faults in 1 sessions'
	assertNotNull 'messages were pushed' "$(grep -E ' [1-9][0-9]*  messages$' out)"
}

test_kills_around_an_approval_break_no_promise() {
	SEED=${SEED:-1} ROUNDS=20 run "$root/tests/torture/approvals"
	assertEquals "$(cat out err)" 0 "$status"
	assertNotNull 'calls were approved' "$(grep -E ' [1-9][0-9]*  calls approved$' out)"
}

test_kills_around_background_jobs_break_no_promise() {
	SEED=${SEED:-1} ROUNDS=10 run "$root/tests/torture/jobs"
	assertEquals "$(cat out err)" 0 "$status"
	assertNotNull 'runs were struck' "$(grep -E ' [1-9][0-9]* runs struck$' out)"
}

test_nor_do_storms_on_a_server_on_finish_with_a_budget_and_on_approvals() {
	needs_linux || return 0
	local kind
	for kind in serve finish defer; do
		KINDS=$kind SEED=${SEED:-1} FAULTS=8 TURNS=0 run "$root/tests/torture/run"
		assertEquals "$kind: $(cat out err)" 0 "$status"
	done
}

test_the_check_sees_a_prompt_sent_twice_and_a_reply_over_budget() {
	local task='{"role":"user","content":"the task"}' reply='{"role":"assistant","content":[],"usage":{"cost":{"total":1}}}'
	write_evidence
	printf '%s\n' "$task" "$reply" "$reply" '{"role":"user","content":"go on"}' "$reply" >>transcript
	BUDGET=2 run "$root/tests/torture/check"
	assert_status 0
	echo "$task" >>transcript
	BUDGET=1 run "$root/tests/torture/check"
	assert_jq '{"prompts not sent once":1,"replies over budget":1}' '.[0].broken | map_values(select(. > 0))'
}

test_a_process_that_a_run_leaves_is_found_and_ended() {
	needs_linux || return 0
	LINGER_MS=100 run fault-injector 1 0 sh -c 'sleep 600 >/dev/null & echo $! >left'
	assert_status 0
	assert_jq 1 'map(select(.type == "left")) | length'
	eventually 'it is still there' has_ended "$(<left)"
}

# What a storm without a flaw leaves: two pushes and a call.
write_evidence() {
	cat >log <<-'END'
		{"type":"push","pusher":0,"sequence":1,"followUp":0,"size":10,"status":0,"struck":0}
		{"type":"push","pusher":0,"sequence":2,"followUp":0,"size":10,"status":0,"struck":0}
		{"type":"run","status":0,"struck":0,"spoke":1,"opens":1}
	END
	cat >transcript <<-'END'
		{"role":"user","content":"push 0 1 x"}
		{"role":"user","content":"push 0 2 x"}
		{"role":"assistant","content":[{"type":"toolCall","id":"c","arguments":{"command":". ./command 7 50"}}]}
		{"role":"toolResult","toolCallId":"c","content":"","isError":false}
	END
	echo 7 >ran
}

test_the_check_names_each_kind_of_flaw() {
	local flaw file edit
	while IFS='|' read -r flaw file edit; do
		write_evidence
		sed -i "$edit" "$file"
		run "$root/tests/torture/check"
		assert_status $((${#flaw} > 0))
		assert_jq "$flaw" '.[0].broken | map_values(select(. > 0)) | keys | join(",")'
	done <<-'END'
		|log|
		lost|transcript|1d
		doubled|transcript|1p
		damaged|transcript|1s/ x/ /
		out of order|transcript|1{h;d};2G
		pushes refused|log|1s/"status":0/"status":1/
		sessions that do not open|log|s/"opens":1/"opens":0/
		calls without exactly one result|transcript|4d
		calls without exactly one result|transcript|4p
		calls run twice|ran|p
		calls run but not stored|ran|a 8
		successes that never ran|ran|d
		undisturbed runs that failed|log|3s/"status":0/"status":1/
		crashes|log|3s/"status":0,"struck":0/"status":139,"struck":1/
		hangs|log|1i {"type":"hang"}
		processes left|log|1i {"type":"left"}
	END
}

test_the_check_of_approvals_names_each_kind_of_flaw() {
	local flaw file edit
	while IFS='|' read -r flaw file edit; do
		write_evidence
		printf '%s\n' 'approve 7' 'ran 7' 'exit 0 1' >log
		sed -i 's/"content":""/"content":[{"text":"ok"}]/' transcript
		sed -i "$edit" "$file"
		run "$root/tests/torture/check-approvals"
		assert_status $((${#flaw} > 0))
		assert_jq "$flaw" '.[0].broken | map_values(select(. > 0)) | keys | join(",")'
	done <<-'END'
		|log|
		calls run twice|log|2p
		calls run without approval|log|1s/approve/deny/
		calls run without approval|log|1{h;d};2G
		successes that never ran|log|2d
		calls that ran, reported as not run|transcript|s/ok/it did not run/
		calls with two results|transcript|4p
		crashes and hangs|log|s/exit 0/exit 137/
		sessions that do not open|log|1i unreadable
	END
}

. shunit2
