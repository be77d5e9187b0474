#!/usr/bin/env bash
# What front ends rest on: titles, the tree, branches, and a queue's newest message.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"

tell() {
	jq -nc '$ARGS.positional[] | {role: "user", content: .}' --args "${@:2}" | pi-ctl -s "$1" append
}

id_of() {
	pi-ctl -s s.jsonl tree | jq -r --arg text "$1" 'select(.text == $text).id'
}

test_the_tree_keeps_each_branch_in_one_piece_and_branch_moves_between_them() {
	tell s.jsonl a b
	pi-ctl -s s.jsonl branch --before "$(id_of b)"
	tell s.jsonl c
	pi-ctl -s s.jsonl branch --at "$(id_of b)"
	tell s.jsonl d
	assert_transcript 'user:a user:b user:d'
	run pi-ctl -s s.jsonl tree
	assert_jq 'a0true b1true d1true c1false' 'map("\(.text)\(.depth)\(.current)") | join(" ")'
	run pi-ctl -s s.jsonl branch
	assert_refused 2 'pi-ctl tree'
}

test_list_here_has_titles_and_finds_the_folder_that_pi_was_told_to_use() {
	tell first 'a prompt'
	tell second unused
	pi-ctl -s second set name 'A name'
	tell flat/pi.jsonl 'from pi'
	(cd "$HOME" && tell other 'not here')
	PI_CODING_AGENT_SESSION_DIR=flat run pi-ctl list --here --json
	assert_jq '["A name","a prompt","from pi"]' 'map(.title) | sort'
}

test_clear_takes_back_the_newest_message_with_its_attachment() {
	echo text >file
	pi-queue push -qs s.jsonl first
	pi-queue push -qfs s.jsonl --attach file second
	run pi-queue clear --newest -s s.jsonl
	assert_jq $'<file name="file">\ntext\n</file>\n\nsecond' '.[].message.content[0].text'
	run pi-queue list -s s.jsonl
	assert_jq first '.[].message.content[0].text'
}

. shunit2
