#!/usr/bin/env bash
# pi-tool's grep, find and ls.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/tool.sh"

before_each() {
	mkdir -p tree/{src/deep,.git,build,locked}
	echo build/ >tree/.gitignore
	echo '*.log' >>tree/.gitignore
	echo needle | tee tree/{.hidden,.git/config,build/gen.c,x.log,src/a.c,src/B.h} >tree/src/deep/c.c
	ln -s nowhere tree/dangling
}

needs_ripgrep() {
	command -v rg >/dev/null || ! skip 'ripgrep is not installed'
}

# finds PATTERN EXPECTED...
finds() {
	tool find "{\"path\":\"tree\",\"pattern\":\"$1\"}"
	assert_text "$(printf '%s\n' "${@:2}" | sed '/^No files/!s,^,tree/,')"
}

test_grep_sees_hidden_files_and_obeys_gitignore() {
	needs_ripgrep || return 0
	tool grep '{"path":"tree","pattern":"need.e"}'
	assert_text "$(printf 'tree/%s:1: needle\n' .hidden src/B.h src/a.c src/deep/c.c)"
	tool grep '{"path":"tree","pattern":"absent"}'
	assert_text 'No matches found'
}

test_a_glob_narrows_grep_without_bringing_back_ignored_files() {
	needs_ripgrep || return 0
	tool grep '{"path":"tree","pattern":"needle","glob":"./src/*.c"}'
	assert_text 'tree/src/a.c:1: needle'
	tool grep '{"path":"tree","pattern":"needle","glob":"*.{log,h}"}'
	assert_text 'tree/src/B.h:1: needle'
	tool grep '{"path":"tree","pattern":"needle","glob":"!*.[ch]"}'
	assert_text 'tree/.hidden:1: needle'
}

test_a_pattern_or_path_is_never_an_option() {
	needs_ripgrep || return 0
	printf 'ls -x\r\nA.(\n' >-f
	tool grep '{"path":"-f","pattern":"-x"}'
	assert_text '-f:1: ls -x'
	tool grep '{"path":"./-f","pattern":"a.(","literal":"true","ignoreCase":true}'
	assert_text '-f:2: A.('
}

test_grep_shows_context_and_a_notice_only_past_the_limit() {
	needs_ripgrep || return 0
	printf '%s\n' a hit b c d hit e >f
	tool grep '{"path":"f","pattern":"hit","limit":2}'
	assert_text $'f:2: hit\nf:6: hit'
	tool grep '{"path":"f","pattern":"hit","limit":0.5,"context":1}'
	assert_text $'f-1- a\nf:2: hit\nf-3- b\n\n[Stopped at the limit of 1. Raise limit, or ask for less.]'
}

test_grep_cuts_long_lines_and_long_results() {
	needs_ripgrep || return 0
	for _ in {1..99}; do printf 'é%.0s' {1..600} && echo; done >f
	tool grep '{"path":"f","pattern":"é"}'
	assertEquals "f:1: $(printf 'é%.0s' {1..500})... [cut]" "$(head -1 text)"
	assert_has text 'limit of 50 KB'
	assertTrue "[ $(wc -c <text) -lt 51300 ]"
}

test_grep_copes_with_binary_files_and_odd_names() {
	needs_ripgrep || return 0
	mkdir odd
	{ echo hit && seq 50000 && printf '\0'; } >odd/a
	printf 'hit\0' >odd/b
	printf 'hit \xe9\n' >$'odd/c:1:\xe9'
	tool grep '{"path":"odd","pattern":"hit"}'
	assertEquals 'odd/c:1:�:1: hit �' "$(grep -v '^odd/a:1: hit$' text)"
	tool grep '{"path":"odd/b","pattern":"hit"}'
	assert_has text 'binary file matches'
}

test_a_search_that_cannot_be_made_is_an_error() {
	needs_ripgrep || return 0
	mkfifo fifo
	tool grep '{"pattern":"("}'
	assert_error 'regex parse error'
	assert_has text 'set literal'
	tool grep '{"pattern":"a","path":"missing"}'
	assert_error 'No such file'
	tool grep '{"pattern":"a","path":"fifo"}'
	assert_error 'not a directory or a regular file'
	tool find '{"pattern":"*.{c"}'
	assert_error 'Invalid glob'
}

test_a_missing_path_gets_the_nearest_name() {
	for name in grep find ls; do
		tool $name '{"pattern":"a","path":"tree/scr"}'
		assert_error 'did you mean tree/src?'
	done
}

test_a_missing_ripgrep_is_named() {
	run env PATH=/nowhere "$build/bin/pi-tool" grep '{"pattern":"a"}'
	read_result
	assert_error 'Install the ripgrep package'
}

test_a_glob_matches_names_at_any_depth_unless_it_has_a_slash() {
	needs_ripgrep || return 0
	finds '*.c' src/a.c src/deep/c.c
	finds 'src/*.c' src/a.c
	finds './src/*.c' src/a.c
	finds "$(pwd -P)/tree/src/*.c" src/a.c
	finds 'deep/*.c' 'No files found'
	finds '**/deep/?.c' src/deep/c.c
	finds 'src/**' src/B.h src/a.c src/deep/ src/deep/c.c
	finds '[!a-b].\\c' src/deep/c.c
	finds '*/' locked/ src/ src/deep/
	finds '*' .gitignore .hidden locked/ src/ src/B.h src/a.c src/deep/ src/deep/c.c
}

test_find_ignores_case_only_for_a_lowercase_pattern() {
	needs_ripgrep || return 0
	finds b.h src/B.h
	finds A.c 'No files found'
}

test_find_gives_a_notice_only_past_the_limit() {
	needs_ripgrep || return 0
	tool find '{"pattern":"*.c","limit":2}'
	assert_text $'tree/src/a.c\ntree/src/deep/c.c'
	tool find '{"pattern":"*.c","limit":-1}'
	assert_has text 'limit of 1.'
}

test_ls_sorts_ignoring_case_and_shows_dotfiles_directories_and_dangling_links() {
	ln -s src tree/Link
	tool ls '{"path":"tree","limit":9}'
	assert_text "$(printf '%s\n' .git/ .gitignore .hidden build/ dangling Link/ locked/ src/ x.log)"
	tool ls '{"path":"tree","limit":1.9}'
	assert_text $'.git/\n\n[Stopped at the limit of 1. Raise limit, or ask for less.]'
}

test_ls_of_nothing_or_of_a_file_says_so() {
	tool ls '{"path":"~"}'
	assert_text '(empty directory)'
	tool ls '{"path":"tree/x.log"}'
	assert_error 'Not a directory'
}

test_gitignore_counts_without_a_repository_but_not_from_above_one() {
	needs_ripgrep || return 0
	mkdir -p plain/project/{.git,src}
	echo '*.c' >plain/.gitignore
	touch plain/a.c plain/project/src/b.c
	tool find '{"path":"plain/project/src","pattern":"*.c"}'
	assert_text plain/project/src/b.c
	tool find '{"path":"plain","pattern":"a.c"}'
	assert_text 'No files found'
}

test_a_path_that_is_found_can_be_read_from_the_working_directory() {
	needs_ripgrep || return 0
	for path in tree/src tree/src/ ./tree/src "$PWD/tree/src" tree/src/a.c; do
		tool grep "{\"path\":\"$path\",\"pattern\":\"needle\",\"glob\":\"a.c\"}"
		tool read "{\"path\":\"${text%%:*}\"}"
		assert_text needle
	done
}

test_links_to_files_are_searched_and_links_to_folders_are_not_followed() {
	needs_ripgrep || return 0
	mkdir outside tree/links
	echo needle >outside/far.c
	ln -s ../../outside/far.c tree/links/link.c
	ln -s src/a.c tree/ignored.log
	for name in plain 'odd [name]* ' $'new\nline é\xff'; do
		ln -s ../../outside "tree/links/$name"
	done
	ln -s .. tree/links/loop
	finds '*.{c,log}' links/link.c src/a.c src/deep/c.c
	tool grep '{"path":"tree/links","pattern":"needle"}'
	assert_text 'tree/links/link.c:1: needle'
}

test_excluding_a_directory_excludes_all_below_it() {
	needs_ripgrep || return 0
	for glob in '!src' '!src/' '!**/src' '!/src' '!src/**'; do
		tool grep "{\"path\":\"tree\",\"pattern\":\"needle\",\"glob\":\"$glob\"}"
		assert_text 'tree/.hidden:1: needle'
	done
}

test_a_dollar_matches_before_crlf_unless_the_cr_is_looked_for() {
	needs_ripgrep || return 0
	printf 'a;\r\nb;\n' >f
	tool grep '{"path":"f","pattern":";$"}'
	assert_text $'f:1: a;\nf:2: b;'
	tool grep '{"path":"f","pattern":"\\r$"}'
	assert_text 'f:1: a;'
}

test_grep_says_when_only_its_glob_hid_the_matches() {
	needs_ripgrep || return 0
	for glob in '*.c,*.h' 'tree/src/*.c' src; do
		tool grep "{\"path\":\"tree\",\"pattern\":\"needle\",\"glob\":\"$glob\"}"
		assert_has text 'except in files that glob leaves out'
	done
}

test_a_folder_named_tilde_is_not_shown_as_the_home_directory() {
	needs_ripgrep || return 0
	mkdir ./~ && echo stray >./~/f
	tool grep '{"path":"./~","pattern":"stray"}'
	assert_text './~/f:1: stray'
	tool find '{"pattern":"~"}'
	assert_text ./~/
}

test_find_lists_folders_that_hold_no_file_unless_they_are_ignored() {
	needs_ripgrep || return 0
	mkdir -p tree/{a/uploads,a-b/uploads,build/uploads,src/uploads,z/uploads/inner,keep/x.log/uploads}
	touch tree/src/uploads/only.log tree/a.c
	finds uploads a/uploads/ a-b/uploads/ src/uploads/ z/uploads/
	finds 'a*' a/ a-b/ a.c src/a.c
}

test_a_search_names_what_it_may_not_read() {
	needs_ripgrep || return 0
	local as=()
	[ "$UID" != 0 ] || as=(setpriv --bounding-set '-dac_override,-dac_read_search')
	"${as[@]}" true || ! skip 'root cannot give up its rights here' || return 0
	chmod 0 tree/locked tree/src/a.c
	run "${as[@]}" pi-tool grep '{"path":"tree","pattern":"absent"}'
	read_result
	assert_text $'No matches found\n\n[Not searched, as permission is denied: tree/locked, tree/src/a.c]'
}

test_an_ignored_folder_is_not_walked() {
	needs_ripgrep || return 0
	mkdir -p tree/build/inner tree/src/made/inner
	echo '/src/made' >>tree/.gitignore
	touch -a -d 2001-01-01 tree/{build,src/made,src/deep}
	tool find '{"path":"tree/src","pattern":"*"}'
	tool grep '{"path":"tree","pattern":"x"}'
	[ "$(stat -c %X tree/src/deep)" -gt 1000000000 ] || ! skip 'this disk keeps no access times' || return 0
	assertEquals '2001 2001' "$(stat -c %x tree/{build,src/made} | cut -c -4 | xargs)"
}

test_finds_come_in_order_however_many_there_are() {
	needs_ripgrep || return 0
	mkdir many
	for count in 10 30000; do
		seq "$count" | tee many/{z,m,b} >many/a
		tool grep '{"path":"many","pattern":".","limit":2}'
		assertEquals $'many/a:1: 1\nmany/a:2: 2' "$(head -n 2 text)"
	done
}

test_grep_says_where_a_match_is_that_it_cut_off() {
	needs_ripgrep || return 0
	printf '%09110d needle %09000d\n12:3 needle\n' 0 0 >f
	tool grep '{"path":"f","pattern":"needle"}'
	assertEquals 'f:1: 0... [cut; the match is at byte 9112 of the line]|f:2: 12:3 needle' "$(tr -s 0 <text | paste -sd '|')"
}

. shunit2
