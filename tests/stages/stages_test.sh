#!/usr/bin/env bash
# Every part is a command, and no command can hang or crash the loop.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

ECHO_TOOL='jq -c --unbuffered "if .type == \"list\" then {type: \"tools\", tools: [{name: \"echo\"}]}
	else {type: \"update\", toolCallId: .id}, {type: \"result\", toolCallId: .id, content: .arguments.text} end"'

# A tool stage that lists "echo" and runs this for a call.
tool_that() {
	echo "if grep -q '\"list\"'; then echo '{\"tools\":[{\"name\":\"echo\"}]}'; else $1; fi"
}

assert_failed_with() {
	assert_status 1
	assert_jq 'error' "$ENDED | .[-1].stopReason"
	assert_jq 'message_end turn_end agent_end agent_settled' ".[-4:] | $OUTLINE"
	assertContains "$(jq -rs "$ENDED | .[-1].errorMessage" out)" "$1"
	assertTrue 'the session opens' 'pi-ctl -s s.jsonl messages >/dev/null'
}

test_one_line_is_a_tool_stage_and_several_merge() {
	local kind
	for kind in '' resident:; do
		script "$(calls echo '{"text":"a"}' bash '{"command":"printf b"}' echo '{"text":"c"}')"
		loop --tool-cmd pi-tool --tool-cmd "$kind$ECHO_TOOL" go
		assert_jq abc "$RESULTS | map($TEXT) | add"
		assert_jq '["a","c"]' 'map(select(.type == "tool_execution_update").args.text // empty) | sort'
	done
}

test_the_first_of_two_tools_with_one_name_is_used() {
	script "$(calls echo '{"text":"first"}')"
	loop --tool-cmd "$ECHO_TOOL" --tool-cmd "$(tool_that 'exit 1')" go
	assert_jq first "$RESULTS | .[0] | $TEXT"
	assert_has err 'two tool stages'
}

test_one_line_is_a_queue_stage_and_a_known_id_is_skipped() {
	script
	local queue="jq -c 'if .queue == \"follow-up\" then {messages: [{role: \"user\", content: \"more\"}], ids: [7]} else {} end'"
	loop --queue-cmd "tee -a asked | $queue" go
	assert_status 0
	assert_transcript 'user:go assistant:done user:more assistant:done'
	assert_has asked '{"type":"ack","ids":[7]}'
	assert_has asked '{"type":"take","queue":"steer","mode":"one-at-a-time"}'
}

test_pi_queue_serves_as_a_one_shot_stage() {
	script
	pi-queue push -q -f -s s.jsonl later
	loop --queue-cmd pi-queue go
	assert_transcript 'user:go assistant:done user:later assistant:done'
}

test_a_before_hook_blocks_with_its_reason() {
	script "$(bash_calls 'touch ran' 'printf fine')"
	loop --before-tool "jq '{block: (.args.command | test(\"touch\")), reason: \"no touching\"}'" go
	assert_jq '["no touching","fine"]' "$RESULTS | map($TEXT)"
	assertFalse 'the call ran' '[ -e ran ]'
}

test_a_before_hook_fails_closed() {
	local hook
	for hook in 'echo denied >&2; exit 3|denied' 'no-such-hook|not found' 'echo yes|unreadable' 'kill -9 $$|signal 9' \
		'echo "{\"block\":\"yes\"}"|true or false' 'echo {}; exit 1|status 1' 'echo {}; echo {}|not its reply' \
		'echo why >&2; echo junk|said: why' 'resident:true|no reply' 'echo "{\"block\":true}"|blocked'; do
		script "$(bash_calls 'touch ran')"
		loop --before-tool "${hook%|*}" go
		assert_status 0
		assertFalse "the call ran past $hook" '[ -e ran ]'
		assertContains "$(jq -rs "$RESULTS | .[0] | $TEXT" out)" "${hook##*|}"
	done
}

test_an_after_hook_rewrites_only_calls_that_ran_and_its_failure_spoils_one() {
	script "$(calls bash '{"command":"echo secret"}' bash '{"command":"echo poison"}' nope '{}')"
	loop --after-tool "tee -a seen | jq 'if .args.command | test(\"poison\") then {content: 5} else {content: \"hidden\"} end'" go
	assert_jq '[false,true,true]' "$RESULTS | map(.isError)"
	assert_jq hidden "$RESULTS | .[0] | $TEXT"
	assert_jq 2 length seen
}

test_stop_after_turn_counts_turns_and_leaves_the_queues() {
	script "$(bash_calls true)" "$(bash_calls 'pi-queue push wait')" "$(bash_calls true)"
	loop --stop-after-turn "resident:jq -c --unbuffered '{stop: (.turn == 2)}'" go
	assert_status 0
	assertFalse 'a third request was made' '[ -e request.3 ]'
	assertEquals 1 "$(pi-queue list -s s.jsonl | wc -l)"
}

test_the_filters_change_the_request_but_not_the_transcript() {
	script
	pi-ctl -s s.jsonl append '{"role":"user","content":"secret"}' '{"role":"note","content":"n"}'
	loop --transform-context 'grep -v secret' --convert-to-llm "jq '.role = \"user\"'" go
	assert_jq 'n go' ".[0].messages | map($TEXT) | join(\" \")" request.1
	loop --transform-context cat again
	assert_jq 'secret go done again' ".[0].messages | map($TEXT) | join(\" \")" request.2
}

test_a_message_is_stored_before_its_event_and_listeners_are_waited_for() {
	script "$(bash_calls true)"
	cat >check <<-'END'
		while read -r event; do
			case $event in '{"type":"message_end"'*) grep -c '"type":"message"' "$PI_SESSION_FILE" >>counts ;; esac
			echo first >>order
			echo
		done
	END
	loop --listen-sync 'sh check' --listen-sync 'while read -r _; do echo second >>order; echo; done' \
		--listen 'cat >heard; echo noise; touch finished' go
	assertEquals '1 2 3 4' "$(xargs <counts)"
	assertEquals "$(wc -l <out)" "$(paste - - <order | grep -c $'^first\tsecond$')"
	assertTrue 'the listener heard every event' 'cmp out heard && [ -e finished ]'
	assertEquals noise "$(cat err)"
}

test_a_listener_may_leave_but_not_fail() {
	script
	loop --listen 'head -n 1 >/dev/null' go
	assert_status 0
	loop --listen 'cat >/dev/null; exit 4' go
	assert_status 1
	assert_has err 'listener'
	loop --listen-sync 'exit 4' go
	assert_failed_with listener
}

test_a_listener_that_never_reads_cannot_hang_the_run() {
	script
	head -c 300000 /dev/zero | tr '\0' x >big
	loop --listen 'sleep 600' @big
	assert_status 1
	assert_jq agent_settled '.[-1].type'
	assert_has err 'does not read'
	assert_nothing_left
}

test_a_resident_model_that_can_keep_gets_only_what_is_new() {
	cat >llm <<-END
		tee requests | jq -c --unbuffered 'if (.keep // 0) < 3 then $(bash_calls true) else $(say over) end + {canKeep: true}'
	END
	run pi-loop --llm-cmd 'resident:sh llm' go
	assert_jq '[[null,1],[1,2],[3,2]]' 'map([.keep, (.messages | length)])' requests
}

test_any_command_of_one_word_can_stay() {
	cat >echo-tool <<-'END'
		#!/bin/sh
		echo $$ >>pids
		exec jq -c --unbuffered "if .type == \"list\" then {tools: [{name: \"echo\"}], canStay: $$}
			else {type: \"result\", toolCallId: .id, content: \"ok\"} end"
	END
	chmod +x echo-tool
	script "$(calls echo '{}')" "$(calls echo '{}')" "$(calls echo '{}')"
	PATH=$dir:$PATH loop --tool-cmd echo-tool go
	assert_status 0
	assertEquals 'one process for the list, and one for all calls' 2 "$(wc -l <pids)"
}

test_a_model_is_asked_to_describe_only_after_it_offered_to() {
	local switch
	switch=$(bash_calls 'pi-ctl set model other')
	script "$switch"
	loop go
	assert_jq 'null other' '.[0] | "\(.type) \(.model)"' request.2
	rm -r s.jsonl*
	script "$(jq -c '.canDescribe = true' <<<"$switch")" '{"type":"model","contextWindow":9000}'
	loop go
	assert_status 0
	assert_jq 'describe other' '.[0] | "\(.type) \(.model)"' request.2
	assert_jq 'null other' '.[0] | "\(.type) \(.model)"' request.3
}

test_a_resident_model_gets_only_what_a_filter_changed() {
	cat >llm <<-END
		tee requests | jq -nc --unbuffered 'foreach inputs as \$_ (0; . + 1;
			if . < 4 then $(bash_calls 'echo whole') else $(say over) end + {canKeep: true})'
	END
	local sent='map([.keep, (.messages | length)])'
	run pi-loop --llm-cmd 'resident:sh llm' --transform-context cat go
	assert_jq '[[null,1],[1,2],[3,2],[5,2]]' "$sent" requests
	# A note, which no model sees, and all results but the last cut short.
	run pi-loop --llm-cmd 'resident:sh llm' --transform-context "echo '{\"role\":\"note\"}'; cat" \
		--transform-context "sed '/toolResult/ { \$!s/whole/cut/ }'" go
	assert_jq '[[null,1],[1,2],[1,4],[3,4]]' "$sent" requests
	assert_jq 'cut whole' "last.messages | map(select(.role == \"toolResult\") | $TEXT | rtrimstr(\"\n\")) | join(\" \")" requests
}

test_a_resident_model_gets_everything_again_when_it_asks_or_has_died() {
	cat >llm <<-END
		tee requests | jq -c --unbuffered 'if .keep then {type: "error", errorKind: "resend"}
			elif (.messages | length) == 1 then $(bash_calls true) + {canKeep: true} else $(say over) end'
	END
	run pi-loop --llm-cmd 'resident:sh llm' go
	assert_status 0
	assert_jq '[[null,1],[1,2],[null,3]]' 'map([.keep, (.messages | length)])' requests

	script "$(bash_calls true | jq -c '.canKeep = true')"
	run pi-loop --llm-cmd "resident:head -n 1 | $model" go
	assert_status 0
	assert_jq '[null,3]' '.[0] | [.keep, (.messages | length)]' request.2
}

# Each waits for the other, so one after the other they would never start.
test_tool_stages_start_side_by_side() {
	mkfifo meeting
	script
	loop --tool-cmd 'cat meeting; echo "{\"type\":\"tools\",\"tools\":[{\"name\":\"a\"}]}"' \
		--tool-cmd ': >meeting; echo "{\"type\":\"tools\",\"tools\":[{\"name\":\"b\"}]}"' go
	assert_jq '["a","b"]' '.[0].tools | map(.name)' request.1
}

# The limit on CPU time is some forty times what is needed, and a quadratic cost is beyond it.
test_many_tools_cost_linear_time() {
	jq -nc '{type: "tools", tools: [{name: "a-long-prefix-that-every-name-has-\(range(100000))"}]}' >tools
	script
	(ulimit -t 30 && loop -p --tool-cmd 'cat tools' go)
	assertEquals 'done' "$(cat out)"
}

test_a_resident_tool_that_dies_fails_its_calls_and_is_started_again() {
	script "$(calls echo '{}' echo '{}')" "$(calls echo '{"text":"back"}')"
	loop --tool-cmd "resident:if [ -e died ]; then $ECHO_TOOL; else
		read -r _; echo '{\"tools\":[{\"name\":\"echo\"}]}'; read -r _; read -r _; touch died; kill -9 \$\$; fi" go
	assert_jq '[true,true,false]' "$RESULTS | map(.isError)"
}

test_a_tool_that_crashes_or_prints_garbage_gives_an_error_result() {
	local tool
	for tool in 'echo oops >&2; exit 3|oops' 'echo garbage|garbage' 'true|no reply' 'echo {}|not its reply' \
		'echo "{\"type\":\"result\",\"content\":7}"|not its reply' 'kill -SEGV $$|signal'; do
		script "$(calls echo '{}')"
		loop --tool-cmd "$(tool_that "${tool%|*}")" go
		assert_status 0
		assertContains "$(jq -rs "$RESULTS | .[0] | select(.isError) | $TEXT" out)" "${tool##*|}"
	done
}

test_any_other_failing_stage_ends_the_run_with_a_message_that_names_it() {
	local flag command
	for flag in llm-cmd:llm tool-cmd:tool queue-cmd:queue stop-after-turn:stop-after-turn \
		transform-context:transform-context convert-to-llm:convert-to-llm; do
		for command in no-such-program 'echo garbage' 'kill -9 $$'; do
			script
			loop "--${flag%:*}" "$command" go
			assert_failed_with "the ${flag#*:} "
		done
	done
	assert_nothing_left
}

test_replies_of_the_wrong_shape_are_named() {
	script
	loop --llm-cmd 'echo "{\"type\":\"done\",\"message\":7}"' go
	assert_failed_with 'usable "message"'
	loop --llm-cmd 'echo "{\"type\":\"error\",\"error\":\"plain words\"}"' go
	assert_failed_with 'plain words'
	loop --tool-cmd 'echo {}' go
	assert_failed_with '"tools"'
	loop --queue-cmd 'echo "{\"messages\":[{}]}"' go
	assert_failed_with 'role'
	loop --transform-context 'echo {}' go
	assert_failed_with transform-context
}

test_a_model_that_dies_mid_reply_leaves_what_it_said() {
	script '!echo "{\"type\":\"thinking_delta\",\"contentIndex\":0,\"delta\":\"hm\"}"
		echo "{\"type\":\"text_delta\",\"contentIndex\":1,\"delta\":\"so far\"}"; exit 1'
	loop go
	assert_failed_with 'llm stage'
	assert_jq '["hm","so far"]' "$ENDED | .[-1].content | map(.thinking // .text)"
}

test_a_stage_that_never_reads_or_floods_its_pipes_cannot_hang_the_loop() {
	head -c 2000000 /dev/zero | tr '\0' x >big
	say ok >reply
	run pi-loop --no-session --llm-cmd 'cat big >&2; cat reply' --transform-context cat --stop-after-turn true @big
	assert_status 0
}

test_a_stage_that_leaves_a_child_holding_its_pipes_is_not_waited_for() {
	script "$(bash_calls true)"
	loop --before-tool 'sleep 600 &' go
	assert_status 0
	assert_nothing_left
}

test_stages_inherit_no_descriptor_or_ignored_signal() {
	script
	loop --stop-after-turn 'exec ls /proc/self/fd >fds' --transform-context 'grep -E "Sig(Ign|Blk)" /proc/self/status >signals; cat' go 7</dev/null
	assertEquals '0 1 2 3' "$(xargs <fds)"
	assertEquals 2 "$(grep -c '[08]0000000$' signals)"
}

test_records_past_the_limits_are_refused_and_those_below_pass() {
	nested() {
		printf '{"type":"done","message":{"content":"x","deep":%s%s}}\n' \
			"$(head -c "$1" /dev/zero | tr '\0' '[')" "$(head -c "$1" /dev/zero | tr '\0' ']')"
	}
	script "$(nested 2040)" "$(nested 2047)" '!cat /dev/zero'
	loop -p go
	assertEquals x "$(cat out)"
	loop -p go
	assert_refused 1 '2048 levels'
	loop -p go
	assert_refused 1 '128 MiB'
}

test_a_reply_that_comes_through_a_child_just_after_the_exit_counts() {
	script "$(bash_calls 'touch ran')"
	loop --before-tool '(while kill -0 $$; do :; done 2>/dev/null; echo "{\"block\":true}") &' go
	assertFalse 'the call ran' '[ -e ran ]'
	assert_has out 'hook blocked'
}

test_a_resident_hook_fails_closed_on_a_later_call_too() {
	local hook
	for hook in 'read -r _; echo {}; read -r _; exit 3|status 3' \
		'while read -r _; do printf "{}\n{}\n"; done|not its reply'; do
		script "$(bash_calls true 'touch ran' true)"
		loop --before-tool "resident:${hook%|*}" go
		assertFalse "the call ran past $hook" '[ -e ran ]'
		assert_jq '[false,true,false]' "$RESULTS | map(.isError)"
		assert_has out "${hook##*|}"
	done
}

test_a_resident_hook_that_dies_between_requests_is_asked_again() {
	script "$(bash_calls true true true)"
	loop --before-tool 'resident:read -r _; echo {}; exit 3' go
	assert_jq '[false,false,false]' "$RESULTS | map(.isError)"
}

test_no_hook_or_tool_folder_is_dropped_in_silence() {
	script
	loop --after-tool '' go
	assert_refused 2 'empty'
	loop --tool-cmd "$ECHO_TOOL" --tool-dir . go
	assert_has err 'add --tool-cmd pi-tool'
}

test_a_system_message_from_a_queue_stage_is_not_dropped_in_silence() {
	script
	loop --max-turns 2 --queue-cmd "echo '{\"messages\":[{\"role\":\"system\",\"content\":\"rule\"}]}'" go
	assert_status 1
	assert_has err --system-prompt
}

. shunit2
