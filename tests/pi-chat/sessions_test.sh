#!/usr/bin/env bash
# pi-chat's sessions, pickers, models and status line.
# shellcheck disable=SC2119,SC2120 # arguments are optional
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

test_resume_picks_from_titled_sessions_with_fzf_and_keeps_the_level_of_one_of_pi() {
	local folder=$HOME/.pi/agent/sessions/-${PWD//\//-}--
	mkdir -p "$folder"
	jq -nc --arg cwd "$PWD" '{type: "session", version: 3, id: "p", $cwd},
		{type: "thinking_level_change", id: "1", parentId: null, thinkingLevel: "high"},
		{type: "message", id: "2", parentId: "1", message: {role: "user", content: "written by pi"}}' >"$folder/a.jsonl"
	talked ours 'our words'
	(cd "$HOME" && talked elsewhere 'another folder')
	start_chat 200 --llm-cmd "$model" -r
	see 'our words'
	assertNotContains "$(screen)" 'another folder'
	type_text 'by pi'
	see 1/2
	press Enter
	see_at_end $'> written by pi\n\n>'
	enter more
	says Yes.
	assert_jq high '.[0].thinkingLevel' request
}

test_name_new_and_resume_with_a_numbered_list_at_40_columns() {
	hide_fzf
	talked ./s.jsonl one two three four
	pi-ctl -s ./s.jsonl fork kept >/dev/null
	launch 40 -s kept --llm-cmd "$model"
	see $'> two\n\nre two\n\n> three'
	assertNotContains "$(screen)" 're one'
	enter '/name The parser'
	enter '/tools read'
	enter /clear
	see_at_end $'from --llm-cmd · /help\n\n>'
	enter fresh
	says New.
	assert_jq '[1,1]' '.[0] | [(.messages, .tools) | length]' request
	see_idle
	enter /resume
	see_at_end $'The parser\n\nresume:'
	enter 1
	see 'The parser · from --llm-cmd'
	enter /new
	enter /exit
	see_exit 0
	assertEquals 'sessions and their folders' 4 "$(find "$HOME/.local/state/pi-toolkit/sessions" -mindepth 1 -maxdepth 1 | wc -l)"
}

test_a_mistyped_session_is_pointed_out() {
	talked parser one
	launch 200 -s parsre --llm-cmd "$model"
	see 'parsre is a new session; did you mean parser?'
	enter '/resume parsr'
	see 'there is no session parsr; did you mean'
}

test_tree_and_fork_go_back_to_a_prompt_or_an_answer() {
	hide_fzf
	talked ./s.jsonl one two
	chat 200
	enter /tree
	see_at_end $' 3 * > two\n 4 *   re two\n\ngo to:'
	enter 3
	see_at_end $'re one\n\n> two'
	enter ' again'
	says Other.
	assert_jq 3 '.[0].messages | length' request
	see_idle
	enter /tree
	see_at_end $' 3   + > two\n 4       re two\n 5 * + > two again\n 6 *     Other.\n\ngo to:'
	enter 4
	enter /fork
	see_at_end $' 4 > one\n\nfork at:'
	enter 3
	see '2 messages so far'
	assert_jq '"re two"' '.[-1].content[0].text | tojson' <(pi-ctl -s ./s.jsonl messages)
}

test_a_long_tree_opens_at_its_end() {
	talked ./s.jsonl p{1..20}
	chat 80
	enter /tree
	see '40/40'
	press Up Enter
	see_at_end $'re p19\n\n> p20'
	hide_fzf
	chat 80
	enter /tree
	see_at_end $'40     re p20\nand 10 more; type some text to find them\n\ngo to:'
}

test_a_move_shows_the_last_prompt_and_answer_but_not_the_calls_between() {
	hide_fzf
	talked ./s.jsonl one
	jq -nc '{role: "user", content: "two"},
		{role: "assistant", content: [{type: "toolCall", id: "c", name: "bash", arguments: {command: "ls"}}]},
		{role: "toolResult", toolCallId: "c", toolName: "bash", content: "listing"},
		{role: "assistant", content: [{type: "text", text: "re two"}]}' | pi-ctl -s ./s.jsonl append
	talked ./s.jsonl three
	chat 80
	enter /tree
	see_at_end 'go to:'
	enter 5
	see_at_end $'goes on from here:\n\n> two\n\n…\n\nre two\n\n> three'
}

test_models_levels_and_tools_are_checked_at_once() {
	hide_fzf
	local_models '[{id: "plain", contextWindow: 8000}, {id: "thinker", reasoning: true}]'
	launch 200 -s ./s.jsonl -m local/plain
	see_at_end 'plain · 0% of 8k'
	enter '/thinking high'
	see 'thinking: off, as this model has no level high'
	enter '/model local/thinkre'
	see 'did you mean local/thinker'
	enter /model
	see_at_end $' 1 local/plain\n 2 local/thinker\n\nmodel:\n'"$PWD · plain · 0% of 8k"
	enter 2
	see 'thinker · high'
	enter $'/model pla\t'
	see_at_end $'model: local/plain\n\n>\n'"$PWD · plain · 0% of 8k"
	enter '/tools read,gerp'
	see "there is no tool 'gerp'; did you mean grep"
	enter '/tools bsh'
	see "there is no tool 'bsh'; did you mean bash?"
	enter '/model local/new'
	enter '/model local/new'
	see 'model: local/new'
}

test_the_models_that_pi_llm_takes_for_enabled_come_first() {
	hide_fzf
	local_models '[{id: ("a:1b", "a:7b", "big")}]'
	echo '{"enabledModels":["a:7b","B*:low"]}' >"$HOME/.pi/agent/settings.json"
	launch 200 -s ./s.jsonl
	enter /model
	see $' 1 local/a:7b\n 2 local/big\n 3 local/a:1b\n'
}

test_the_status_follows_the_run_and_fits_40_columns() {
	chat 40 -m a/a-model-with-a-long-name --context-window 10000 begin
	begin_reply
	echo '{"type":"done","message":{"content":"Hi.","usage":{"input":2000,"output":500,"cost":{"total":0.25}}}}' >&3
	exec 3>&-
	see_at_end $'>\na/a-model-with-a-long-name · 25% of 10k\n$0.25'
}

test_export_writes_a_page() {
	talked ./s.jsonl 'share me'
	chat 200
	enter '/export out.html'
	see 'wrote out.html'
	assert_has out.html '<p>re share me</p>'
}

test_a_folder_with_a_setup_is_asked_about_once() {
	mkdir -p .pi/prompts
	echo 'From the project.' >.pi/prompts/own.md
	start_chat 200 --llm-cmd "$model" /own
	see 'Trust it?'
	enter Yes
	says Yes.
	assert_heard 'From the project.'
	assert_jq true '.[0].trusted' <(pi-prompt --status)
}

. shunit2
