#!/usr/bin/env bash
# The limits that the manual states, just below and just above, in bounded memory.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/tool.sh
. "$root/tests/support/tool.sh"
# shellcheck source=../support/llm.sh
. "$root/tests/support/llm.sh"

MIB=$((1 << 20))

oneTimeSetUp() {
	if can_cap_memory; then
		ulimit -v 1500000
	fi
}

# repeat COUNT [CHARACTER]
repeat() {
	head -c "$1" /dev/zero | tr '\0' "${2:-x}"
}

# padded SIZE HEAD TAIL: a line of exactly SIZE bytes and its newline.
padded() {
	printf %s "$2" && repeat $(($1 - ${#2} - ${#3})) && echo "$3"
}

test_a_record_takes_128_mib() {
	run pi-queue serve -s s.jsonl < <(padded $((128 * MIB)) '{"type":"ack","pad":"' '"}')
	assert_jq '[{}]' .
	run pi-queue serve -s s.jsonl < <(padded $((128 * MIB + 1)) '{"type":"ack","pad":"' '"}')
	assert_refused 2 '128 MiB'
}

test_a_message_leaves_4_kib_of_a_record() {
	run pi-ctl -s s.jsonl append < <(padded $((128 * MIB - 4096)) '{"role":"note","pad":"' '"}')
	assert_status 0
	run pi-ctl -s s.jsonl append < <(padded $((128 * MIB - 4095)) '{"role":"note","pad":"' '"}')
	assert_refused 2 'too large'
	run pi-ctl -s s.jsonl state
	assert_jq 1 '.[0].messageCount'
}

# nested LEVELS MEMBER: an object with that member, so many levels deep.
nested() {
	echo "{$2,\"deep\":$(repeat $(($1 - 1)) '[')$(repeat $(($1 - 1)) ']')}"
}

test_a_record_nests_2048_levels_and_a_message_four_fewer() {
	run pi-queue serve -s s.jsonl < <(nested 2048 '"type":"ack"')
	assert_jq '[{}]' .
	run pi-queue serve -s s.jsonl < <(nested 2049 '"type":"ack"')
	assert_refused 2 '2048 levels'
	run pi-queue push -q --json -s s.jsonl < <(nested 2045 '"role":"user","content":"deep"')
	assert_refused 2 'too deeply'
	nested 2044 '"role":"user","content":"deep"' | pi-queue push -q --json -s s.jsonl
	script
	loop -p
	assertEquals "$(cat err)" 'done' "$(cat out)"
	assertEquals 2 "$(pi-ctl -s s.jsonl messages | wc -l)"
}

test_a_context_over_128_mib_names_a_way_out_that_works() {
	for _ in 1 2 3; do padded $((44 * MIB)) '{"role":"user","content":"' '"}'; done >messages
	printf '%s\n' '{"role":"assistant","content":"ok"}' '{"role":"user","content":"last"}' >>messages
	pi-ctl -s s.jsonl append <messages
	script
	loop -p go
	assert_refused 1 "'pi-ctl messages --replace'"
	run pi-compact -s s.jsonl --llm-cmd "$model"
	assert_status 1
	assert_has err "'pi-ctl messages --replace'"
	tail -n 1 messages | pi-ctl -s s.jsonl messages --replace
	loop -p
	assertEquals "$(cat err)" 'done' "$(cat out)"
}

test_a_line_in_a_queues_pipe_takes_16_mib() {
	local pipe
	pipe=$(pi-queue path -s s.jsonl)
	pi-queue wait -s s.jsonl 2>err &
	track
	{ repeat $((16 * MIB + 1)) y && echo && repeat $((16 * MIB)) && echo; } >"$pipe"
	finish "$pid"
	assert_has err 'dropped a line of over 16 MiB'
	run pi-queue list -s s.jsonl
	assert_jq "[$((16 * MIB))]" 'map(.message.content[0].text | length)'
}

test_queue_update_shows_100_texts_of_4_kib() {
	{
		padded 5000 '{"role":"user","content":"' '"}'
		printf '{"role":"user","content":"%s"}\n' {2..101}
	} | pi-queue push -q --json -s s.jsonl
	run pi-queue serve --notify -s s.jsonl
	assert_jq '[100,4096,"100"]' '.[0].steering | [length, (first | length), last]'
}

test_a_sessions_name_takes_200_bytes() {
	script
	run pi-loop -s "$(repeat 200)" --llm-cmd "$model" go
	assert_status 0
	run pi-loop -s "$(repeat 201)" --llm-cmd "$model" go
	assert_refused 2 '200 bytes'
}

test_a_reply_takes_64_mib() {
	serve
	padded $((MIB + 45)) 'data: {"choices":[{"delta":{"content":"' '"}}]}' >piece
	echo >>piece
	respond_with any "printf '200\n\n'; for _ in \$(seq \$(cat '$dir/count')); do cat '$dir/piece'; done; cat '$dir/end'"
	closing openai-completions >end
	echo 63 >count
	ask openai-completions
	assert_status 0
	echo 65 >count
	ask openai-completions
	assert_status 1
	assert_has <(tail -n 1 out) 'passed 64 MiB'
}

test_edit_takes_a_file_of_32_mib() {
	{ echo old && yes "$(repeat 1023)" | head -c $((32 * MIB - 4)); } >f
	tool edit '{"path":"f","oldText":"old","newText":"newer"}'
	assert_status 0
	assertEquals newer "$(head -n 1 f)"
	truncate -s -1 f
	tool edit '{"path":"f","oldText":"newer","newText":""}'
	assert_error 'over 32 MiB'
}

test_a_diff_over_1_mib_is_left_out() {
	for size in $((MIB - 100)):true $((MIB + 100)):false; do
		echo old >f
		padded "${size%:*}" '{"type":"toolCall","name":"edit","arguments":{"path":"f","oldText":"old","newText":"' '"}}' >call.json
		run pi-tool <call.json
		assert_jq "[false,${size#*:}]" 'last | [.isError == true, .details.diff != null]'
	done
}

# jpeg SIDE_AS_TWO_BYTES SIZE
jpeg() {
	printf '%b' '\xff\xd8\xff\xc0\0\x0b\x08' "$1" '\0\1\1\1\x11\0\xff\xda\0\2'
	repeat $(($2 - 21)) && printf '\xff\xd9'
}

test_an_image_takes_3_75_mib_and_8000_pixels_a_side() {
	jpeg '\x1f\x40' $((15 * MIB / 4)) >fits
	jpeg '\x1f\x40' $((15 * MIB / 4 + 1)) >heavy
	jpeg '\x1f\x41' 100 >tall
	tool read '{"path":"fits"}'
	assert_jq $((5 * MIB)) '.[0].content[1].data | length'
	for file in heavy tall; do
		tool read "{\"path\":\"$file\"}"
		assert_error 'scale it down'
	done
}

# bmp HEIGHT_AS_TWO_BYTES: 1,000 pixels wide.
bmp() {
	printf '%b' 'BM\0\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\xe8\x03\0\0' "$1" '\0\0\1\0\x18'
	head -c 4000000 /dev/zero
}

test_a_bmp_of_any_usual_size_is_read() {
	bmp '\x14\x05' >fits
	bmp '\x28\x05' >large
	tool read '{"path":"fits"}'
	assert_jq image/png '.[0].content[1].mimeType'
	tool read '{"path":"large"}'
	assert_jq image/png '.[0].content[1].mimeType'
}

test_a_tools_record_takes_16_mib() {
	mkdir tools
	printf '#!/bin/sh\nexec cat printed\n' >tools/big
	chmod +x tools/big
	echo '{"description":"Prints a file"}' >tools/big.json
	for size in $((16 * MIB)):true $((17 * MIB)):false; do
		padded "${size%:*}" '{"type":"result","content":"ok","terminate":true,"pad":"' '"}' >printed
		run pi-tool --tool-dir tools big '{}'
		assert_jq "${size#*:}" 'last.terminate == true'
	done
}

test_grep_find_and_ls_stop_at_100_1000_and_500() {
	local name limit
	for name in grep:100 ls:500 find:1000; do
		limit=${name#*:} name=${name%:*}
		mkdir "$name"
		seq -f "$name/f%g" "$limit" | while read -r file; do echo hit >"$file"; done
		local arguments="{\"path\":\"$name\",\"pattern\":\"f*\"}"
		tool "$name" "$arguments"
		assertEquals "$name" "$limit" "$(grep -c . text)"
		echo hit >"$name/f0"
		tool "$name" "$arguments"
		assertEquals "$name" "$limit 1" "$(grep -cE "^($name/)?f[0-9]" text) $(grep -c limit text)"
	done
}

test_the_renderer_wraps_at_1000_columns_at_most() {
	printf '{"role":"assistant","content":"%s"}\n' "$(printf 'word %.0s' {1..300})" >message
	run pi-render --width 5000 message
	assertEquals 999 "$(wc -L <out)"
}

test_a_wait_of_60_seconds_is_accepted_and_a_longer_one_is_not() {
	script "$(fails busy transient 60001)" "$(fails busy transient 60000)"
	loop go
	assert_status 1
	start_loop --retry
	eventually 'it did not wait' grep -q '"delayMs":60000' events
	kill "$pid"
	finish "$pid"
}

. shunit2
