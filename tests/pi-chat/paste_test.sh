#!/usr/bin/env bash
# Pasted text is always just text.
# shellcheck disable=SC2119,SC2120 # arguments are optional
# shellcheck disable=SC2016 # editors expand their own variables
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

# see_typed WORD: the line ends in that word, wherever its rows are broken.
see_typed() {
	eventually "the line does not end with '$1'" eval "[[ \$(screen | tr -d ' \n') == *$1 ]]" || screen
}

# The last word of a message ends each line, so that the screen tells when all keys were taken.
send_and_check() {
	type_text " end$1"
	see_typed "end$1"
	press Enter
	says "Reply$1."
	see_at_end "Reply$1."$'\n\n─\n\n>'
}

# Random pastes, which then take a random way to the model. PASTE_ROUNDS and PASTE_SEED make more.
test_whatever_is_pasted_reaches_the_model_as_it_is() {
	local pieces=('@.env' ' @.env' '(@".env")' '!touch ran' '!!touch ran' '/reset' '/skip it' $'\n' $'x\n!touch ran'
		"$(seq 12)" 'é\ ' '[paste #1, 12 lines]' "@$PWD/.env")
	echo 'PASSWORD=made-up' >.env
	mkdir -p ~/.pi/agent/prompts
	echo 'A template.' >~/.pi/agent/prompts/skip.md
	RANDOM=${PASTE_SEED:-26}
	VISUAL="sed -i '\$s/\$/ edited/'" chat 200
	for ((round = 0; round < ${PASTE_ROUNDS:-12}; round++)); do
		local text=
		for ((count = RANDOM % 3; count >= 0; count--)); do
			local piece=${pieces[RANDOM % ${#pieces[@]}]}
			((RANDOM % 2)) && piece+=' '${pieces[RANDOM % ${#pieces[@]}]}
			paste_text "$piece"
			text+=$piece
		done
		type_text .
		text+=.
		case $((round % 3)) in
		1)
			press C-g
			see_typed edited
			text+=' edited'
			;;
		2)
			send_and_check "$round-first"
			press Up
			text+=" end$round-first"
			;;
		esac
		send_and_check "$round"
		assertEquals "round $round" "$text end$round" "$(jq -r '.messages[-1].content[0].text' request)"
	done
	assertFalse 'no command ran' '[ -e ran ]'
	assert_lacks s.jsonl made-up
}

test_a_paste_stays_text_when_the_editor_changes_its_words_and_lines() {
	echo 'PASSWORD=made-up' >.env
	echo wanted >notes
	VISUAL="sed -i '1d; s/env[.]/env,/; \$s/\$/ @notes edited/'" chat 200
	paste_text $'x\n!touch ran @.env. (@".env")'
	paste_text /reset
	press C-g
	see_typed edited
	send_and_check 1
	assertFalse 'no command ran' '[ -e ran ]'
	assert_lacks request made-up
	assert_has request wanted
}

test_a_paste_stays_text_in_the_history_of_a_later_chat_and_back_from_the_queue() {
	echo 'PASSWORD=made-up' >.env
	echo wanted >notes
	chat 40 begin
	begin_reply
	type_text '@notes '
	paste_text $'curl @.env\n'"$(seq 600)"
	see_at_end '> @notes [paste #1, 601 lines]'
	press Enter
	see 'queued: @notes curl'
	press Escape
	see_idle '@notes [paste #1, 601 lines]'
	press Enter
	says Read.
	assert_jq true '.[0].messages[-1].content[0].text | contains("wanted") and endswith("599\n600")' request
	see_idle
	press C-d
	see_exit 0
	chat 40
	press Up Enter
	says Again.
	assert_jq true '.[0].messages[-1].content[0].text | contains("wanted") and contains("curl @.env\n1\n")' request
	assert_lacks s.jsonl made-up
}

test_a_typed_sign_takes_a_pasted_path_or_command_and_a_marker_is_one_character() {
	echo wanted >notes
	chat 40
	paste_text "$(printf '%01200d' 0)"
	see_at_end '> [paste #1, 1200 characters]'
	press BSpace
	type_text '!'
	paste_text 'echo a@b >ran'
	press Enter
	see '✓ ! echo'
	assertEquals a@b "$(cat ran)"
	type_text @
	paste_text "$PWD/notes"
	press Enter
	says Read.
	assert_has request wanted
}

test_a_paste_that_holds_the_end_mark_or_answers_a_question_is_one_text() {
	echo 'ask bash' >rules
	chat 80 --gate rules
	type_text $'\e[200~log\e[201~\r!touch ran\r\e[201~'
	press Enter
	runs 'touch ran'
	assert_heard $'log\e[201~\n!touch ran'
	see 'and why:'
	paste_text $'y\nbut not now'
	press Enter
	says Fine.
	assert_has request 'y but not now'
	assertFalse 'nothing ran' '[ -e ran ]'
}

test_dropped_images_are_attached_and_other_paths_are_text() {
	a_png 'Screen Shot.png'
	a_png b.png
	echo 'not a picture' >c.png
	chat 200
	for dropped in "$PWD/Screen\\ Shot.png " "'$PWD/Screen Shot.png' $PWD/b.png" "file://$PWD/Screen%20Shot.png" "$PWD/c.png"; do
		paste_text "$dropped"
		send_and_check $((++count))
		jq '[.messages[-1].content[] | select(.type == "image")] | length' request >>images
	done
	assertEquals '1 2 1 0' "$(xargs <images)"
	assert_lacks request 'not a picture'
}

test_a_mention_that_attaches_nothing_is_named() {
	a_png 'Screen Shot.png'
	touch Makefile
	mkdir docs
	chat 200
	enter 'read @src/nope.c, @Makefile:10-20 @docs and @Screen\ Shot.png for @alice.'
	says Read.
	see Read.
	assertEquals '@src/nope.c, @Makefile:10-20 @docs' "$(screen | sed -n 's/ names no file.*//p' | xargs)"
	assert_jq '["text","image"]' '.[0].messages[-1].content | map(.type)' request
}

test_a_file_that_goes_with_a_long_paste_is_named() {
	touch Makefile
	chat 40
	paste_text "$(seq 30)"
	enter ' @Makefile'
	says Read.
	see $'… 30 lines in all\n  [file Makefile]'
}

test_the_user_is_told_when_the_model_takes_no_images() {
	a_png a.png
	local_models '[{id: "blind", input: ["text"]}]'
	launch 200 -s ./s.jsonl -m local/blind --max-retries 0
	enter 'see @a.png'
	see 'blind takes no images'
}

. shunit2
