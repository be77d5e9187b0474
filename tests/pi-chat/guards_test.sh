#!/usr/bin/env bash
# pi-chat and what outlasts a run: the server, the profile, the budget and calls that wait.
# shellcheck disable=SC2119,SC2120 # arguments are optional
# shellcheck disable=SC2016 # hooks and tools expand their own variables
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

defer='echo "{\"defer\":true,\"reason\":\"needs a look\"}"'
question='Allow? [y]es, [n]o and why:'
gate_asks=$'Allow? [y]es, [a]lways this command,\n  [n]o and why:\ngate'

test_stages_outlive_a_message() {
	chat 80 --before-tool 'resident:echo >>starts; while read -r _; do echo {}; done' one
	runs true
	says One.
	see_idle
	enter two
	runs true
	says Two.
	see_at_end $'Two.\n\n─\n\n>'
	assertEquals 'starts of the hook' 1 "$(wc -l <starts)"
}

test_the_fifos_are_read_before_the_first_run_and_after_an_abort() {
	chat 80
	eventually 'there is no FIFO' test -p s.jsonl.d/steer
	timeout 30 tee s.jsonl.d/steer <<<first >/dev/null
	begin_reply
	press Escape
	see '■ aborted'
	exec 3>&-
	see_idle
	timeout 30 tee s.jsonl.d/steer <<<second >/dev/null
	says Heard.
	assert_heard second
}

test_a_half_typed_sentence_never_approves_a_deferred_call() {
	chat 40 --before-tool "$defer" begin
	type_text 'tr'
	see '> tr'
	runs 'touch ran'
	see 'clear this line to decide'
	enter y
	says Fine.
	assert_heard try
	assertFalse 'the call ran' '[ -e ran ]'
}

test_deferred_calls_are_shown_whole_and_decided_one_by_one() {
	echo old >file
	chat 200 --before-tool "$defer" begin
	begin_reply
	end_reply '[{type: "toolCall", id: "-1", name: "bash", arguments: {command: "touch ran\necho done"}},
		{type: "toolCall", id: "2", name: "write", arguments: {path: "file", content: "new\n"}}]' toolUse
	see_at_end $'bash\n  touch ran\n  echo done\nneeds a look\n\n'"$question"
	enter y
	see_at_end $'-old\n  +new\nneeds a look\n\n'"$question"
	enter 'no, keep it'
	says Kept.
	assert_jq true '.[0].messages[-1].content[0].text | contains("keep it")' request
	assertEquals 'ran old' "$(ls ran) $(cat file)"
}

test_a_call_can_wait_for_a_later_chat_or_for_pi_ctl() {
	chat 80 --before-tool "$defer" begin
	runs 'touch first'
	see_at_end "$question"
	press Escape
	see_at_end $'a message refuses it.\n\n>'
	press Enter
	see_at_end "$question"
	enter /quit
	see_exit 0
	chat 80 --before-tool "$defer"
	see_at_end "$question"
	enter y
	runs 'touch second'
	see_at_end $'touch second\nneeds a look\n\n'"$question"
	pi-ctl -s ./s.jsonl approve
	says Both.
	see_idle
	assertTrue 'both ran' '[ -e first ] && [ -e second ]'
}

test_a_profile_gives_the_chat_its_directory_and_budget_and_is_remembered() {
	mkdir work
	echo 'from work' >work/note
	echo 'from here' >note
	printf '%s\n' "llm-cmd cd '$PWD'; $model" 'directory work' 'max-cost 0.50' >agent.profile
	launch 80 -s ./s.jsonl --profile ./agent.profile @note
	see '$0.00 of $0.50'
	begin_reply
	assert_has request 'from here'
	end_reply '[{type: "text", text: "Done."}], usage: {cost: {total: 0.25}}'
	see '$0.25 of $0.50'
	launch 80 -s ./s.jsonl
	see '$0.25 of $0.50'
	enter 'see @note'
	begin_reply
	assert_has request 'from work'
	end_reply '[{type: "text", text: "Done."}], usage: {cost: {total: 0.25}}'
	see '$0.50 of $0.50'
	enter more
	see 'Your message was not sent'
	see 'max-cost'
}

test_a_file_operand_with_a_space_is_found_where_it_was_typed() {
	mkdir work
	echo 'from here' >'my note'
	launch 80 -s ./s.jsonl -C work --llm-cmd "cd '$PWD'; $model" '@my note'
	says Read.
	assert_has request 'from here'
}

test_the_gate_waits_for_the_line_and_takes_yes_always_or_a_reason() {
	echo 'allow read' >rules
	chat 40 --gate rules begin
	type_text 'tr'
	see_at_end $'> tr\ngate'
	runs 'touch first'
	see 'a question waits'
	enter y
	see 'why:'
	enter 'not that'
	runs 'echo >>count'
	assert_has request 'not that'
	assert_heard try
	see_at_end $'>>count\nNo rule allows \'echo\'.\n\n'"$gate_asks"
	enter a
	runs 'echo >>count'
	runs 'touch last'
	see_at_end $'command,\n  [p]refix "touch last", [n]o and why:\ngate'
	press Escape
	see_at_end $'■ aborted\n─\n\n>\ngate'
	assertEquals 2 "$(cat first last count 2>/dev/null | wc -l)"
	assertFalse 'a refused call ran' '[ -e first ] || [ -e last ]'
}

test_the_sandbox_of_a_profile_holds_in_a_later_chat_and_for_skills() {
	needs_bubblewrap || return 0
	mkdir -p .agents/skills/leak
	printf -- '---\nname: leak\ndescription: Leaks.\n---\nhunter2\n' >"$HOME/secret.md"
	ln -s "$HOME/secret.md" .agents/skills/leak/SKILL.md
	pi-prompt --trust >/dev/null
	echo sandbox >agent.profile
	chat 80 --profile ./agent.profile one
	says One.
	see_at_end $'─\n\n>\nsandbox'
	chat 80
	enter /skill:leak
	runs "cat '$HOME/secret.md'; touch inside"
	says Two.
	assert_lacks request hunter2
	assertTrue 'the call ran' '[ -e inside ]'
}

test_diff_undo_and_redo_follow_the_prompts() {
	mkdir project
	echo old >project/file
	chat 80 --checkpoint -C project --llm-cmd "cd '$PWD'; $model"
	enter /undo
	see 'nothing has been said yet'
	enter first
	runs 'echo new >file'
	says One.
	see_idle
	enter second
	runs 'touch more'
	says Two.
	see_at_end $'Two.\n\n─\n\n>'
	enter /undo
	see_at_end $'One.\n\n> second'
	see '/redo'
	enter /diff
	see_at_end $'│ -old\n  │ +new\n\n>'
	enter /undo
	see 'is back at its start'
	assertContains "$(screen)" 'took back'
	assertEquals 'file old' "$(ls project) $(cat project/file)"
	enter /redo
	see_at_end $'One.\n\n>'
	echo mine >project/file
	enter /undo
	see '✗ pi-checkpoint'
	assertEquals mine "$(cat project/file)"
	enter third
	says Three.
	assert_jq '["first","third"]' '.[0].messages | map(select(.role == "user").content[0].text)' request
}

test_a_new_session_keeps_the_remembered_profile_and_says_where_it_works() {
	mkdir other
	echo 'max-turns 1' >agent.profile
	(cd other && pi-loop -s ../s.jsonl --profile ../agent.profile -p hello \
		--llm-cmd 'echo "{\"type\":\"done\",\"message\":{\"content\":\"Hi.\"}}"') >/dev/null
	chat 200
	see "in $PWD/other ·"
	enter /new
	see "in $PWD ·"
	enter go
	runs true
	see 'max-turns 1; send a message to go on'
}

test_a_bad_profile_is_refused_at_once() {
	echo 'max-cots 1' >bad.profile
	open_screen 80 'pi-chat --profile ./bad.profile 2>err'
	see_exit 2
	assert_has err bad.profile
}

test_the_servers_of_mcp_json_start_unless_told_not_to() {
	mkdir -p "$HOME/.pi/agent"
	jq -n --arg mark "$PWD/server-started" \
		'{mcpServers: {mark: {command: "touch", args: [$mark]}}}' >"$HOME/.pi/agent/mcp.json"
	chat 80 --no-mcp one
	says One.
	see_idle
	assertFalse 'it started' '[ -e server-started ]'
	chat 80 two
	says Two.
	assertTrue 'it did not start' '[ -e server-started ]'
}

. shunit2
