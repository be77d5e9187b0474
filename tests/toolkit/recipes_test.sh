#!/usr/bin/env bash
# The recipes in man/examples that need only this machine.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/mock_model.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/screen.sh"
. "$root/tests/support/tool.sh"

PATH=$examples:$PATH

after_each() {
	close_screen
	return 0
}

test_the_gate_asks_on_the_terminal_and_runs_only_what_is_allowed() {
	command -v tmux >/dev/null || { skip 'tmux is not installed' && return; }
	script "$(bash_calls 'touch yes' $'touch no # \e[2J\u009b' 'touch silence')"
	open_screen 80 "pi-loop -s s.jsonl --llm-cmd \"$model\" --before-tool resident:ask go"
	see_at_end 'Allow {"bash":{"command":"touch yes"}}? [y/N]'
	enter y
	see_at_end '"touch no # \u001b[2J\u009b"}}? [y/N]'
	enter n
	see_at_end 'touch silence"}}? [y/N]'
	press Enter
	see_exit 0
	assertTrue '[ -e yes ] && [ ! -e no ] && [ ! -e silence ]'
	assert_has request.2 'The user refused'
}

test_keys_typed_before_the_question_do_not_answer_it() {
	script "$(bash_calls 'touch ran')"
	mkfifo typed
	open_screen 80 "cat typed; pi-loop -s s.jsonl --llm-cmd \"$model\" --before-tool ask go"
	enter y
	type_text 'I am happ'
	see happ
	release typed
	see_at_end '[y/N]'
	press Enter
	see_exit 0
	assertFalse '[ -e ran ]'
}

test_no_guard_passes_what_it_cannot_read() {
	for guard in ask read-only redact; do
		for request in '' '{}' 'null' 'not JSON'; do
			run setsid -w $guard <<<"$request"
			[ "$status" != 0 ] || assert_jq '[true]' 'map(.block)'
		done
	done
}

test_the_gate_refuses_when_there_is_no_terminal() {
	script "$(bash_calls 'touch ran')"
	run setsid -w pi-loop --no-session --llm-cmd "$model" --before-tool ask go
	assert_status 0
	assert_has request.2 'there is no terminal'
	assertFalse '[ -e ran ]'
}

test_the_read_only_policy_lets_the_model_look_but_not_touch() {
	echo kept >f
	script "$(calls read '{"path":"f"}' write '{"path":"f","content":""}' bash '{"command":"rm f"}')"
	loop --before-tool resident:read-only go
	assert_jq '[false,true,true]' "$RESULTS | map(.isError)"
	assert_bytes f 'kept\n'
}

test_the_redactor_keeps_secrets_from_the_model_and_the_session() {
	printf '%s\n' 'a=1 open.sesame*' sk-0123456789abcdefXYZ >f
	script "$(calls read '{"path":"f"}' edit '{"path":"f","oldText":"a=1","newText":"a=2"}')"
	PASSWORD_OF_DB='open.sesame*' loop --after-tool redact go
	assert_jq '["a=1 [redacted]\n[redacted]\n",false]' "$RESULTS | [.[0].content[0].text, .[1].isError]"
	assert_has s.jsonl '+a=2 [redacted]'
	for file in request.2 s.jsonl; do
		assert_lacks "$file" sesame
		assert_lacks "$file" 0123456789abcdef
	done
}

test_the_redactor_leaves_no_full_output_and_no_half_of_a_secret() {
	printf '%0490d%s\n' 0 made-up-secret >wide
	for kind in '' resident:; do
		script "$(bash_calls 'echo $MY_TOKEN; seq 30000' 'printf $MY_TOKEN; printf %051190d 0')" \
			"$(calls grep '{"path":"wide","pattern":"0"}')"
		rm -f s.jsonl request.*
		MY_TOKEN=made-up-secret loop --tools bash,grep --after-tool "${kind}redact" go
		assert_jq '[false,false,false]' "$RESULTS | map(.isError)"
		assertEquals '' "$(ls "$TMPDIR")"
		assert_lacks s.jsonl pi-output
		assert_lacks s.jsonl made-up
		assert_lacks s.jsonl up-secret
	done
	run redact <<<'not JSON'
	assert_status 1
}

test_the_turn_budget_stops_a_model_that_never_would() {
	calls read '{"path":"f"}' >again
	model='cat again'
	loop --stop-after-turn 'max-turns 3' go
	assert_status 0
	assert_jq 3 "$RESULTS | length"
}

test_the_turn_hook_works_resident_and_fails_on_a_bad_limit() {
	calls read '{"path":"f"}' >again
	model='cat again'
	loop --stop-after-turn 'resident:max-turns 3' go
	assert_jq 3 "$RESULTS | length"
	loop --stop-after-turn 'resident:max-turns lots' go
	assert_status 1
}

test_old_output_is_trimmed_for_the_model_but_kept_in_the_session() {
	script "$(bash_calls 'expr 100 + 1' 'expr 100 + 2')" "$(bash_calls 'expr 100 + 3')"
	loop --transform-context 'trim-output 2' go
	assert_jq '["[old output left out]","102\n","103\n"]' \
		'[.[0].messages[] | select(.role == "toolResult").content[0].text]' request.3
	assert_has s.jsonl '"101\n"'
}

test_the_sandbox_confines_tools_to_the_working_directory_without_keys() {
	needs_bubblewrap || return 0
	echo private >"$HOME/secret"
	script "$(calls write '{"path":"inside","content":"ok"}' read "{\"path\":\"$HOME/secret\"}" \
		bash '{"command":"touch ../outside; test -w /usr"}' \
		bash '{"command":"env; cat /proc/*/environ; cat inside"}')"
	OPENAI_API_KEY=hunter2 loop --sandbox go
	assert_jq '[false,true,true,false]' "$RESULTS | map(.isError)"
	assert_bytes inside ok
	assertFalse '[ -e ../outside ]'
	assert_lacks out hunter2
}

test_the_sandbox_lets_no_tool_fetch_a_key_by_a_link_or_steer_its_agent() {
	needs_bubblewrap || return 0
	echo made-up-key >"$HOME/key"
	script "$(bash_calls "ln -s $HOME/key AGENTS.md" 'pi-queue push -s s.jsonl forged')"
	loop --sandbox go
	assert_jq '[false,true]' "$RESULTS | map(.isError)"
	loop --sandbox again
	assert_lacks request.3 made-up-key
}

test_no_guard_passes_a_call_or_result_when_its_program_is_broken() {
	local guard
	mkdir ../broken && ln -s /bin/false ../broken/jq && ln -s /bin/false ../broken/bwrap
	for guard in --before-tool={ask,read-only} --after-tool=redact '--tool-cmd=pi-sandbox pi-tool'; do
		script "$(bash_calls 'echo $((6 * 7))-leaked')"
		PATH=$scratch/broken:$PATH run setsid -w pi-loop --no-session --llm-cmd "$model" "${guard/=/=resident:}" go
		[ "$status" != 0 ] || assert_jq '[true]' "$RESULTS | map(.isError)"
		assertFalse "$guard" 'grep -qs 42-leaked request.2'
	done
}

test_the_sandbox_has_no_network() {
	needs_bubblewrap || return 0
	serve http
	script "$(bash_calls ": </dev/tcp/127.0.0.1/$port")"
	loop go
	assert_jq '[false]' "$RESULTS | map(.isError)"
	rm request.*
	loop --tool-cmd 'pi-sandbox pi-tool' go
	assert_jq '[true]' "$RESULTS | map(.isError)"
	assert_has out 'Connection refused'
}

test_an_abort_ends_a_command_in_the_sandbox() {
	needs_bubblewrap || return 0
	mkfifo held
	script "$(bash_calls 'exec >held; echo; exec sleep 600')"
	start_loop --sandbox go
	{
		read -rt 30
		kill -INT "$pid"
		timeout 30 cat || fail 'the command lives on'
	} <held
	finish "$pid"
	assert_status 130
}

test_a_final_answer_is_sent_back_until_it_fits_and_then_ends_the_run() {
	script "$(calls answer '{"verdict":"maybe"}')" "$(calls answer '{"verdict":"pass","reason":"tidy"}')"
	mkdir tools
	cat >tools/answer <<-'END'
		#!/bin/sh
		exec jq -c '{type: "result", content: "Accepted.", details: ., terminate: true}'
	END
	chmod +x tools/answer
	echo '{"description": "Give your final answer.", "optional": true,
		"parameters": {"properties": {"verdict": {"enum": ["pass", "fail"]}}}}' >tools/answer.json
	loop --tool-dir tools --tools read,answer go
	assert_status 0
	assert_has request.2 'verdict: must be one of'
	assert_jq '{"verdict":"pass","reason":"tidy"}' '.[] | select(.result.terminate).result.details'
	assertFalse 'the model was not asked again' '[ -e request.3 ]'
}

test_a_recorded_run_replays_without_its_model() {
	mock_model
	run pi-loop -p --no-session --llm-cmd 'record tape pi-llm' go
	assertEquals 'The mock model read: mock-42' "$(cat out)"
	forget_mock_model
	kill "$pid"
	finish "$pid"
	model='replay tape' loop go
	assert_transcript $'user:go assistant: toolResult:mock-42\n assistant:The mock model read: mock-42'
	rm tape/3.reply
	run pi-loop -p --no-session --llm-cmd 'replay tape' go
	assert_status 1
	assert_has err 3.reply
}

test_a_replay_fails_at_the_first_difference_but_not_for_another_day_or_directory() {
	local replay=(pi-loop -p --no-session --llm-cmd "resident:replay '$dir/tape'")
	mkdir first second
	printf 'one\ntwo\n' | tee first/f >second/f
	script "$(bash_calls 'cat f; pwd')" "$(say same | jq -c '.canKeep = true')"
	jq -c '.canKeep = true' reply.1 >kept && mv kept reply.1
	run env -C first pi-loop --no-session --llm-cmd "record ../tape $model" go
	sed -i 's/began on 20/began on 19/' tape/*.request
	run env -C second "${replay[@]}" go
	assertEquals same "$(cat out err)"

	run env -C second "${replay[@]}" stop
	assert_refused 1 'request 1 differs at .messages[0].content[0].text, line 1: recorded "go", now "stop"'
	run env -C second "${replay[@]}" --append-system-prompt Hurry go
	assert_refused 1 'request 1 differs at .systemPrompt'
	run env -C second "${replay[@]}" --tools bash go
	assert_refused 1 'request 1 differs at .tools[0]'
	printf 'one\n2\n' >second/f
	run env -C second "${replay[@]}" go
	assert_refused 1 'request 3 differs at .messages[2].content[0].text, line 2: recorded "two", now "2"'
}

test_a_replay_moves_the_paths_of_calls_to_its_own_directory() {
	mkdir app 'an "other"'
	script "$(calls write "{\"path\":\"$dir/app/f\",\"content\":\"$dir/apple /x$dir/app\\n$dir/app\"}")"
	run env -C app pi-loop --no-session --llm-cmd "record -tape $model" go
	rm app/f
	sed -i 's/$/\r/' app/-tape/*
	mv app/-tape 'an "other"'
	CDPATH=$dir/app:. run env -C 'an "other"' pi-loop -p --no-session --llm-cmd 'resident:replay -tape' go
	assertFalse 'it wrote where it was recorded' '[ -e app/f ]'
	assertEquals "$dir/apple /x$dir/app"$'\n'"$dir/an \"other\"" "$(cat 'an "other"/f')"
}

test_a_damaged_tape_fails_and_does_not_hang() {
	local damage
	script "$(say fine)"
	run pi-loop --no-session --llm-cmd "record whole $model" go
	for damage in 'rm 1.request' ': >1.request' 'truncate -s 20 1.request' 'echo {} >1.request' \
		': >1.reply' 'truncate -s 20 1.reply' 'echo 1 >1.reply' 'echo {\"type\":\"start\"} >1.reply'; do
		rm -rf tape && cp -r whole tape && (cd tape && eval "$damage")
		run pi-loop -p --no-session --llm-cmd 'resident:replay tape' go
		assertEquals "$damage" 1 "$status"
	done
}

test_a_tape_of_the_first_release_still_plays() {
	local kind
	for kind in '' resident:; do
		run pi-loop -p --no-session --llm-cmd "${kind}replay '$root/tests/toolkit/released-tape'" go
		assertEquals 'It printed 42.' "$(cat out err)"
	done
}

. shunit2
