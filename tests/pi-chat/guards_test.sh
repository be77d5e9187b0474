#!/usr/bin/env bash
# pi-chat and what outlasts a run: the server, the profile, the budget and calls that wait.
# shellcheck disable=SC2119,SC2120 # arguments are optional
# shellcheck disable=SC2016 # hooks and tools expand their own variables
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

defer='echo "{\"defer\":true,\"reason\":\"needs a look\"}"'
question='Allow? [y]es, [n]o and why:'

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
