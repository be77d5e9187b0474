#!/usr/bin/env bash
# pi-chat in a day's work: breaking lines, taking orders back, finding files and looking back.
# shellcheck disable=SC2119,SC2120 # arguments are optional
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

prompts='.[0].messages | map(select(.role == "user").content[0].text)'

# in_repository COLUMNS [ARGUMENT...]: a chat in ~/project, on the branch "work".
in_repository() {
	[ -d ~/project ] || git init -q -b work ~/project
	chat "$1" -C ~/project --llm-cmd "cd '$PWD'; $model" "${@:2}"
}

window() {
	term display-message -p "#{$1}"
}

test_ctrl_j_backslash_enter_and_shift_tab_at_40_and_200_columns() {
	for columns in 40 200; do
		rm -rf s.jsonl*
		chat $columns
		type_text first
		press C-j
		enter "second\\"
		type_text $'third\e[106;5ufourth'
		press BTab
		type_text $'\e[9;2u'
		see_at_end $'thinking: minimal\nthinking: low\n\n> first\n  second\n  third\n  fourth'
		press Enter
		says Read.
		assert_heard $'first\nsecond\nthird\nfourth'
		assert_jq low '.[0].thinkingLevel' request
		see_idle
		press C-d
		see_exit 0
	done
}

test_esc_gives_our_queued_lines_back_and_leaves_those_of_others() {
	for columns in 40 200; do
		rm -rf s.jsonl*
		chat $columns begin
		begin_reply
		enter 'drop the old table too'
		enter '/later and the index'
		pi-queue push -s ./s.jsonl -f --from cron 'from outside'
		see 'later: from outside'
		press Escape
		see '■ aborted'
		see_at_end $'> drop the old table too\n  and the index'
		assertEquals 'from outside' "$(pi-queue clear -s ./s.jsonl | jq -r '.message.content[0].text')"
		press C-u
		enter 'stop, change nothing'
		says Stopped.
		assert_jq '["begin","stop, change nothing"]' "$prompts" request
		see_idle
		press C-d
		see_exit 0
	done
}

test_lines_that_ctrl_c_left_queued_go_before_a_new_message() {
	chat 80 begin
	begin_reply
	enter 'drop it'
	enter '/later and more'
	see 'later: and more'
	press C-c
	see 'Enter sends what is queued'
	enter stop
	says Stopped.
	assert_jq '["begin","drop it","and more","stop"]' "$prompts" request
	see_idle
}

test_tab_searches_the_repository_and_skips_ignored_files() {
	git init -q -b work ~/project
	mkdir -p ~/project/{src/deep,docs,build}
	touch ~/project/{src/deep/Parser.c,'docs/the parser.md',build/parser.o}
	echo wanted >~/project/src/deep/lexer.c
	echo build/ >~/project/.gitignore
	git -C ~/project config core.fsmonitor "touch '$PWD/monitored'"
	hide_fzf
	ln -s "$(command -v git)" "$scratch/bin"
	for columns in 40 200; do
		in_repository $columns -C ~/project/docs
		type_text $'@parser\t'
		see $' 1 ../src/deep/Parser.c\n 2 the parser.md\n\nfile:'
		enter 2
		type_text $'@lxr\t'
		see '> @"the parser.md" @../src/deep/lexer.c'
		press Enter
		says Read.
		assert_has request wanted
		see Read.
		press C-d
		see_exit 0
		rm -r s.jsonl*
	done
	assertFalse 'the file monitor never ran' '[ -e monitored ]'
}

test_a_slash_and_tab_list_the_commands_with_what_they_do() {
	mkdir -p ~/.pi/agent/prompts
	printf -- '---\ndescription: check the style\n---\nLook.\n' >~/.pi/agent/prompts/style.md
	chat 200
	type_text $'/\t'
	see '/copy              copy the last answer'
	see '/style             check the style'
}

test_any_call_the_summary_and_the_answer_can_be_had_again() {
	hide_fzf
	ln -s "$(command -v bash)" "$(command -v seq)" "$scratch/bin"
	printf '#!/bin/sh\ncat >copied\n' >"$scratch/bin/xclip"
	chmod +x "$scratch/bin/xclip"
	chat 80 begin
	runs 'seq 101 110'
	runs 'seq 201 210'
	says 'The **answer**.'
	see_idle
	enter '/last 2'
	see $'seq 101 110\n101\n102'
	enter '/last 3'
	see 'there is no call 3'
	enter /copy
	see 'copied the last answer'
	assertEquals 'The **answer**.' "$(cat copied)"
	enter /summary
	see 'nothing has been summarised'
	local leaf
	leaf=$(tail -n 1 s.jsonl | jq -r .id)
	jq -nc --arg id "$leaf" '{type: "compaction", id: "c1", parentId: $id,
		summary: "In short.", firstKeptEntryId: $id, tokensBefore: 9}' >>s.jsonl
	enter /summary
	see 'In short.'
	enter /calls
	see $' 1 bash seq 201 210\n 2 bash seq 101 110'
	enter 1
	see $'seq 201 210\n201\n202'
}

test_undo_is_on_in_a_repository_without_being_stored() {
	in_repository 80 first
	runs 'echo new >file'
	says One.
	see $'One.\n\n─\n\n>\n~/project (work)'
	enter second
	says Two.
	see $'Two.\n\n─'
	enter /diff
	see "these are the whole session's changes"
	see '+new'
	enter /undo
	see $'> second\n~/project'
	enter /undo
	see $'> first\n~/project'
	assertFalse 'the file has gone' '[ -e ~/project/file ]'
	assertNotContains "$(pi-loop -s ./s.jsonl --show-options)" checkpoint
}

test_a_look_at_what_was_undone_does_not_prevent_redo() {
	in_repository 80 first
	runs 'echo new >file'
	says One.
	see $'One.\n\n─\n\n>\n~/project (work)'
	enter /undo
	see $'> first\n~/project'
	press C-u
	enter '!ls file'
	see 'No such file'
	eventually 'the shell line was not stored' grep -q bashExecution s.jsonl
	enter /redo
	see 'goes on from here'
	assertEquals new "$(cat ~/project/file)"
}

test_undo_takes_the_force_that_its_refusal_advises() {
	in_repository 200 first
	runs 'echo new >file'
	says One.
	see $'One.\n\n─\n\n>\n~/project (work)'
	echo mine >>~/project/file
	enter /undo
	see 'add --force'
	enter '/undo 2'
	see 'expected /undo or /undo --force'
	enter '/undo --force'
	see $'> first\n~/project'
	assertFalse 'the file has gone' '[ -e ~/project/file ]'
}

test_where_undo_cannot_work_one_line_says_why() {
	git init -q ~
	chat 200 -C ~ --llm-cmd "cd '$PWD'; $model" first
	runs true
	says One.
	see $'One.\n\n─'
	enter second
	runs true
	says Two.
	see $'Two.\n\n─'
	assertEquals 1 "$(screen | grep -c 'Undo is off.*home')"
}

test_no_checkpoint_turns_the_default_off() {
	in_repository 80 --no-checkpoint first
	runs 'echo new >file'
	says One.
	see $'One.\n\n─'
	enter /undo
	see 'Undo was off'
	assertTrue 'the file stays' '[ -e ~/project/file ]'
}

test_the_gate_is_set_shown_and_named_when_a_later_chat_opens() {
	echo 'deny bash' >rules
	chat 200
	enter '/gate missing'
	see 'No such file'
	enter '/gate rules'
	see "guards: gate rules"
	assertContains "$(pi-loop -s ./s.jsonl --show-options)" "gate $PWD/rules"
	enter /gate
	see 'deny bash'
	enter go
	runs 'touch ran'
	says Blocked.
	see $'Blocked.\n\n─'
	assertFalse 'the call was blocked' '[ -e ran ]'
	press C-d
	see_exit 0
	chat 200 --max-cost 2
	see "guards: gate rules · max-cost 2"
	enter '/gate none'
	see 'There is no gate'
	enter again
	runs 'touch ran'
	see '✓ bash'
}

test_a_dropped_guard_is_not_dropped_for_the_session_that_is_resumed() {
	echo 'deny bash' >rules
	pi-loop -s ./guarded.jsonl --gate rules --max-cost 2 -p hello --llm-cmd "echo '{\"type\":\"done\",\"message\":{\"content\":\"Hi.\"}}'" >/dev/null
	chat 200 --no-gate --max-cost none
	enter '/resume ./guarded.jsonl'
	see 'guards: gate rules · max-cost 2'
}

test_background_commands_are_listed_and_outlast_what_they_should() {
	mkfifo gate never
	chat 80 begin
	begin_reply
	end_reply '[{type: "toolCall", id: "j", name: "bash", arguments: {command: "cat gate", background: "job"}},
		{type: "toolCall", id: "s", name: "bash", arguments: {command: "cat never", background: "service"}}]' toolUse
	says Waiting.
	see 'waiting for jobs'
	enter /jobs
	see 'job j: cat gate'
	see 'service s: cat never'
	release gate
	says Done.
	see '✓ background job'
	see_at_end $'Done.\n\n─\n& service: cat never\n\n>'
	enter /new
	see_at_end $'/help\n\n>'
}

test_the_title_and_the_bell_tell_when_a_run_ends_or_asks() {
	echo 'ask bash' >rules
	chat 80 --gate rules
	term pipe-pane "cat >'$PWD/raw'"
	enter begin
	eventually 'no title' grep -q 'working · work · pi-chat' raw
	runs true
	see 'Allow?'
	eventually 'no bell for the question' grep -q $'asking · work · pi-chat\e\\\\\a' raw
	enter y
	says Done.
	eventually 'no bell at the end' grep -q $'ready · work · pi-chat\e\\\\\a' raw
	assertEquals 'ready · work · pi-chat' "$(window pane_title)"
	assertEquals 'bells' 2 "$(tr -cd '\a' <raw | wc -c)"
}

test_tools_and_servers_are_named_and_what_is_not_honoured_is_said_once_at_the_start() {
	mkdir -p ~/.pi/agent/extensions
	touch ~/.pi/agent/extensions/guard.ts
	jq -n --arg command "$root/tests/helpers/mcp-server" '{mcpServers: {helper: {$command}, "a b": {}}}' >~/.pi/agent/mcp.json
	chat 200
	see extension
	see "skipped MCP server 'a b'"
	enter hello
	says Hello.
	see_idle
	assertEquals 2 "$(screen | grep -c 'extension\|skipped')"
	enter /tools
	see 'tools: read, bash, edit, write, mcp__helper__do, mcp__helper__echo'
	enter /mcp
	see 'helper: mcp__helper__do, mcp__helper__echo'
}

test_a_branch_that_another_program_took_is_announced() {
	talked ./s.jsonl start
	local fork
	fork=$(tail -n 1 s.jsonl | jq -r .id)
	chat 200 'use hazelnut'
	says Hazelnut.
	see_idle
	enter '!true'
	see '✓ ! true'
	enter more
	says More.
	see $'More.\n\n─'
	assertNotContains "$(screen)" 'Another program'
	jq -nc --arg fork "$fork" '{type: "message", id: "a1", parentId: $fork, message: {role: "user", content: "use almond"}}' >>s.jsonl
	see $'another branch; see /tree.\nThe conversation goes on from here:\n\n> use almond'
}

test_a_chat_follows_the_run_of_another_program_and_asks_about_its_call() {
	pi-loop -s ./s.jsonl --llm-cmd "$model" --no-stdin begin >/dev/null 2>&1 \
		--before-tool 'grep -q "touch ran" && echo "{\"defer\":true}"; :' &
	track
	begin_reply
	chat 80
	enter 'from the chat'
	see '↳ queued: from the chat'
	end_reply '[{type: "toolCall", id: "1", name: "bash", arguments: {command: "echo seen"}}]' toolUse
	see_at_end $'✓ bash echo seen\n  │ seen\n\n> from the chat\n\n>'
	runs 'touch ran'
	finish "$pid"
	see_at_end 'and why:'
	pi-ctl -s ./s.jsonl deny
	says Refused.
	see $'Refused.\n\n─'
	assertEquals 'times shown' '1 1' "$(screen | grep -c '^> from the chat') $(screen | grep -c Refused)"
	assertNotContains "$(screen)" 'no result'
}

test_a_local_server_that_has_stopped_is_named_on_opening_and_on_choosing_its_model() {
	local_models '[{id: "one"}, {id: "two"}]'
	launch 200 -s ./s.jsonl -m local/one
	assertNotContains "$(screen)" 'no server'
	assertEquals 'requests' 0 "$(request_count)"
	kill "$pid"
	finish "$pid"
	enter '/model local/two'
	see "no server is running at $url"
	launch 200 -s ./s.jsonl
	see "no server is running at $url"
}

test_the_closing_line_waits_until_commands_are_taken() {
	mkfifo ending end
	chat 80 --listen 'cat >/dev/null; echo >ending; cat end' begin
	says Done.
	await ending
	enter /session
	see /work/s.jsonl
	assertNotContains "$(screen)" ─
	release end
	see ─
	enter /reset
	see 'is back at its start'
}

test_the_session_that_pi_left_is_continued_or_opened_by_its_id() {
	local folder=~/.pi/agent/sessions/-${PWD//\//-}-- id=0198c0de-0000-7000-8000-00000000abcd
	mkdir -p "$folder"
	jq -nc --arg cwd "$PWD" --arg id $id '{type: "session", version: 3, $id, $cwd},
		{type: "message", id: "a", parentId: null, message: {role: "user", content: "said in pi"}}' >"$folder/2026-01-01_$id.jsonl"
	for options in -c "--session=$id"; do
		launch 200 --llm-cmd "$model" "$options"
		see '> said in pi'
		press C-d
		see_exit 0
	done
}

test_resume_takes_a_title_and_export_a_jsonl_file() {
	talked ./s.jsonl acorns
	launch 200 --llm-cmd "$model" almonds
	says Noted.
	see_idle
	enter '/name Nuts'
	enter /new
	enter '/resume nut'
	see 'Nuts · from --llm-cmd · 2 messages'
	enter '/export out.jsonl'
	see 'wrote out.jsonl'
	assertEquals Noted. "$(pi-render -p out.jsonl)"
	enter '/export out.md'
	see 'name a .html file'
}

. shunit2
