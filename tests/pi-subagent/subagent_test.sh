#!/usr/bin/env bash
# --subagent and pi-subagent. SEED and SUBAGENT_KILLS set the random kills.
# shellcheck disable=SC2016 # the task is text
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

# The role `helper` has a scripted model of its own, outside the project.
before_each() {
	child=$scratch/child
	mkdir -p "$child" "$HOME/.config/pi-toolkit/profiles"
	role=$HOME/.config/pi-toolkit/profiles/helper
	printf '%s\n' '# Helps out' "llm-cmd scripted-model '$child'" >"$role"
	printf '%s\n' 'deny bash touch no' 'ask bash touch asked*' 'allow *' >../rules
	script "$(calls subagent '{"task":"go"}')"
}

child_script() {
	local model
	dir=$child script "$@"
}

costing() {
	jq -c --argjson cost "$1" '.message.usage = {input: 10, cost: {total: $cost}}'
}

assert_results() {
	assert_jq "$1" "$RESULTS | map([.isError, $TEXT])"
}

child_session() {
	jq -rs 'map(.partialResult.details.sessionFile // empty)[0]' "${1:-out}"
}

test_the_task_is_text_and_the_answer_is_the_result() {
	child_script "$(say forty-two | costing 0.5)"
	script "$(calls subagent '{"task":"/x @x $(touch bad)\n-h"}')"
	loop --subagent helper go
	assert_results '[[false,"forty-two"]]'
	assert_jq $'/x @x $(touch bad)\n-h' ".[0].messages[0] | $TEXT" "$child/request.1"
	assert_has request.1 'helper (default): Helps out'
	assert_jq "$(child_session)" "$RESULTS | .[0].details.sessionFile"
	assertContains "$(pi-ctl list --json)" "$(child_session)"
	assertEquals 0.5 "$(pi-ctl -s s.jsonl stats | jq .cost)"
	assertEquals 0.5 "$(pi-ctl stats --all | jq .cost)"
	assert_nothing_left
}

test_self_has_the_parents_options_but_not_its_schema() {
	echo '{"type":"object"}' >schema.json
	script "$(bash_calls 'pi-ctl set model later/model')" "$(calls subagent '{"task":"go"}')" "$(say inner)" "$(calls answer '{}')"
	loop --subagent helper --subagent self -t bash --append-system-prompt 'Be terse.' --schema schema.json go
	assert_status 0
	assert_jq '["later/model",["bash","subagent"],true,1]' \
		'.[0] | [.model, (.tools | map(.name)), (.systemPrompt | test("Be terse")), (.messages | length)]' request.3
}

test_a_role_without_a_model_has_the_parents_fallback() {
	echo '# Reviews' >reviewer.profile
	script "$(calls subagent '{"task":"go"}')" '{"type":"error","error":{"errorMessage":"spent"},"quotaSpent":true}' "$(say inner)"
	loop -m a/first --fallback-model a/second --subagent ./reviewer.profile go
	assert_results '[[false,"inner"]]'
	assert_jq a/second '.[0].model' request.3
}

test_a_role_without_a_model_has_the_parents() {
	echo 'append-system-prompt Review.' >reviewer.profile
	script "$(calls subagent '{"task":"go","role":"reviewer"}')" "$(say inner)"
	loop --subagent helper --subagent reviewer.profile -m some/model go
	assert_results '[[false,"inner"]]'
	assert_jq '["some/model",true]' '.[0] | [.model, (.systemPrompt | test("Review"))]' request.2
}

test_bad_roles_and_calls_are_refused_clearly() {
	loop --subagent nobody go
	assert_refused 2 nobody
	child_script "$(fails broken)"
	script "$(calls subagent '{"task":"go","role":"boss"}' subagent '{"task":" "}' subagent '{"task":"go"}')"
	loop --subagent helper go
	assert_jq '[true,true,true]' "$RESULTS | map(.isError)"
	assert_jq true "$RESULTS | map($TEXT) | (.[0] | test(\"helper\")) and (.[1] | test(\"empty\")) and (.[2] | test(\"broken\"))"
}

test_a_subagent_has_at_most_its_parents_tools() {
	echo 'tools read,write,ls' >>"$role"
	loop --subagent helper -t read,grep,ls go
	assert_jq '["read","ls"]' '.[0].tools | map(.name)' "$child/request.1"
	run pi-loop -s "$(child_session)" again
	assert_jq '["read","ls"]' '.[0].tools | map(.name)' "$child/request.2"
}

test_no_role_loosens_the_gate_or_the_sandbox() {
	needs_bubblewrap || return 0
	mkdir ../outside
	printf '%s\n' no-gate no-sandbox "sandbox-allow write:$scratch/outside" "directory $scratch/outside" >>"$role"
	cp "$role" mine.profile && cp mine.profile ../kept
	child_script "$(bash_calls 'touch yes' 'touch no' "touch $scratch/outside/out" 'echo >>mine.profile' 'echo >>s.jsonl.d/settings.json')"
	loop --subagent mine.profile --gate ../rules --sandbox go
	[ "$status" != 4 ] || run pi-ctl -s s.jsonl approve --run
	assert_results '[[false,"done"]]'
	assertEquals yes "$(ls yes no ../outside/out 2>/dev/null)"
	assertTrue 'a tool changed the role' 'cmp mine.profile ../kept'
	assert_jq '[false,true,true,true,true]' '.[0].messages[2:] | map(.isError)' "$child/request.2"
}

test_a_tool_of_the_parent_cannot_change_a_role() {
	needs_bubblewrap || return 0
	echo 'profile base' >mine.profile && cp "$role" base
	script "$(bash_calls 'echo >>mine.profile' 'echo >>base')"
	loop --subagent mine.profile --sandbox go
	assert_jq '[true,true]' "$RESULTS | map(.isError)"
}

test_subagents_spend_their_parents_budget() {
	needs_bubblewrap || return 0
	bash_calls true | costing 0.25 >../step
	printf '%s\n' "llm-cmd echo >>$scratch/requests; cat $scratch/step" 'max-turns 20' >"$role"
	script "$(calls subagent '{"task":"a"}' subagent '{"task":"b"}' subagent '{"task":"c"}' subagent '{"task":"d"}' | costing 0)"
	loop --subagent helper --sandbox --max-cost 2 go
	assert_status 3
	local requests
	requests=$(wc -l <../requests)
	assertTrue "$requests requests" "((requests >= 8 && requests <= 12))"
	assertEquals "$requests" "$(pi-ctl -s s.jsonl stats | jq '.cost * 4')"
}

test_nesting_stops_at_four_levels() {
	echo '{type: "done", message: {content: (.messages[-1] | if .role == "user"
		then [{type: "toolCall", id: "c", name: "subagent", arguments: {task: "deeper"}}] else .content end)}}' >model.jq
	run pi-loop -p --subagent self --llm-cmd 'jq -c -f model.jq' go
	assert_has out '4 levels'
	assertEquals 'sessions' 5 "$(pi-ctl list --json | wc -l)"
}

test_the_parent_waits_with_its_subagent_and_goes_on_where_that_stopped() {
	child_script "$(bash_calls 'echo >>once' | costing 1)" "$(bash_calls 'touch asked1' 'touch asked2' | costing 1)" "$(say inner | costing 1)"
	script "$(calls subagent '{"task":"go"}' bash '{"command":"echo >>beside"}' | costing 0)"
	loop --subagent helper --gate ../rules go
	assert_status 4
	run pi-ctl -s s.jsonl pending
	assert_jq '[["c1/c1@2","touch asked1"],["c1/c2","touch asked2"]]' 'map([.toolCallId, .args.command])'
	run pi-ctl -s s.jsonl deny --run --reason 'not this' c1/c2
	assert_status 4
	run pi-ctl -s s.jsonl approve --run
	assert_status 0
	assert_results '[[false,"inner"]]'
	assertEquals 'asked1 1 1' "$(echo asked*) $(wc -l <once) $(wc -l <beside)"
	assert_has "$child/request.3" 'not this'
	assertEquals 3 "$(pi-ctl -s s.jsonl stats | jq .cost)"
}

test_calls_after_a_waiting_subagent_run_later() {
	echo "gate $scratch/rules" >>"$role"
	child_script "$(bash_calls 'touch asked')"
	script "$(calls subagent '{"task":"go"}' write '{"path":"after","content":"x"}')"
	loop --subagent helper go
	assertFalse 'the later call ran' '[ -e after ]'
	run pi-ctl -s s.jsonl approve --run
	assert_jq '[false,false]' "$RESULTS | map(.isError)"
}

test_a_fork_does_not_take_over_the_waiting_subagent() {
	child_script "$(bash_calls 'touch asked')"
	loop --subagent helper --gate ../rules go
	pi-ctl -s s.jsonl fork fork.jsonl >/dev/null
	run pi-ctl -s fork.jsonl pending
	assert_jq '["subagent"]' 'map(.toolName)'
}

test_prune_keeps_a_finished_subagent_until_its_parent_has_the_answer() {
	child_script "$(bash_calls 'touch asked')" "$(say inner)"
	loop --subagent helper --gate ../rules go
	local session
	session=$(child_session)
	pi-ctl -s "$session" approve --run >/dev/null
	touch -d '3 days ago' "$session"
	assertEquals '' "$(pi-ctl prune --older-than 1d)"
	loop
	assert_results '[[false,"inner"]]'
	touch -d '3 days ago' "$session"
	assertEquals "$session" "$(pi-ctl prune --older-than 1d)"
}

test_a_background_subagent_reports_by_message() {
	child_script "$(say inner)"
	script "$(calls subagent '{"task":"go","background":true}')"
	loop --subagent helper go
	assert_status 0
	assert_jq 1 "$ENDED | map(select(.background and ($TEXT | test(\"inner\")))) | length"
}

test_the_parent_waits_with_a_background_subagent_too() {
	child_script "$(bash_calls 'touch asked')" "$(say inner)"
	script "$(calls subagent '{"task":"go","background":true}')"
	loop --subagent helper --gate ../rules go
	assert_status 4
	run pi-ctl -s s.jsonl approve --run
	assert_status 0
	assert_results '[[false,"inner"]]'
	assertTrue 'the approved call did not run' '[ -e asked ]'
}

test_a_server_goes_on_with_its_subagent_once_the_call_is_approved() {
	child_script "$(bash_calls 'touch asked')" "$(say inner)"
	start_loop --serve --subagent helper --gate ../rules go
	eventually 'the call was not deferred' grep -q agent_settled events
	run pi-ctl -s s.jsonl approve --run
	assert_status 0
	assert_results '[[false,"inner"]]'
	kill "$pid" && finish "$pid"
}

test_a_subagent_is_steered_cancelled_and_aborted_like_any_agent() {
	child_script "$(held_call)" "$(held_call)" "$(held_call)"
	script "$(calls subagent '{"task":"a"}')" "$(calls subagent '{"task":"b"}')"
	start_loop --subagent helper go
	await started
	eventually 'no update names the session' grep -q sessionFile events
	pi-queue push -s "$(child_session events)" 'use tabs'
	release go
	await started
	assert_has "$child/request.2" 'use tabs'
	pi-ctl -s s.jsonl cancel c1
	await started
	assert_has request.2 'was stopped'
	kill -INT "$pid" && finish "$pid"
	assert_status 130
	assert_nothing_left
	assertEquals '["aborted"]' "$(pi-ctl list --json | jq -cs 'map(.outcome) | unique')"
}

test_a_subagent_that_uses_up_its_grace_still_stores_its_end() {
	mkfifo started
	child_script "!trap '' TERM; echo >'$dir/started'; sleep 600"
	start_loop --subagent helper go
	await started
	kill -INT "$pid" && finish "$pid"
	assert_status 130
	assert_nothing_left
	assert_jq '"The sub-agent was stopped, and may have done part of its work (status 130)"' \
		"$RESULTS | .[0] | $TEXT | tojson" events
}

test_agents_that_would_wait_for_each_other_get_an_error() {
	child_script "$(bash_calls "pi-queue push --wait -s $dir/s.jsonl help" "pi-ctl -s $dir/s.jsonl wait")"
	loop --subagent helper go
	assert_status 0
	assert_jq '[true,true]' ".[0].messages[2:] | map($TEXT | test(\"wait for each other\"))" "$child/request.2"
}

test_a_tool_of_the_users_with_that_name_keeps_working() {
	mkdir tools
	printf '#!/bin/sh\necho mine\n' >tools/subagent && chmod +x tools/subagent
	echo '{"description":"Mine"}' >tools/subagent.json
	loop --tool-dir tools go
	assert_jq mine "$RESULTS | .[0] | $TEXT | rtrimstr(\"\\n\")"
}

# Each round ends the parent at a random event, and then has it finish.
test_no_task_starts_twice_and_no_process_is_left() {
	local seed=${SEED:-1} round signals=(KILL INT TERM) events
	RANDOM=$seed
	cat >../model.jq <<-'END'
		def call($id; $name; $arguments): {type: "toolCall", $id, $name, $arguments};
		.messages as $all | ($all[0].content | strings // .[0].text) as $task
		| {type: "done", message: {content: (if any($all[]; .role == "toolResult") then "over"
			elif $task == "go" then [call("a"; "subagent"; {task: "a"}), call("b"; "subagent"; {task: "b", background: true})]
			else [call("c"; "bash"; {command: "touch asked"})] end)}}
	END
	model="jq -c -f $scratch/model.jq"
	for ((round = 0; round < ${SUBAGENT_KILLS:-3}; round++)); do
		rm -rf s.jsonl* "$HOME/.local/state"
		: >events
		start_loop --subagent self --gate ../rules --finish go
		events=$((1 + RANDOM % 18))
		eventually 'the run was stuck' has_got_to "$events"
		{ kill "-${signals[RANDOM % 3]}" "$pid"; finish "$pid"; } 2>/dev/null
		assert_nothing_left
		loop --subagent self --gate ../rules --finish go
		while [ "$status" = 4 ]; do
			run pi-ctl -s s.jsonl approve --run
		done
		assert_status 0
		assert_nothing_left
		assertEquals "tasks that started twice, SEED=$seed" '' "$(find "$HOME/.local/state" -name '*.jsonl' \
			-exec jq -r 'select(.message.role == "user").message.content[0].text' {} + | sort | uniq -d)"
	done
}

has_got_to() {
	has_ended "$pid" || (($(wc -l <events) >= $1))
}

# shellcheck source=/dev/null
. shunit2
