#!/usr/bin/env bash
# pi-chat's line editing and commands.
# shellcheck disable=SC2119,SC2120 # arguments are optional
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

test_a_paste_of_many_lines_is_one_message_and_folds() {
	chat 40
	{
		printf '/model\tx\e[2J\n'
		seq 20000
	} >pasted
	type_text ' '
	paste_file pasted
	see_at_end '>  [paste #1, 20001 lines]'
	press Enter
	says Read.
	assertEquals " $(cksum <pasted)" " $(jq -j '.messages[0].content[0].text[1:]' request | cksum)"
	see_idle
}

test_a_long_message_keeps_to_half_the_screen() {
	chat 40
	type_text "$(seq 100)"
	see_at_end $'  99\n  100'
	assertEquals 'rows' 13 "$(screen | grep -c '^  [0-9]')"
}

test_alt_enter_starts_a_new_line() {
	chat 80
	type_text one
	press M-Enter
	type_text twx
	press BSpace o
	see_at_end $'> one\n  two'
	press Enter
	says Both.
	assert_heard $'one\ntwo'
}

test_history_lasts_from_chat_to_chat_and_is_private() {
	chat 80
	enter '/café 日本'
	says One.
	see_idle
	enter /session
	see /work/s.jsonl
	press C-d
	see_exit 0
	chat 80
	press Up
	see_at_end '> /session'
	press C-c C-r c a f C-e
	see_at_end '> /café 日本'
	assertEquals 600 "$(stat -c %a "$HOME/.local/state/pi-toolkit/chat-history")"
}

test_history_keeps_1000_lines_and_outlasts_a_full_disk() {
	local history=$HOME/.local/state/pi-toolkit/chat-history
	mkdir -p "${history%/*}"
	{ echo _HiStOrY_V2_ && seq 1000; } >"$history"
	cp "$history" before
	open_screen 80 'prlimit --fsize=1024 pi-chat -s ./s.jsonl --llm-cmd true'
	see /help
	enter /session
	see /work/s.jsonl
	assertTrue 'it was cut short' 'cmp before "$history"'
	chat 80
	enter /session
	see /work/s.jsonl
	assertNotContains "$(screen)" 'did you mean'
	assertEquals '2 /session' "$(sed -n '2p;1001,$p' "$history" | xargs)"
}

test_a_chat_needs_no_home_or_standard_error() {
	echo '{"type":"done","message":{"content":"Homeless."}}' >answer
	open_screen 80 'env -u HOME pi-chat --no-session --llm-cmd "cat answer" go 2>&-'
	see Homeless.
	see_idle
	press C-d
	see_exit 0
}

test_ctrl_c_when_idle_clears_the_line_and_stays() {
	chat 80
	type_text mistake
	press C-c C-c
	see_at_end $'Ctrl-D leaves.\n\n>'
	type_text kept
	press C-l
	eventually 'the screen was not cleared' eval '[ "$(term capture-pane -p)" = "
> kept" ]'
}

test_a_resize_wraps_the_line_and_later_text_anew() {
	chat 80
	type_text 'a line that fits in eighty columns but not in forty'
	see forty
	term resize-window -x 40
	see_at_end $'/help\n\n> a line that fits in eighty columns bu\n  t not in forty'
	press Enter
	says 'a reply that fits in eighty columns but not in forty'
	see $'a reply that fits in eighty columns but\nnot in forty'
}

test_ctrl_z_gives_the_terminal_back_until_fg() {
	open_screen 80 'PS1="$ " bash --norc -i'
	enter 'pi-chat --llm-cmd true'
	see /help
	type_text draft
	press C-z
	see Stopped
	enter 'stty -a | grep -c " icanon .* echo "'
	see_at_end $'1\n$'
	enter fg
	see_at_end '> draft'
	press C-a x
	see_at_end '> xdraft'
	press C-c C-d
	see_at_end '$'
}

test_model_thinking_and_tools_replace_the_flags() {
	chat 80 -m old/model --thinking low --tools ls
	enter /model
	enter /thinking
	enter /tools
	see $'model: old/model\n\n> /thinking\nthinking: low\n\n> /tools\ntools: ls'
	enter '/model new/model'
	type_text /th
	press Tab
	enter high
	enter '/tools read,grep'
	enter /tools
	see $'> /tools\ntools: read,grep'
	enter hello
	says Hi.
	assert_jq '["new/model","high",["grep","read"]]' \
		'.[0] | [.model, .thinkingLevel, (.tools | map(.name) | sort)]' request
	see_idle
	enter '/tools none'
	enter /tools
	see $'> /tools\ntools: none'
	enter again
	says Hi.
	assert_jq 0 '.[0].tools | length' request
}

test_a_change_reaches_the_running_agent_despite_its_flag() {
	chat 80 -m old/model begin
	begin_reply
	enter '/model new/model'
	see 'model: new/model'
	end_reply '[{type: "toolCall", id: "1", name: "bash", arguments: {command: "true"}}]' toolUse
	says Done.
	assert_jq new/model '.[0].model' request
}

test_a_missing_key_is_reported_at_once_and_a_model_is_checked() {
	launch 80 -s ./s.jsonl
	see _API_KEY
	enter '/model nowhere/nothing'
	see nowhere
	enter /session
	see /work/s.jsonl
	assertNotContains "$(pi-ctl -s ./s.jsonl state 2>&1)" nowhere
	ANTHROPIC_API_KEY=unused launch 80 -m anthropic/claude-sonnet-4-5
	see 'anthropic/claude-sonnet-4-5'
}

test_queue_lists_and_drops_messages_and_some_commands_wait_for_the_run() {
	chat 80 begin
	begin_reply
	enter 'first'
	enter '/later second'
	enter /queue
	see $'steer: first\nfollow-up: second'
	enter '/queue clear'
	enter /queue
	enter /reset
	see $'dropped: first\ndropped: second\n\n> /queue\nnothing is queued'
	see '✗ the agent is working'
}

test_retry_and_reset() {
	chat 80 begin
	begin_reply
	stream partial
	see partial
	press C-c
	see '■ aborted'
	see_idle
	exec 3>&-
	enter /retry
	says Whole.
	assert_heard begin
	see_at_end $'Whole.\n\n─\n\n>'
	enter /reset
	enter afresh
	says New.
	assert_jq 1 '.[0].messages | length' request
}

test_compact_summarises_with_the_focus_given() {
	jq -nc 'range(8) | {role: "user", content: ("words " * 4000)},
		{role: "assistant", content: [{type: "text", text: "ok"}], stopReason: "stop"}' |
		pi-ctl -s ./s.jsonl append
	chat 80
	enter '/compact the --parser'
	begin_reply
	see '@ compacting'
	assert_has request 'the --parser'
	end_reply '[{type: "text", text: "A summary."}]'
	see '◆ compacted'
	assert_has s.jsonl 'A summary.'
}

test_help_and_mistakes_at_40_columns() {
	chat 40
	enter /tools
	see 'tools: read, bash, edit, write'
	enter /help
	see $'/later TEXT        send this when the\n                   agent is done'
	enter /nonsense
	see '✗ there is no /nonsense'
	enter '/reset now'
	see '/reset takes no argument'
	enter '/thinking harder'
	see minimal
	enter /later
	see 'later: /later TEXT'
	enter '/queue all'
	see 'expected /queue or /queue clear'
	enter '/etc/hosts is a file'
	says Yes.
	assert_heard '/etc/hosts is a file'
}

test_no_color_leaves_no_styles() {
	NO_COLOR=1 chat 80 hello
	says 'Hi **there**'
	see_idle
	assertEquals "$(screen)" "$(screen -e)"
}

. shunit2
