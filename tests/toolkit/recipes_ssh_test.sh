#!/usr/bin/env bash
# The recipes that reach other machines, against an sshd of our own on loopback.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/sshd.sh"
. "$root/tests/support/tool.sh"

PATH=$examples:$PATH

test_tools_run_on_the_other_machine() {
	start_sshd one two || return 0
	script "$(calls write '{"path":"f","content":"far"}' bash '{"command":"cat f"}')"
	loop --tool-cmd 'ssh -F ssh.conf one pi-tool' go
	assert_jq far "$RESULTS | .[1] | $TEXT"
	assert_bytes one/f far

	mkdir "two/it's here"
	rm request.*
	loop --tool-cmd "resident:remote \"it's here\" -F ssh.conf two" go
	assert_bytes "two/it's here/f" far
	assertFalse '[ -e f ]'
}

test_an_abort_or_a_kill_ends_the_remote_command() {
	start_sshd one two || return 0
	mkfifo one/begun
	for signal in INT KILL; do
		script "$(bash_calls 'sleep 600 & echo $! >child; echo >begun; wait')"
		start_loop --tool-cmd 'ssh -F ssh.conf one pi-tool' go
		await one/begun
		kill "-$signal" "$pid"
		finish "$pid"
		assert_dies one/child
	done 2>/dev/null
}

test_a_fleet_spreads_tasks_over_hosts_and_resumes_only_the_unfinished() {
	needs_parallel && start_sshd one two || return 0
	cat >model <<-END
		#!/bin/sh
		echo >>asked
		[ ! -e broken ] && jq -c '{type: "done", message: {content: (.messages | map($TEXT) | join("+"))}}'
	END
	chmod +x model
	printf '%s\t%s\n' a "it's \$(one)" b 'task two' c '@three' >tasks
	touch two/broken
	PARALLEL_SSH="ssh -F $dir/ssh.conf" run fleet tasks one,two --llm-cmd "$dir/model"
	assert_status 1
	assertEquals $'a\tit\'s $(one)\nc\t@three' "$(sort out)"

	rm two/broken
	PARALLEL_SSH="ssh -F $dir/ssh.conf" run fleet tasks one,two --llm-cmd "$dir/model"
	assert_status 0
	assertEquals 'the prompt is there once' $'b\ttask two' "$(cat out)"
	assertEquals 2 "$(wc -l <one/asked)"
	assertTrue '[ -e two/.local/state/pi-toolkit/sessions/b.jsonl ]'

	rm tasks.*.log
	printf '\xef\xbb\xbf' | cat - tasks | sed 's/$/\r\n\r/' >saved
	PARALLEL_SSH="ssh -F $dir/ssh.conf" run fleet saved one,two --llm-cmd false
	assert_status 0
	assertEquals 'the stored answers' $'a\tit\'s $(one)\nb\ttask two\nc\t@three' "$(sort out)"
	assert_has err '3 of 3 sessions'
}

test_a_fleet_refuses_a_list_of_which_it_would_lose_a_task() {
	local bad
	for bad in 'b go' $'b\t ' $'\tgo' $'a \tagain'; do
		printf 'a\tgo\r\n\r\n%s\r\n' "$bad" >tasks
		PARALLEL_SSH=false run fleet tasks one
		assert_refused 2 'tasks, line 3: '
	done
	mkdir folder && mkfifo pipe
	for bad in folder pipe missing; do
		PARALLEL_SSH=false run fleet $bad one
		assert_refused 2 "cannot read $bad"
	done
}

test_a_fleet_keeps_whole_prompts_and_lets_its_list_grow_only_at_the_end() {
	needs_parallel && start_sshd one || return 0
	local -x PARALLEL_SSH="ssh -F $dir/ssh.conf"
	local echo_model=(--llm-cmd "jq -c '{type: \"done\", message: {content: .messages[0].content}}'")
	printf 'a b \tone\t"two" {}\n' >'my tasks'
	run fleet 'my tasks' one "${echo_model[@]}"
	assertEquals $'a b\tone\t"two" {}' "$(<out)"
	printf 'c\tthree' >>'my tasks'
	run fleet 'my tasks' one "${echo_model[@]}"
	assertEquals $'c\tthree' "$(<out)"
	assert_has err '2 of 2 sessions'

	run fleet 'my tasks' one,one "${echo_model[@]}"
	assert_refused 2 'has changed'
	sed -i '1i new\tgo' 'my tasks'
	run fleet 'my tasks' one "${echo_model[@]}"
	assert_refused 2 'has changed'
}

test_an_interrupted_fleet_ends_its_agents_and_later_goes_on() {
	needs_parallel && start_sshd one two || return 0
	mkfifo one/begun
	printf 'a\tgo\n' >tasks
	script "$(bash_calls 'echo $$ >shell; echo >begun; exec sleep 600')" "$(say finished)"
	PARALLEL_SSH="ssh -F $dir/ssh.conf" fleet tasks one --llm-cmd "$model" >out 2>err &
	track
	await one/begun
	kill -TERM "$pid"
	finish "$pid"
	assert_dies one/shell
	HOME=$dir/one run pi-ctl -s a wait
	PARALLEL_SSH="ssh -F $dir/ssh.conf" run fleet tasks one --llm-cmd "$model"
	assertEquals $'a\tfinished' "$(cat out)"
}

. shunit2
