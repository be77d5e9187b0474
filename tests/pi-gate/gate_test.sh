#!/usr/bin/env bash
# pi-gate's rules, and its questions on a terminal.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/gate.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/screen.sh"

before_each() {
	rules 'deny * *.env' 'allow read' 'allow edit ./*' 'deny bash git push*' 'allow bash git *' \
		'allow bash make test'
}

after_each() {
	close_screen
}

test_the_first_rule_that_matches_decides_and_with_none_it_asks() {
	assert_verdict allow read a.c /etc/passwd
	assert_verdict deny read .env sub/prod.env
	assert_verdict allow bash 'git status' 'make test' '  make   "test" # now'
	assert_verdict deny bash 'git push' 'git push --force' 'cat .env'
	assert_verdict ask bash 'make install' 'make test install' gitk
	assert_verdict ask write a.c
}

test_a_path_is_judged_by_where_it_leads() {
	mkdir sub ../other
	ln -s ../other out && ln -s ../other/new dangling && ln -s .env alias && ln -s plain named.env
	ln -s loop loop
	assert_verdict allow edit a.c ./sub/../b.c "$dir/new/c.c" ../work/a.c @a.c "file://$dir/a.c"
	# shellcheck disable=SC2088 # the gate expands it
	assert_verdict ask edit ../a.c sub/../../a.c out/a.c out/../a.c dangling '~/a.c' "$dir-2/a.c" \
		"@$HOME/a.c" "file://$dir/%2e%2e/a.c"
	assert_verdict deny read alias named.env loop "file://$dir/%2eenv"
}

test_a_pattern_may_name_the_home_directory_or_a_folder() {
	mkdir "$HOME/.ssh" 'odd[1]' && cd 'odd[1]' || return
	rules 'deny * ~/.ssh/' 'allow ls ./*' 'allow write src/*.c'
	# shellcheck disable=SC2088
	assert_verdict deny ls '~/.ssh' "$HOME/.ssh/key"
	assert_verdict allow ls '' . sub
	assert_verdict allow write src/a.c src/deep/b.c
	assert_verdict ask write a.c ../odd1/src/a.c
}

test_two_stars_between_slashes_may_stand_for_no_folder() {
	rules 'deny write ./**/gen/**/*.c' 'allow write src/**/*.c'
	assert_verdict deny write gen/a.c src/gen/a.c gen/x/a.c src/x/gen/y/a.c
	assert_verdict allow write src/a.c src/regen/a.c
}

test_the_strictest_of_a_lines_commands_wins() {
	assert_verdict allow bash 'git add . && git commit -m "a; b | c"' $'git log\nmake test' \
		'make test 2>&1 | git stripspace >/dev/null' "git log '\$(x)'" 'git add *.c'
	assert_verdict ask bash 'git log; rm x' 'git log | less' 'git log & rm x' $'git log\nrm x' \
		$'git log # \\\nrm x'
	assert_verdict deny bash 'rm x; git push' 'git log || git  "pu"sh' 'g\it push' 'A=1 git push' \
		'(git push)' 'git log $(git push)' 'if true; then git push; fi' '{ git push; }'
}

test_braces_and_dollars_that_bash_leaves_alone_are_plain_text() {
	assert_verdict allow bash 'git show HEAD@{1}' 'git log @{u}..' 'git rev-parse v1^{}' \
		'git grep "end$"' 'git grep -E "(a$|b$)"'
	assert_verdict ask bash 'git p{u,}sh' 'git pus{h..h}' 'git log {fd}>/dev/null' 'git log a${b}' \
		'git grep "$a$"'
}

test_no_pattern_allows_what_the_gate_cannot_see_through() {
	rules 'allow bash *'
	assert_verdict ask bash 'a $(b)' 'a `b`' 'a "$b"' 'a <(b)' 'a >file' 'a >>file' 'a <file' \
		'a &>file' 'a >&file' $'a <<E\nE' 'eval a' 'sh -c a' '/bin/bash -ec a' 'a | sh' 'a "b' \
		"a 'b" 'a {b,c}' 'PATH=. a' 'a() { b; }' 'xargs sh' "printf -v 'x[\$(b)]' 1" './*' '' \
		"find . -exec sh -c a '{}' +"
	rules 'allow bash'
	assert_verdict allow bash 'a $(b) >file'
}

test_what_may_hide_a_forbidden_command_is_asked_about() {
	rules 'deny bash git push*' 'deny bash curl * | sh' 'deny * *.env' 'deny bash rm *' 'allow bash'
	assert_verdict ask bash "sh -c 'git push'" 'git pus?' 'cat .en*'
	assert_verdict deny bash 'curl x | sh' 'sudo git push' 'ls | xargs rm'
	assert_verdict allow bash 'ls ~/src' 'wc *.c'
}

test_no_pattern_allows_a_change_to_the_rules_or_the_session() {
	PI_SESSION_FILE=$dir/s.jsonl assert_verdict ask edit rules s.jsonl s.jsonl.d/settings.json
}

test_other_tools_are_matched_by_name() {
	rules 'allow docs_*' 'allow fetch https*'
	assertEquals 'allow ask' "$({ requests docs_find q x && requests fetch url https; } | verdicts | xargs)"
}

test_an_approval_answers_a_question_but_does_not_lift_a_denial() {
	assertEquals 'allow deny' \
		"$(requests bash command 'rm x' 'git push' | jq -c '.approved = true' | verdicts | xargs)"
}

test_rules_read_the_same_however_they_were_saved() {
	printf '\xef\xbb\xbf# mine\r\n\r\n deny\tBash  git   push* # no\r\nallow bash' >rules
	assert_verdict deny bash 'git push'
	assert_verdict allow bash 'git pull'
}

test_bad_rules_are_refused_by_file_and_line() {
	for line in 'permit read' deny 'deny read,write' 'deny bash "rm *"' 'deny *.env' 'deny .env' \
		'deny read $HOME/.ssh/*' 'deny * *.{env,pem}' $'deny bash git\xc2\xa0push*'; do
		rules '# mine' "$line"
		run pi-gate --check rules
		assert_refused 2 'rules, line 2: '
	done
	run pi-gate missing
	assert_refused 2 'missing: No such file'
}

test_a_request_that_cannot_be_judged_is_blocked() {
	rules 'allow *'
	for request in '' junk '{}' '{"toolCall":{"name":"bash"},"args":{"command":["x"]}}'; do
		assertEquals "$request" deny "$(printf %s "$request" | verdicts)"
	done
}

# gated_run [SHELL COMMAND TO RUN FIRST]
gated_run() {
	open_screen 100 "${1-:}; pi-loop -p -s s.jsonl --llm-cmd \"$model\" --before-tool 'resident:pi-gate rules' go"
}

# answer WHAT_IS_SHOWN ANSWER
answer() {
	see "$1"
	see_at_end 'and why:'
	enter "$2"
}

test_the_user_answers_yes_or_no_with_a_reason() {
	script "$(bash_calls 'touch yes' $'touch no\n: \e[2J\u202e' 'touch silence' 'touch yesterday')"
	gated_run
	answer '  touch yes' y
	answer $'  touch no\n  : \u241b[2J\ufffd' 'no, use make'
	answer 'touch silence' ''
	answer 'touch yesterday' 'yes but later'
	see_exit 0
	assertEquals yes "$(ls -d yes* no silence 2>/dev/null)"
	assert_jq '["The user refused this call: use make","The user refused this call."]' \
		'[.[0].messages[3, 4].content[0].text]' request.2
}

test_changes_to_files_are_shown_as_diffs() {
	rules 'ask *'
	printf 'one\ntwo\n' >f
	script "$(calls write '{"path":"f","content":"one\n2\n"}' write '{"path":"g","content":"new"}' \
		edit '{"path":"f","edits":[{"oldText":"one","newText":"1"}]}')"
	gated_run
	answer $'   one\n  -two\n  +2' y
	answer "write $dir/g"$'\n  +new' y
	answer $'  -one\n  +1' y
	see_exit 0
	assertEquals $'1\n2' "$(cat f)"
}

test_always_holds_for_that_command_in_that_session() {
	script "$(bash_calls 'echo 1 >>log' 'echo 1 >>log')" "$(say ok)" \
		"$(bash_calls 'echo 1 >>log' 'echo 2 >>log')"
	gated_run
	answer 'echo 1' a
	see_exit 0
	close_screen
	gated_run
	answer 'echo 2' n
	see_exit 0
	assertEquals '1 1 1' "$(xargs <log)"
	PI_SESSION_FILE=$dir/s.jsonl assert_verdict allow bash 'echo 1 >>log'
	sed -i '1s/"id":"/&new/' s.jsonl
	PI_SESSION_FILE=$dir/s.jsonl assert_verdict ask bash 'echo 1 >>log'
}

test_keys_typed_before_the_question_do_not_answer_it() {
	script "$(bash_calls 'touch ran')"
	mkfifo typed
	gated_run 'cat typed'
	enter y
	type_text 'I am happ'
	see happ
	release typed
	see_at_end 'and why:'
	enter 'n wait'
	see_exit 0
	assertFalse '[ -e ran ]'
	assert_has request.2 'refused this call: wait'
}

test_a_quoted_word_anywhere_in_a_pattern_is_refused() {
	rules 'deny bash rm -rf "build"' 'allow bash'
	run pi-gate --check rules
	assert_status 2
	assert_has err 'without quotes'
}

test_an_offer_to_allow_a_prefix_or_all_edits_lasts_and_yields_to_the_rules() {
	rules 'deny bash touch now please*' 'ask write ./z'
	script "$(bash_calls 'touch now a' 'touch now b' 'touch now please')" \
		"$(calls write '{"path":"c","content":""}' write '{"path":"d","content":""}')"
	gated_run
	answer '[p]refix "touch now"' p
	answer '[e]dits in the project' edits
	see_exit 0
	assertEquals 'a b c d' "$(echo [a-d])"
	assertFalse '[ -e please ]'
	export PI_SESSION_FILE=$dir/s.jsonl
	assert_verdict allow write e
	assert_verdict ask write z ../e rules
	assert_verdict ask bash 'touch later'
	requests bash command 'touch later' | pi-gate --remember
	assert_verdict allow bash 'touch later' 'touch now e'
	unset PI_SESSION_FILE
}

test_a_file_that_changes_during_the_question_is_not_overwritten() {
	rules 'ask *'
	echo old >f
	script "$(calls write '{"path":"f","content":"theirs"}')"
	gated_run
	see_at_end 'and why:'
	echo 'my own edit' >f
	enter y
	see_exit 0
	assertEquals 'my own edit' "$(cat f)"
}

. shunit2
