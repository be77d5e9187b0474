#!/usr/bin/env bash
# The four programs of the core, with none of the others installed.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

# Copies, since a program finds the others beside its own file.
before_each() {
	mkdir "$scratch/core"
	cp "$build"/bin/pi-{loop,llm,tool,queue} "$scratch/core"
	script
}

core() {
	run env PATH="$scratch/core:$build/tests/helpers:$root/tests/helpers:/usr/bin:/bin" pi-loop -s s.jsonl "$@"
}

test_tools_steering_and_the_answer_need_only_the_core() {
	script "$(bash_calls 'command -v pi-prompt pi-render; pi-queue push "use tabs"; echo ran')" "$(say 'with tabs')"
	core --llm-cmd "$model" --bare --system-prompt 'Be brief.' --append-system-prompt 'And kind.' -p /etc/hosts is wrong
	assert_status 0
	assertEquals 'with tabs' "$(cat out err)"
	assert_jq $'Be brief.\n\nAnd kind.' '.[0].systemPrompt' request.2
	assert_transcript $'user:/etc/hosts is wrong assistant: toolResult:ran\n user:use tabs assistant:with tabs'
}

test_a_prompt_command_replaces_pi_prompt() {
	core --llm-cmd "$model" --prompt-cmd 'echo Be brief.' -p /etc/hosts is wrong
	assert_status 0
	assertEquals 'done' "$(cat out err)"
	assert_jq 'Be brief.' '.[0].systemPrompt' request.1
}

test_a_resident_prompt_command_is_asked_all_that_pi_prompt_is() {
	cat >prompter.jq <<-'END'
		{text: (if .prompt then "expanded " + .prompt else "\(.tools) \(env.PI_PROMPT_OPTIONS)" end)}
	END
	core --llm-cmd "$model" --prompt-cmd 'resident:jq -c --unbuffered -f prompter.jq' -t read --no-skills -p /review
	assert_status 0
	assert_jq '["read"] ["--no-skills"]' '.[0].systemPrompt' request.1
	assert_transcript 'user:expanded /review assistant:done'
}

test_a_wrapper_round_pi_prompt_keeps_its_options() {
	echo 'Use spaces.' >AGENTS.md
	loop --prompt-cmd 'pi-prompt | cat' go
	assert_has request.1 'Use spaces.'
	loop --prompt-cmd 'pi-prompt | cat' --no-context-files go
	assert_lacks request.2 'Use spaces.'
}

test_a_missing_program_of_the_ring_is_named() {
	core --llm-cmd "$model" -p go
	assert_refused 2 '(pi-prompt) could not start'
}

test_the_next_step_follows_its_table() {
	run "$build/tests/unit/pi-loop/plan"
	assertEquals '' "$(cat out)"
	assert_status 0
}

. shunit2
