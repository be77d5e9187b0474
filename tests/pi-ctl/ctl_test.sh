#!/usr/bin/env bash
# pi-ctl: reading and changing an agent from outside.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

test_state_is_live_and_then_idle() {
	mkfifo streamed more
	script "$(held_call)" "!echo '{\"type\":\"text_delta\",\"contentIndex\":0,\"delta\":\"so far\"}'; cat more; echo '$(fails boom)'"
	start_loop -m a/b --system-prompt brief -t bash --listen "grep -q 'so far' && echo >streamed" go
	await started
	run pi-ctl state
	assert_jq '[true,["c1"],null,2]' '.[0] | [.isStreaming, .pendingToolCalls, .streamingMessage, .messageCount]'
	release go
	await streamed
	run pi-ctl state
	assert_jq '[[],"so far"]' ".[0] | [.pendingToolCalls, (.streamingMessage | $TEXT)]"
	release more
	finish "$pid"
	run pi-ctl -s s.jsonl state
	assert_jq '[false,"a/b","brief",["bash"],4,"boom"]' '.[0] | [.isStreaming, .model, .systemPrompt, .tools, .messageCount, .errorMessage]'
}

test_set_applies_before_the_next_call_and_lasts_unless_a_flag_overrides_it() {
	local settings='.[0] | [.model, .thinkingLevel, .systemPrompt, (.tools | map(.name))]'
	script "$(bash_calls 'pi-ctl set model new/one; pi-ctl set thinking high; pi-ctl set tools read
		pi-ctl set system-prompt Terse; pi-ctl set steering-mode all; pi-ctl state >state; pi-queue push a; pi-queue push b')"
	loop -m old/one go
	assert_jq '["new/one","high","Terse",["read"]]' "$settings" request.2
	assert_jq '["new/one","all"]' '.[0] | [.model, .steeringMode]' state
	assert_jq 5 '.[0].messages | length' request.2
	loop -m flag/one go
	assert_jq '["flag/one","high","Terse",["read"]]' "$settings" request.3
	pi-ctl -s s.jsonl unset thinking
	loop go
	assert_jq '["new/one",null,"Terse",["read"]]' "$settings" request.4
}

test_append_and_replace_wait_for_the_batch_to_end() {
	script "$(bash_calls "pi-ctl append '{\"role\":\"user\",\"content\":\"added\"}'")" \
		"$(bash_calls "echo '{\"role\":\"user\",\"content\":\"only\"}' | pi-ctl messages --replace")"
	loop go
	assert_jq 'user assistant toolResult user' '.[0].messages | map(.role) | join(" ")' request.2
	assert_transcript 'user:only assistant:done'
	assert_has s.jsonl added
}

test_an_append_as_the_run_ends_or_is_killed_is_not_lost() {
	script "!pi-ctl append '{\"role\":\"note\",\"content\":\"late\"}'; echo '$(say ok)'" \
		"!pi-ctl append '{\"role\":\"user\",\"content\":\"spooled\"}'; kill -9 \$(pi-ctl list --json | jq '.pid // empty')"
	loop go
	assert_transcript 'user:go assistant:ok note:late'
	loop again 2>/dev/null
	loop
	assert_transcript 'user:go assistant:ok note:late user:again user:spooled assistant:done'
}

test_messages_can_be_filtered_back_in_but_never_wiped_by_accident() {
	script
	loop go
	pi-ctl -s s.jsonl messages | jq 'select(.role == "user")' | pi-ctl -s s.jsonl messages --replace
	assert_transcript user:go
	run pi-ctl -s s.jsonl messages --replace
	assert_refused 2 'pi-ctl reset'
	run pi-ctl -s s.jsonl messages --replace <<<'{"role":"user","content":"ok"}
torn'
	assert_refused 2 'line 2'
	assert_transcript user:go
}

test_watch_follows_the_run_and_a_stopped_watcher_does_not_hold_it_up() {
	script "$(held_call)" "$(head -c 100000 /dev/zero | tr '\0' x | jq -Rc '{type: "done", message: {content: (. * 10)}}')"
	start_loop go
	local agent=$pid
	await started
	pi-ctl watch >stopped 2>err &
	track
	local stopped=$pid
	pi-ctl watch >watched &
	track
	eventually 'the watchers did not attach' test -s watched -a -s stopped
	kill -STOP "$stopped"
	release go
	finish "$agent"
	assert_status 0
	finish "$pid"
	assert_jq 'session tool_execution_end' "map(select(.type != \"tool_execution_update\"))[:2] | $OUTLINE" watched
	assertEquals "$(tail -n 6 events | cksum)" "$(tail -n 6 watched | cksum)"
	kill -CONT "$stopped"
	finish "$stopped"
	assert_status 1
	assert_has err 'too far behind'
}

test_wait_returns_the_runs_status_after_its_listeners() {
	mkfifo listening go
	script "$(fails boom)"
	start_loop --listen 'cat >/dev/null; echo >listening; cat go; touch heard' go
	await listening
	(pi-ctl -s s.jsonl wait || ls heard >out; exit) &
	local waiter=$!
	release go
	wait $waiter
	assertEquals heard "$(cat out)"
	run pi-ctl -s s.jsonl wait
	assert_status 1
	loop go
	run pi-ctl -s s.jsonl wait
	assert_status 0
}

test_reset_is_refused_during_a_run_then_empties_transcript_and_queues() {
	script "$(bash_calls 'pi-ctl reset; echo $? >refused')"
	loop first
	assertEquals 75 "$(cat refused)"
	pi-queue push -q -s s.jsonl stale
	pi-ctl -s s.jsonl reset
	assert_transcript ''
	loop second
	assert_transcript 'user:second assistant:done'
	assert_has s.jsonl '"first"'
}

test_list_shows_running_and_stored_agents_and_trusts_only_the_lock() {
	script "$(say ok)" "$(held_call)"
	pi-loop -s stored --llm-cmd "$model" go >/dev/null
	start_loop go
	await started
	pi-queue push one
	run pi-ctl list --json
	assert_jq "[[true,$pid,1],[false,null,0]]" 'map([.running, .pid, .pendingMessageCount])'
	run pi-ctl list
	assertEquals "running 1 $dir/s.jsonl idle 0 stored" "$(awk 'NR > 1 { print $1, $2, $5 }' out | xargs)"
	assertEquals 'nothing is left out' '' "$(cat err)"
	kill -KILL "$pid"
	finish "$pid"
	run pi-ctl list --json
	assert_jq '[false,false]' 'map(.running)'
}

test_fork_copies_a_branch_and_the_settings() {
	script "$(say one)"
	loop first
	loop second
	pi-ctl -s s.jsonl set thinking low
	local id
	id=$(pi-ctl -s s.jsonl messages --entries | jq -rs '.[2].id')
	assertEquals "$dir/all.jsonl" "$(pi-ctl -s s.jsonl fork all.jsonl)"
	assert_transcript 'user:first assistant:one user:second assistant:done' all.jsonl
	assert_jq "$dir/s.jsonl" '.[0].parentSession' all.jsonl
	assertEquals low "$(pi-ctl -s all.jsonl state | jq -r .thinkingLevel)"
	assert_transcript 'user:first assistant:one user:second' "$(pi-ctl -s s.jsonl fork --at "$id")"
	assert_transcript 'user:first assistant:one' "$(pi-ctl -s s.jsonl fork --before "$id")"
	run pi-ctl -s s.jsonl fork all.jsonl
	assert_refused 2 exists
	run pi-ctl -s s.jsonl fork --at nope
	assert_refused 2 "no entry 'nope'"
}

test_stats_add_up_the_whole_file() {
	local usage='.message.usage = {input: 10, output: 5, cacheRead: 1, cost: {total: 0.25}}'
	script "$(bash_calls true true | jq -c "$usage")" "$(say ok | jq -c "$usage")"
	loop go
	pi-ctl -s s.jsonl reset
	run pi-ctl -s s.jsonl stats
	assert_jq '[1,2,2,2,20,32,0.5]' '.[0] | [.userMessages, .assistantMessages, .toolCalls, .toolResults, .tokens.input, .tokens.total, .cost]'
}

test_misuse_is_named() {
	script
	loop go
	local case
	for case in '|name a command' 'dance|no command' 'set model|KEY VALUE' 'set colour red|no setting' \
		'set thinking lots|off|minimal' 'state --replace|goes with messages' 'append {}|role' \
		'set system-prompt ./gone|./gone' 'state -s gone|no session'; do
		# shellcheck disable=SC2086 # several words
		run pi-ctl -s s.jsonl ${case%%|*}
		assert_refused 2 "${case#*|}"
	done
	run pi-ctl -s s.jsonl watch
	assert_refused 1 'no agent is running'
	run pi-ctl -s s.jsonl abort
	assert_refused 0 'no agent is running'
	echo '[' >s.jsonl.d/settings.json
	loop go
	assert_refused 1 settings.json:
}

test_set_does_not_wait_for_a_stopped_agent() {
	script "$(held_call)"
	start_loop go
	await started
	kill -STOP "$pid"
	run pi-ctl set model later/one
	assert_status 0
	kill -CONT "$pid"
	release go
	finish "$pid"
	assert_jq later/one '.[0].model' request.2
}

test_abort_waits_for_the_end_in_a_shell_that_exports_the_session() {
	script "$(held_call)"
	start_loop --listen 'cat >/dev/null; sleep 0.3' go
	await started
	PI_SESSION_FILE=$dir/s.jsonl pi-ctl abort
	run pi-ctl -s s.jsonl reset
	assert_status 0
	finish "$pid"
}

test_a_set_that_comes_while_the_tools_are_listed_applies() {
	script
	loop -t nonesuch --tool-cmd 'pi-ctl set tools b; echo "{\"tools\":[{\"name\":\"a\"},{\"name\":\"b\"}]}"' go
	assert_status 0
	assert_jq '["b"]' '.[0].tools | map(.name)' request.1
}

test_a_stored_setting_that_refuses_a_run_is_named() {
	script
	pi-ctl -s s.jsonl set tools raed
	loop go
	assert_refused 2 'pi-ctl set tools'
	pi-ctl -s s.jsonl set model no/such
	run pi-loop -s s.jsonl --no-tools go
	assert_refused 2 'pi-ctl set model'
}

test_list_shows_messages_that_wait_for_a_first_run() {
	script
	pi-queue push -q -s later hello
	run pi-loop -s refused --llm-cmd "$model"
	run pi-ctl list --json
	assert_jq '[["later.jsonl",1]]' 'map([(.sessionFile | sub(".*/"; "")), .pendingMessageCount])'
}

test_an_appended_result_answers_an_open_call() {
	pi-ctl -s s.jsonl append '{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"bash","arguments":{}}]}'
	pi-ctl -s s.jsonl append '{"role":"toolResult","toolCallId":"c","content":"real"}'
	assert_transcript 'assistant: toolResult:real'
}

test_the_help_names_the_keys_that_the_table_has() {
	pi-ctl -s s.jsonl append '{"role":"user","content":"hi"}'
	run pi-ctl -s s.jsonl set nothing 1
	assert_refused 2 'steering-mode'
	assertEquals "$(sed 's/.*there are //; s/, /\n/g' err | sort)" \
		"$(pi-ctl --help | tr '\n' ' ' | sed -E 's/.*KEY is ([^.]*).*/\1/; s/(,| or) /\n/g' | sort)"
}

. shunit2
