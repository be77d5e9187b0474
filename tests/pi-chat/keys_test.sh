#!/usr/bin/env bash
# pi-chat's keys, completion, attachments and shell lines.
# shellcheck disable=SC2119,SC2120 # arguments are optional
# shellcheck disable=SC2016 # templates and editors expand their own variables
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

test_esc_interrupts_and_eats_no_key() {
	chat 40 begin
	begin_reply
	type_text ac
	press Left Escape
	see '■ aborted'
	type_text b
	see_idle abc
}

test_shift_enter_breaks_the_line_and_unknown_keys_do_nothing() {
	chat 200
	type_text $'a\e[13;2ub\e[27;2;13~c'
	press PageUp PageDown F1 F5 IC BTab C-Up S-Left M-Down M-z
	type_text $'d\e[97;5uX'
	see_at_end $'> Xa\n  b\n  cd'
}

test_up_moves_within_the_message_at_any_width_and_then_recalls() {
	chat 200
	enter /session
	type_text "$(printf '%037d' 1)second"
	press M-Enter
	type_text end
	press Up
	type_text X
	see_at_end $'000X'"$(printf '%034d' 1)"$'second\n  end'
	term resize-window -x 40
	see_at_end $'  1second\n  end'
	press Down
	type_text Y
	see_at_end $'  1secYond\n  end'
	press Up Up
	see_at_end '> /session'
	press Down
	see_at_end $'  1secYond\n  end'
}

test_alt_up_takes_the_newest_queued_message_back() {
	chat 40 begin
	begin_reply
	enter first
	enter '/later second'
	see 'later: second'
	press M-Up
	see_at_end $'↳ queued: first\n\n> /later second'
	assertEquals first "$(pi-queue list -s ./s.jsonl | jq -r '.message.content[0].text')"
}

test_ctrl_g_lends_the_line_and_the_terminal_to_an_editor() {
	printf 'printf "Add? "; read -r more; echo " $more" >>"$1"; [ "$more" != no ]' >edit
	VISUAL='sh ./edit' chat 40
	type_text draft
	press C-g
	see_at_end 'Add?'
	enter more
	see_at_end '> draft more'
	press C-g
	see_at_end 'Add?'
	enter no
	see 'sh ./edit failed'
	see_at_end '> draft more'
	assertEquals '' "$(ls "$TMPDIR")"
}

test_ctrl_o_shows_the_last_output_whole() {
	chat 200 begin
	runs 'seq 100 130'
	says Done.
	see '26 earlier lines'
	press C-o
	see "$(seq 100 130)"
}

test_tab_completes_paths_and_an_at_sign_attaches_them() {
	mkdir src
	echo 'int one;' >src/main.c
	touch src/make.c
	printf 'GIF89a\1\0\1\0\200\0\0\0\0\0\377\377\377,\0\0\0\0\1\0\1\0\0\2\2D\1\0;' >'one dot.gif'
	chat 40
	type_text $'see @sr\t\t\t'
	see_at_end $'main.c  make.c\n\n> see @src/ma'
	type_text $'i\t@o\t'
	enter '@bob?'
	says Seen.
	assert_heard $'<file name="src/main.c">\nint one;\n</file>\n\nsee @src/main.c @"one dot.gif" @bob?'
	assert_jq image '.[0].messages[0].content[1].type' request
	see $'@bob?\n  [file src/main.c]\n  [image]'
}

test_a_line_whose_file_cannot_be_attached_stays_to_be_edited() {
	printf 'a\0b' >data
	chat 200
	enter 'see @data'
	see '✗ data'
	see_at_end '> see @data'
}

test_templates_and_skills_complete_and_expand() {
	mkdir -p "$HOME"/.pi/agent/{prompts,skills/tidy}
	echo 'Review $1 closely.' >"$HOME/.pi/agent/prompts/review-it.md"
	printf -- '---\nname: tidy\ndescription: Tidies.\n---\nSweep first.\n' >"$HOME/.pi/agent/skills/tidy/SKILL.md"
	chat 200
	enter /reveiw-it
	see 'did you mean /review-it'
	enter $'/rev\tmain.c'
	says Reviewed.
	assert_heard 'Review main.c closely.'
	enter $'/tid\t'
	says Tidied.
	assert_has request 'Sweep first.'
	echo contents >note
	enter '/later /review-it @note'
	says Again.
	assert_heard $'<file name="note">\ncontents\n</file>\n\nReview @note closely.'
	echo 'Explain the diff.' >"$HOME/.pi/agent/prompts/diff.md"
	enter '/later /diff'
	says Explained.
	assert_heard 'Explain the diff.'
	chat 200 --no-prompt-templates
	enter /review-it
	see 'there is no /review-it'
}

test_a_shell_line_is_shown_to_the_model_unless_it_has_two_marks() {
	chat 40
	enter '!seq 11 19'
	see "$(seq 11 19)"
	eventually 'it was not stored' grep -qs bashExecution s.jsonl
	enter '!!echo pri""vate; sleep 600'
	see private
	press Escape
	see '✗ ! echo'
	enter go
	says Seen.
	assert_has request '18\n19'
	assert_lacks request private
}

test_text_survives_with_no_locale_or_terminfo() {
	local bare='bwrap --dev-bind / / --tmpfs /usr/lib/locale'
	$bare true 2>/dev/null || { skip 'bubblewrap does not work here' && return; }
	local chat="$bare env -u LC_ALL TERM=unknown pi-chat -s ./s.jsonl --llm-cmd ${model@Q}"
	open_screen 40 "$chat"
	see /help
	type_text 'café 日本x'
	press BSpace Left
	enter ñ
	says Sí.
	assert_heard 'café 日ñ本'
	see_idle
	press C-d
	see_exit 0
	close_screen
	open_screen 40 "$chat"
	see Sí.
	press Up
	see_at_end '> café 日ñ本'
	press C-c C-d
	see_exit 0
}

test_a_resize_during_a_run_leaves_one_spinner_and_then_none() {
	chat 200 begin
	says "$(seq -s '\n' 30)"
	see_idle
	enter next
	runs "echo $(printf '%0150d' 1); until [ -e go ]; do sleep 0.05; done"
	see '│ 000'
	local columns
	for columns in 40 200 60; do
		term resize-window -x "$columns"
		eventually 'the chat did not follow' eval '[[ $(screen -J | grep "│ 0") =~ ^.{$((columns > 150 ? 154 : columns - 1))}\ *$ ]]' || screen
	done
	touch go
	says Done.
	see $'Done.\n\n─'
	assertNotContains "$(screen)" "$(screen)" @
}

. shunit2
