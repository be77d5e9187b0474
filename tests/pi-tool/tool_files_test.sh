#!/usr/bin/env bash
# pi-tool's read, write and edit.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/tool.sh"

# edits BEFORE AFTER OLD NEW [OLD NEW]...: BEFORE and AFTER for printf %b, the rest as in JSON.
edits() {
	local list
	printf '%b' "$1" >f
	printf -v list '{"oldText":"%s","newText":"%s"},' "${@:3}"
	tool edit "{\"path\":\"f\",\"edits\":[${list%,}]}"
	assert_bytes f "$2"
}

test_read_gives_a_small_file_as_it_is() {
	printf 'a\r\n\0b\xe9' >f
	tool read '{"path":"f"}'
	assert_bytes text 'a\r\n\0b\xef\xbf\xbd'
	: >f
	tool read '{"path":"f"}'
	assert_text ''
}

test_read_counts_a_final_newline_as_no_line() {
	seq 3 >f
	tool read '{"path":"f","limit":3}'
	assert_text "$(seq 3)"
	tool read '{"path":"f","offset":4}'
	assert_error 'has 3 lines'
	tool read '{"path":"f","offset":2,"limit":1}'
	assert_text $'2\n\n[Showing lines 2-2 of 3. Use offset=3 to continue.]'
}

test_read_stops_at_2000_lines_or_50_kb() {
	seq 100000 >f
	tool read '{"path":"f","offset":50001,"limit":9999}'
	assert_text "$(seq 50001 52000)"$'\n\n[Showing lines 50001-52000 of 100000. Use offset=52001 to continue.]'
	printf '%099d\n' {1..513} >f
	tool read '{"path":"f"}'
	assert_has text 'lines 1-512 of 513'
}

test_read_gives_only_a_hint_for_a_line_over_50_kb() {
	printf '%051200d\n%051201d\n' 1 2 >f
	tool read '{"path":"f"}'
	assert_has text 'lines 1-1 of 2'
	tool read '{"path":"f","offset":2}'
	assert_text '[Line 2 is over 50 KB. Use bash to see part of it: sed -n 2p FILE | head -c 51200]'
}

test_read_checks_the_range_of_its_numbers() {
	seq 3 >f
	tool read '{"path":"f","offset":2.5,"limit":1e30}'
	assert_text $'2\n3'
	tool read '{"path":"f","offset":-5}'
	assert_error 'offset must not be negative'
	tool read '{"path":"f","offset":1e30}'
	assert_error 'past the end'
}

test_only_regular_files_are_read_or_changed() {
	mkfifo fifo
	ln -s loop loop
	for name in read write edit; do
		for case in .:directory fifo:'not a regular' loop:'ymbolic link'; do
			tool "$name" '{"path":"'"${case%%:*}"'","content":"","oldText":"a","newText":""}'
			assert_error "${case#*:}"
		done
	done
	tool read '{"path":"/dev/zero"}'
	assert_error 'not a regular file'
	tool read '{"path":"missing"}'
	assert_error 'Cannot read missing: No such file'
}

test_a_huge_file_is_streamed_by_read_and_refused_by_edit() {
	seq 3000 >f
	truncate -s 5G f
	capped pi-tool read '{"path":"f"}'
	assert_has text '[Showing lines 1-2000. Use offset=2001'
	capped pi-tool edit '{"path":"f","oldText":"2999","newText":""}'
	assert_error 'over 32 MiB'
	truncate -s 300M f
	printf '\nlast' >>f
	capped pi-tool read '{"path":"f","offset":3002}'
	assert_text last
}

test_paths_may_be_spelled_as_models_spell_them() {
	echo found | tee "$HOME/h" >'a b'
	for path in '@a b' \~/h "file://$dir/a%20b"; do
		tool read "{\"path\":\"$path\"}"
		assert_text found
	done
}

test_a_name_that_really_starts_with_an_at_sign_keeps_it() {
	mkdir @types
	tool write '{"path":"@types/a.d.ts","content":"x"}'
	assert_bytes @types/a.d.ts x
	assertFalse '[ -e types ]'
}

test_a_path_that_ends_in_a_slash_is_not_written() {
	tool write '{"path":"new/","content":""}'
	assert_error 'does not end in a slash'
	assertFalse '[ -e new ]'
}

# Each is one pixel.
make_images() {
	base64 -d <<<"$PNG" >png
	base64 -d <<<R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs= >gif
	base64 -d <<<UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA== >webp
	printf '\xff\xd8\xff\xe0\0\4ab\xff\xc0\0\x0b\x08\0\1\0\1\1\1\x11\0\xff\xda\0\2scan\xff\xd9' >jpeg
}

test_an_image_is_known_by_its_content_and_refused_when_cut_short() {
	make_images
	for type in png gif webp jpeg; do
		tool read "{\"path\":\"$type\"}"
		assert_jq "image image/$type $(base64 -w0 "$type")" \
			'.[0].content[1] | "\(.type) \(.mimeType) \(.data)"'
		truncate -s -2 "$type"
		tool read "{\"path\":\"$type\"}"
		assert_error 'damaged or cut short'
		assert_jq 1 '.[0].content | length'
	done
}

test_a_file_named_like_an_image_is_text_if_it_holds_text() {
	for content in '' '<html>' 'BMW cars are made in Munich, Bavaria'; do
		printf %s "$content" >x.png
		tool read '{"path":"x.png"}'
		assert_text "$content"
		assert_jq 1 '.[0].content | length'
	done
}

test_an_image_too_large_for_providers_is_refused() {
	make_images
	printf '\x1f\x41' | dd of=png bs=1 seek=18 conv=notrunc status=none
	truncate -s 20M jpeg
	for file in png jpeg; do
		tool read "{\"path\":\"$file\"}"
		assert_error 'scale it down'
	done
}

test_a_bmp_becomes_a_png() {
	local red=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4XmP4z8AAAAMBAQAwOwdeAAAAAElFTkSuQmCC
	local size='\x28\0\0\0\1\0\0\0\1\0\0\0\1\0' rest='\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0'
	printf '%b' 'BM\0\0\0\0\0\0\0\0\x36\0\0\0' "$size" '\x18' "$rest" '\0\0\xff\0' >true-colour
	printf '%b' 'BM\0\0\0\0\0\0\0\0\x3e\0\0\0' "$size" '\x01' "$rest" '\0\0\0\0\0\0\xff\0\x80\0\0\0' >palette
	for file in true-colour palette; do
		tool read "{\"path\":\"$file\"}"
		assert_jq "image/png $red" '.[0].content[1] | "\(.mimeType) \(.data)"'
	done
	truncate -s -4 palette
	tool read '{"path":"palette"}'
	assert_error 'convert it to PNG'
}

test_write_makes_parents_and_keeps_every_byte() {
	(umask 027 && tool write '{"path":"a/b/-odd name\n","content":"x\r\n\u0000"}')
	assert_bytes $'a/b/-odd name\n' 'x\r\n\0'
	assertEquals 640 "$(stat -c %a a/b/-odd*)"
	tool write "{\"path\":\"$(printf '%0255d' 0)\",\"content\":7}"
	assert_bytes "$(printf '%0255d' 0)" 7
}

test_null_is_never_written_as_text() {
	echo kept >f
	tool write '{"path":"f","content":null}'
	assert_error 'content: must be of type "string"; received null'
	tool edit '{"path":"f","edits":[{"oldText":"kept","newText":null}]}'
	assert_error 'edits.0.newText'
	tool edit '{"path":"f","edits":[{"oldText":"k","newText":"K"}],"oldText":"pt","newText":null}'
	assert_error 'newText must be a string'
	assert_bytes f 'kept\n'
}

test_links_and_modes_survive_a_change() {
	mkdir sub
	echo 'one long' | tee sub/real >twin
	chmod 751 sub/real
	ln -s real sub/near && ln -s sub/near soft && ln -s sub/new dangling && ln twin hard
	tool edit '{"path":"soft","oldText":"one","newText":"two"}'
	tool write '{"path":"dangling","content":"three"}'
	tool write '{"path":"hard","content":"four"}'
	assertEquals $'two long\nthreefour' "$(cat sub/real sub/new twin)"
	assertTrue '[ -L soft ] && [ -L sub/near ] && [ -L dangling ]'
	assertEquals 751 "$(stat -c %a sub/real)"
}

test_a_write_that_runs_out_of_room_leaves_the_old_content_and_no_litter() {
	mkdir d
	echo old | tee d/plain >d/linked
	ln d/linked twin
	for file in plain linked; do
		run bash -c 'ulimit -f 4; exec pi-tool write "$1"' - \
			"{\"path\":\"d/$file\",\"content\":\"$(printf '%09000d' 0)\"}"
		read_result
		assert_error 'File too large'
		assert_bytes "d/$file" 'old\n'
	done
	assertEquals $'linked\nplain' "$(ls -A d)"
}

test_a_change_never_touches_the_old_bytes_so_a_kill_cannot_tear_them() {
	echo old >f
	exec 7<f
	tool edit '{"path":"f","oldText":"old","newText":"new"}'
	assertEquals 'old new' "$(cat <&7) $(cat f)"
	exec 7<&-
}

test_edits_from_many_processes_under_many_spellings_all_land() {
	printf '<%d>\n' {1..20} >f
	ln -s f link
	local spellings=(f ./f link "$dir/f")
	for i in {1..20}; do
		pi-tool edit "{\"path\":\"${spellings[i % 4]}\",\"oldText\":\"<$i>\",\"newText\":\"$i\"}" >/dev/null &
	done
	wait
	assertEquals "$(seq 20)" "$(cat f)"
}

test_edit_takes_its_list_in_the_shapes_that_models_send() {
	for shape in '"oldText":"a","newText":"b"' '"edits":{"oldText":"a","newText":"b"}' \
		'"edits":"[{\"oldText\":\"a\",\"newText\":\"b\"}]"' '"edits":[],"oldText":"a","newText":"b"'; do
		printf a >f
		tool edit "{\"path\":\"f\",$shape}"
		assert_bytes f b
	done
	tool edit '{"path":"f","edits":[]}'
	assert_error 'at least one edit'
}

test_edits_match_the_original_and_not_each_other() {
	edits 'a b' 'b a' b a a b
}

test_a_failing_edit_is_named_and_nothing_is_written() {
	edits 'a b c' 'a b c' a 1 x 2 c 3
	assert_error 'edits.1.oldText was not found'
	edits 'aaa' 'aaa' aa b
	assert_error 'edits.0.oldText occurs more than once'
	edits 'abc' 'abc' bc 1 ab 2
	assert_error 'edits.1 and edits.0 overlap'
	edits 'abc' 'abc' '' 1
	assert_error 'is empty'
	edits 'abc' 'abc' b b
	assert_error 'change nothing'
	edits 'caf\xe9' 'caf\xe9' 'caf\ufffd' x
	assert_error 'not UTF-8'
}

test_edit_keeps_bytes_that_it_was_not_asked_about() {
	edits '\xef\xbb\xbfx=1 \xe9\0' '\xef\xbb\xbfx=2 \xe9\0' x=1 x=2
	edits 'a\r\nb\nc\r\nd' 'a\r\nB\nc\r\nd' 'a\nb\nc\nd' 'a\nB\nc\nd'
	edits 'a\rb\r' 'a\rc\r' b c
}

test_new_lines_take_the_local_ending() {
	edits 'a\nb\r\nc\n' 'a\n1\r\n2\r\nc\n' b '1\n2'
	edits 'a\r\nb' 'a\r\nb\r\nc' b 'b\nc'
	edits 'a\nb\n' '1\n2\nb\n' 'a\r\n' '1\r\n2\r\n'
	edits 'a\r\nb\r\n' 'a\r\n' '\nb' ''
}

# shellcheck disable=SC1112 # the curly quotes are the point
test_a_tolerant_match_changes_only_its_own_span() {
	edits 'm² say(“hi”) — ﬁn\n' 'm² say("yo") — ﬁn\n' 'say(\"hi\")' 'say(\"yo\")'
	edits 'x  \na–b\xc2\xa0c \t\r\nd  \n' 'x  \ne  \n' 'a-b c\nd' e
	edits 'it’s  \nold\n‘z’' 'it’s  \nnew\n‘z’' "it's\\nold\\n'z'" "it's\\nnew\\n'z'"
	edits 'cafe\xcc\x81 ﬁn' 'ok' 'café fin' ok
	edits 'foobar\nfoo\n' 'foobar\nx\n' 'foo  ' x
	edits '“a” b' 'xb' '\"a\" ' x
}

test_an_exact_match_wins_and_tolerance_has_limits() {
	edits 'a-b a–b' 'x a–b' a-b x
	edits 'a–b a—b' 'a–b a—b' a-b x
	assert_error 'more than once'
	edits 'if\n\tx\n' 'if\n\tx\n' 'if\n  x' y
	assert_error 'not found'
	edits 'aﬁ' 'aﬁ' af x
	assert_error 'not found'
}

test_edit_describes_its_change_as_a_unified_diff() {
	seq 20 >f
	tool edit '{"path":"f","edits":[{"oldText":"20\n","newText":"end"},{"oldText":"\n5\n","newText":"\n"}]}'
	assert_jq 5 '.[0].details.firstChangedLine'
	assert_jq "$(printf '%s\n' '--- f' '+++ f' '@@ -2,7 +2,6 @@' ' '{2..4} -5 ' '{6..8} \
		'@@ -17,4 +16,4 @@' ' '{17..19} -20 +end '\ No newline at end of file')" '.[0].details.diff'
}

test_random_edits_of_untidy_files_keep_every_other_byte_and_give_a_diff_that_applies() {
	run "$build/tests/unit/pi-tool/edit"
	assertEquals '' "$(cat out err)"
	assert_status 0
}

test_a_failed_change_of_a_hard_linked_file_leaves_every_byte() {
	seq 20000 >a
	ln a b
	for change in 'edit {"path":"a","oldText":"1\n2\n3\n","newText":"x\n"}' \
		"write {\"path\":\"a\",\"content\":\"$(printf '%09000d' 0)\"}"; do
		run bash -c 'ulimit -f 8; exec pi-tool "$@"' - "${change%% *}" "${change#* }"
		read_result
		assert_error 'File too large'
		assertTrue 'seq 20000 | cmp - b'
	done
}

test_a_call_may_have_4096_edits_and_no_more() {
	seq -f '<%g>' 4097 >f
	jq -Rn '{name: "edit", arguments: {path: "f", edits: [inputs | {oldText: ., newText: "x"}]}}' f >call.json
	tool <call.json
	assert_error 'may have 4096 edits'
	tool < <(jq 'del(.arguments.edits[0])' call.json)
	assert_text 'Made 4096 edits in f'
}

test_read_names_a_binary_file_and_what_to_use_instead() {
	cp "$BASH" elf
	printf 'PK\3\4x' >zip
	printf 'SQLite format 3\0' >db
	printf '\xff\xfea\0' >wide
	head -c 3000 /dev/zero >other
	printf '\x91\2\xe0\x15k\4\xfe' >tiny
	while read -r name words; do
		tool read "{\"path\":\"$name\"}"
		assert_error "$(wc -c <"$name") bytes. Use bash with $words"
	done <<-EOF
		elf readelf
		zip unzip
		db sqlite3
		wide iconv
		other file
		tiny file
	EOF
	printf 'caf\xe9 cr\xe8me\n' >latin
	tool read '{"path":"latin"}'
	assert_text 'caf� cr�me'
	for separated in 'a\1b\2c\3é' 'a\1b\1c\1\xe9'; do
		printf %b "$separated" >table
		tool read '{"path":"table"}'
		assert_status 0
	done
}

test_an_edit_that_fails_names_the_places_or_the_nearest_text() {
	{ seq 40 && printf 'if (ready) {\n\tlaunch(rocket, 10);\n}\n' && seq 40; } >f
	misses() {
		tool edit "{\"path\":\"f\",\"oldText\":\"$1\",\"newText\":\"${3-x}\"}"
		assert_error "$2"
	}
	misses 37 'at lines 37, 80;'
	misses 1 'at lines 1, 10, 11, 11, 12, 13, 14, 15, 16, 17 and more;'
	misses 'if (ready) {\n    launch(rocket' 'lines 41-42, and differs only in white space'
	assert_has text $'\tlaunch(rocket, 10);'
	misses 'if (ready) {\n\tlaunch(rockets, 10);' 'Line 2 of oldText is not among them: "\tlaunch(rockets, 10);"'
	assert_has text 'launch(rocket, 10);'
	misses 'launch(rocket, 5)' 'newText is already at line 42' 'launch(rocket, 10)'
	misses 'launxh(' 'launch(rocket, 10);'
	misses 'something else' 'Nothing like it'
}

test_a_path_that_is_no_file_gets_the_next_thing_to_try() {
	mkdir -p source/of/parts && touch source/of/parts/{parser.c,zebra.h}
	tool read '{"path":"source/of/parts/Parser.cc"}'
	assert_error 'did you mean source/of/parts/parser.c?'
	tool edit '{"path":"nowhere/a","oldText":"a","newText":"b"}'
	assert_error 'look for it with ls or find'
	ln -s nowhere dangling
	tool read '{"path":"dangling"}'
	assert_error 'a broken link'
	tool read '{"path":"source"}'
	assert_error 'ls lists the files in it'
}

test_edits_in_a_string_may_hold_raw_newlines_and_tabs() {
	printf 'a\n\tb\n' >f
	tool edit '{"path":"f","edits":"[{\"oldText\":\"a\n\tb\",\"newText\":\"c\td\"}]"}'
	assert_bytes f 'c\td\n'
}

test_extended_attributes_and_the_acl_are_kept_and_none_is_gained() {
	[[ ${CPPFLAGS-} != *PI_POSIX* ]] || { skip 'POSIX has no extended attributes' && return; }
	echo a | tee f >plain
	{ setfattr -n user.note -v kept f && setfacl -m u:12345:r f; } 2>/dev/null ||
		{ skip 'needs setfattr, setfacl and a file system for them' && return; }
	setfacl -d -m u:54321:rw .
	before=$(getfattr -dm - f plain)
	tool edit '{"path":"f","oldText":"a","newText":"b"}'
	tool write '{"path":"f","content":"c"}'
	tool write '{"path":"plain","content":"c"}'
	assertEquals "$before cc" "$(getfattr -dm - f plain) $(cat f plain)"
}

test_edits_that_build_on_each_other_or_name_another_file_are_explained() {
	printf 'a\nb\n' >f
	tool edit '{"path":"f","edits":[{"oldText":"a","newText":"x y"},{"oldText":"y","newText":"z"}]}'
	assert_error "in an earlier edit's newText"
	tool edit '{"path":"f","edits":[{"path":"g","oldText":"a","newText":"x"}]}'
	assert_error 'a call for each file'
	assert_bytes f 'a\nb\n'
	tool edit '{"path":"f","edits":[{"path":"f","oldText":"a","newText":"x"}]}'
	assert_bytes f 'x\nb\n'
}

test_write_says_when_it_changes_line_endings_or_drops_a_bom() {
	printf '\xef\xbb\xbfa\r\n' >f
	tool write '{"path":"f","content":"b\n"}'
	assert_text 'Wrote 2 bytes to f. Its line endings changed from CRLF to LF. Its byte order mark (BOM) was removed'
	tool write '{"path":"f","content":"c\n"}'
	assert_text 'Wrote 2 bytes to f'
}

test_a_new_file_keeps_the_at_sign_of_its_path() {
	mkdir types
	tool write '{"path":"@types/env.d.ts","content":"x"}'
	assert_bytes @types/env.d.ts x
}

test_edit_does_not_mix_encodings_in_silence() {
	edits '\xff\xfeh\0i\0' '\xff\xfeh\0i\0' h ab
	assert_error UTF-16
	edits 'caf\xe9 z' 'caf\xe9 \xc3\xa9' z é
	assert_has text 'is not UTF-8'
}

test_an_unknown_argument_is_named_unless_it_asks_for_nothing() {
	echo old >f
	tool write '{"path":"f","content":"new","append":true}'
	assert_error '"append" is not known, so nothing was done. write takes: path content'
	assert_bytes f 'old\n'
	tool write '{"path":"f","content":"new","append":false,"mode":null,"description":"Start again"}'
	assert_bytes f new
}

test_a_number_on_the_command_line_is_not_respelled() {
	tool write $'{"path":"f",\n"content":1.0}'
	assert_error 'must be of type "string"'
}

. shunit2
