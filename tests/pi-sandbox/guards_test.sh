#!/usr/bin/env bash
# pi-loop's --gate and --sandbox.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/gate.sh"
. "$root/tests/support/scripted.sh"

test_the_gate_judges_each_call() {
	rules 'deny bash touch no' 'allow bash touch *'
	script "$(bash_calls 'touch yes' 'touch no')"
	loop --gate rules go
	assertTrue '[ -e yes ] && [ ! -e no ]'
	assert_has request.2 "rule 'deny bash touch no' forbids"
}

test_a_guard_that_cannot_work_refuses_the_run() {
	rules 'permit all'
	script "$(say hello)"
	mkdir ../broken && ln -s /bin/false ../broken/bwrap
	while IFS='|' read -r flags complaint; do
		# shellcheck disable=SC2086 # several words
		PATH=$scratch/broken:$PATH loop $flags go </dev/null
		assert_refused 2 "$complaint"
	done <<-END
		--gate rules|rules, line 1
		--gate missing|No such file
		--sandbox|bubblewrap can't make the sandbox
		--sandbox --sandbox-allow all|give net
		--sandbox-allow net|add --sandbox
	END
	assertFalse '[ -e request.1 ]'
}

test_sandboxed_tools_cannot_change_their_guards() {
	needs_bubblewrap || return 0
	rules 'allow bash'
	mkdir ../cache
	script "$(bash_calls 'touch inside ../cache/x' 'truncate -s 0 rules' 'truncate -s 0 s.jsonl' 'pi-ctl -s s.jsonl set tools read')"
	loop --gate rules --sandbox --sandbox-allow write:../cache go
	assert_jq '[false,true,true,true]' "$RESULTS | map(.isError)"
	assertTrue '[ -e ../cache/x ]'
}

test_a_profile_keeps_every_guard_for_later_runs_and_is_out_of_the_tools_reach() {
	needs_bubblewrap || return 0
	mkdir conf ../cache && echo 'Be brief.' >brief.md
	(cd conf && rules 'deny bash touch no' 'allow bash')
	printf '%s\n' 'profile ./guards' >conf/outer
	printf '%s\n' 'gate rules' sandbox 'sandbox-allow write:../../cache' checkpoint \
		'append-system-prompt ../brief.md' >conf/guards
	script "$(say ok)" "$(bash_calls 'touch yes ../cache/x' 'touch no' 'truncate -s 0 conf/outer' 'truncate -s 0 conf/guards' \
		'truncate -s 0 conf/rules' 'rm brief.md')"
	loop --profile conf/outer first
	run env -C / pi-loop -s "$dir/s.jsonl" --llm-cmd "$model" second
	assert_jq '[false,true,true,true,true,true]' "$RESULTS | map(.isError)"
	run pi-ctl -s s.jsonl undo
	assertTrue '[ ! -e yes ] && [ -e ../cache/x ]'
	loop --no-profile third
	assert_has err 'lacks --gate, --sandbox, --checkpoint'
}

test_no_pattern_allows_a_change_to_the_profile() {
	rules 'allow write ./*'
	echo 'gate rules' >profile
	script "$(calls write '{"path":"profile","content":""}')"
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$model" --profile ./profile go
	assert_status 4
	assert_has profile gate
}

test_a_link_that_a_tool_made_is_not_followed_into_the_prompt() {
	needs_bubblewrap || return 0
	echo made-up-key >"$HOME/key"
	mkdir -p "$HOME/.pi/agent" ../notes && ln -s "$scratch/notes/mine" "$HOME/.pi/agent/AGENTS.md"
	script "$(bash_calls "ln -s $HOME/key AGENTS.md" "ln -s $HOME/key ../notes/mine")"
	loop --sandbox --sandbox-allow write:../notes go
	loop --sandbox --sandbox-allow write:../notes again
	assert_lacks request.3 made-up-key
	loop --no-sandbox unconfined
	assert_has request.4 made-up-key
}

test_a_tool_cannot_turn_the_text_of_a_flag_into_a_file() {
	needs_bubblewrap || return 0
	echo made-up-key >"$HOME/key"
	script "$(bash_calls "mkdir 'Do this and'; ln -s $HOME/key 'Do this and/or that'")"
	loop --sandbox --append-system-prompt 'Do this and/or that' go
	loop --sandbox --append-system-prompt 'Do this and/or that' again
	assert_refused 2 'a link that a tool can change'
}

test_a_tool_cannot_approve_a_call() {
	needs_bubblewrap || return 0
	rules 'allow bash pi-ctl *'
	script "$(bash_calls 'touch ran' 'pi-ctl -s s.jsonl approve c3' 'touch forged')"
	echo $'gate work/rules\nsandbox\ntool-execution sequential' >../profile
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$model" --profile ../profile go
	pi-ctl -s s.jsonl approve c1
	run setsid -w pi-loop -s s.jsonl --llm-cmd "$model" </dev/null
	assert_status 4
	assert_jq '[false,true]' "$RESULTS | map(.isError)"
	assertTrue '[ -e ran ] && [ ! -e forged ]'
}

test_the_users_shell_settings_hold_inside() {
	needs_bubblewrap || return 0
	mkdir -p "$HOME/.pi/agent"
	echo '{"shellCommandPrefix":"greeting=hello"}' >"$HOME/.pi/agent/settings.json"
	script "$(bash_calls 'printf $greeting')"
	loop --sandbox go
	assert_jq '["hello"]' "$RESULTS | map($TEXT)"
}

test_a_server_guards_and_snapshots_each_run_afresh() {
	needs_bubblewrap || return 0
	mkdir p && git init -q p && rules 'allow bash'
	script "$(bash_calls 'touch one')" "$(say ok)" "$(bash_calls 'touch two' 'echo >>.git/config')" "$(say ok)" \
		"$(bash_calls 'touch three')"
	start_loop --serve -C p --gate rules --sandbox --checkpoint
	eventually 'it does not serve' test -p s.jsonl.d/wake
	run pi-queue push -s s.jsonl --wait first
	git -C p config a.b c # puts another file in its place
	run pi-queue push -s s.jsonl --wait second
	assert_has request.4 'Read-only file system'
	run pi-ctl -s s.jsonl undo
	assertEquals one "$(ls p)"
	rules 'deny bash'
	run pi-queue push -s s.jsonl --wait third
	assert_has request.6 forbids
	assert_lacks request.6 '"second"'
	kill "$pid" && finish "$pid"
	assert_nothing_left
}

test_a_replaced_tool_stage_is_confined_too() {
	needs_bubblewrap || return 0
	touch "$HOME/key"
	script "$(bash_calls true "cat $HOME/key")"
	loop --sandbox --tool-cmd 'resident:pi-tool --timeout 60' go
	assert_jq '[false,true]' "$RESULTS | map(.isError)"
}

test_a_subagent_has_its_parents_gate_and_sandbox() {
	needs_bubblewrap || return 0
	rules 'deny bash touch no' 'allow *'
	mkdir child && cp "$root/tests/helpers/scripted-model" child/model
	dir=$dir/child script "$(bash_calls 'touch yes' 'touch no' "touch $HOME/out")"
	printf '#!/bin/sh\nexec child/model child\n' >model && chmod +x model
	script "$(bash_calls 'pi-loop -p --no-session --llm-cmd ./model go')"
	loop --gate rules --sandbox go
	assert_jq '["done\n"]' "$RESULTS | map($TEXT)"
	assertTrue "[ -e yes ] && [ ! -e no ] && [ ! -e $HOME/out ]"
}

. shunit2
