#!/usr/bin/env bash
# pi-tool as a stage: requests, order, signals, and executables as tools.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/tool.sh"

# make_tool DIR/NAME SCRIPT [MANIFEST]
make_tool() {
	mkdir -p "$(dirname "$1")"
	printf '#!/bin/sh\n%s\n' "$2" >"$1"
	chmod +x "$1"
	printf '%s' "${3:-"{\"description\":\"$1\"}"}" >"$1.json"
}

# Starts pi-tool in a process group of its own, reading the file requests.
start_tool() {
	set -m
	pi-tool "$@" <requests >out 2>err &
	track
	set +m
}

test_the_list_has_seven_tools_and_marks_the_sequential_and_optional_ones() {
	run pi-tool --list
	assert_status 0
	assert_jq '["read","bash","edit","write","grep","find","ls"]' '[.[0].tools[].name]'
	assert_jq '["edit","write"]' '[.[0].tools[] | select(.executionMode == "sequential").name]'
	assert_jq '["grep","find","ls"]' '[.[0].tools[] | select(.optional).name]'
	assert_jq '["oldText","newText"]' '.[0].tools[2].parameters.properties.edits.items.required'
	assertEquals "$(cat out)" "$(echo '{"type":"list"}' | pi-tool | jq -c 'del(.canStay)')"
}

test_a_pretty_printed_call_on_stdin_gets_a_result_with_its_id_and_name() {
	echo hello >a.txt
	request c1 read '{"path":"a.txt"}' | jq . >call.json
	tool <call.json
	assert_text hello
	assert_jq '[["result","c1","read",false]]' 'map([.type, .toolCallId, .toolName, .isError])'
}

test_files_joined_with_cat_may_each_start_with_a_byte_order_mark() {
	for id in a b c; do
		printf '\xef\xbb\xbf'
		[ $id = b ] || request $id ls '{}' | jq .
		echo
	done >calls.json
	run pi-tool <calls.json
	assert_status 0
	assert_jq '["a","c"]' 'map(.toolCallId) | sort'
}

test_misuse_is_refused_in_one_line() {
	run pi-tool read '{path'
	assert_refused 2 'must be JSON'
	run pi-tool read '{}' extra
	assert_refused 2 'too many arguments'
	run pi-tool --tool-dir missing --list
	assert_refused 2 'missing: No such file'
	PI_TOOL_TIMEOUT=5m run pi-tool --list
	assert_refused 2 'PI_TOOL_TIMEOUT must be a number of seconds'
}

test_a_bad_request_is_named_and_the_rest_are_answered() {
	{ echo garbage && echo '{"type":"other"}' && request a ls '{}'; } >requests
	run pi-tool <requests
	assert_status 1
	assert_has err 'line 1'
	assert_has err 'line 2'
	assert_jq '[false]' 'map(.isError)'
}

test_a_call_that_cannot_run_gets_an_error_result() {
	tool frobnicate
	assert_error 'The tools are: read bash'
	tool read '[1]'
	assert_error 'must be of type "object"; received [1]'
	tool edit '{"path":"a","edits":[{"newText":"b"}]}'
	assert_error 'edits.0.oldText: is required'
	tool <<<'{"type":"toolCall","name":"ls","arguments":{},"argumentsError":"cut short"}'
	assert_error 'cut short'
}

test_a_nul_in_a_path_or_command_is_refused() {
	tool bash '{"command":"touch a\u0000b"}'
	assert_error 'command: must not hold a NUL'
	tool write '{"path":"a\u0000b","content":""}'
	assert_error 'path: must not hold a NUL'
	assertFalse '[ -e a ]'
}

test_calls_run_together() {
	mkfifo meeting
	{ shell_request a 'cat meeting' && shell_request b 'echo met >meeting'; } >requests
	run pi-tool <requests
	assert_status 0
	assert_jq '["met\n"]' 'map(select(.type == "result" and .toolCallId == "a").content[0].text)'
}

test_a_sequential_call_runs_alone_and_in_order() {
	{
		request a bash '{"command":"sleep 0.1; echo 1 >f"}'
		request b edit '{"path":"f","oldText":"1","newText":"2"}'
		request c edit '{"path":"./f","oldText":"2","newText":"3"}'
		request d read '{"path":"f"}'
	} >requests
	run pi-tool <requests
	assert_jq '["a","b","c","d"]' 'map(.toolCallId)'
	assert_jq $'3' '.[-1].content[0].text'
}

test_no_more_than_64_calls_run_at_once() {
	mkfifo gate
	exec {gate}<>gate
	for i in {1..70}; do request "$i" bash '{"command":"echo >>begun; read -rN1 <gate"}'; done >requests
	touch begun
	start_tool
	eventually '64 did not start' sh -c '[ "$(wc -l <begun)" -ge 64 ]'
	assertEquals 64 "$(pgrep -P "$pid" | wc -l)"
	printf '%070d' 0 >&"$gate"
	finish "$pid"
	exec {gate}>&-
	assert_status 0
	assert_jq 70 'map(.toolCallId) | unique | length'
}

test_every_call_is_answered_when_descriptors_run_short() {
	for i in {1..20}; do request "$i" bash '{"command":"true"}'; done >requests
	run bash -c 'ulimit -n 24; exec pi-tool' <requests
	assert_status 0
	assert_jq 20 length
}

test_large_results_reach_a_slow_reader_whole() {
	seq 9000 | xargs -n 9 >big
	for i in {1..100}; do request "$i" read '{"path":"big"}'; done >requests
	pi-tool <requests | { sleep 0.1 && cat; } >out
	assert_jq "[100,[$(wc -c <big)]]" '[length, (map(.content[0].text | length) | unique)]'
}

test_a_resident_stage_answers_each_call_as_it_comes_even_after_losing_its_spare() {
	coproc stage { exec pi-tool; }
	track
	for id in a b c; do
		request "$id" ls '{}' >&"${stage[1]}"
		read -rt 30 reply <&"${stage[0]}"
		assertEquals "$id false" "$(jq -j '.toolCallId, " ", .isError' <<<"$reply")"
		[ "$id" = b ] || continue
		# The spare is the child that has read nothing, and so is still there.
		eventually 'no spare' sh -c "[ \"\$(ps -o stat= --ppid $pid | cut -c1)\" = S ]"
		pgrep -P "$pid" >spare
		kill -KILL "$(cat spare)"
		assert_dies spare
	done
}

test_a_crashed_call_is_an_error_result_and_its_command_dies() {
	shell 'echo $$ >shell; kill -KILL $PPID; exec sleep 600'
	assert_error 'The tool crashed: Killed'
	assert_dies shell
}

test_a_signal_ends_the_command_keeps_its_output_and_starts_nothing_more() {
	mkfifo begun
	{
		shell_request a 'sleep 600 & echo $! >child; echo so far; echo >begun; wait; touch next'
		request b write '{"path":"next","content":""}'
	} >requests
	for signal in TERM INT HUP; do
		start_tool
		await begun
		kill "-$signal" "$pid"
		finish "$pid"
		assert_status $((128 + $(kill -l "$signal")))
		assert_jq '["so far\n\nCommand aborted","The call was aborted"]' \
			'map(select(.isError).content[0].text)'
		assert_dies child
		assertFalse '[ -e next ]'
	done
}

test_a_command_that_ignores_sigterm_is_killed_after_the_grace() {
	mkfifo begun
	shell_request a 'trap "" TERM; echo $$ >shell; echo >begun; sleep 600; touch next' >requests
	start_tool
	await begun
	kill -TERM -- "-$pid"
	finish "$pid"
	assert_jq true '.[-1].isError'
	assert_dies shell
	assertFalse '[ -e next ]'
}

test_commands_die_when_pi_tool_or_its_whole_group_is_killed() {
	mkfifo begun
	shell_request a 'sleep 600 & echo $! >child; echo >begun; wait' >requests
	for group in '' -; do
		start_tool
		await begun
		kill -KILL -- "$group$pid"
		finish "$pid"
		assert_dies child
	done 2>/dev/null
}

test_a_closed_stdout_ends_a_silent_command() {
	mkfifo begun
	shell_request a 'echo $$ >shell; echo >begun; exec sleep 600' >requests
	timeout 60 pi-tool <requests 2>err | await begun
	assertEquals 141 "${PIPESTATUS[0]}"
	assertEquals '' "$(cat err)"
	assert_dies shell
}

test_a_full_disk_under_stdout_is_reported() {
	pi-tool --list >/dev/full 2>err
	assertEquals 1 $?
	assert_has err 'No space left'
}

is_stopped_or_gone() {
	[[ $(ps -o stat= -p "$(cat "$1")") != [^TZ]* ]]
}

# The command stays stopped for longer than its timeout. A slow machine may use that up before or
# after the stop, and then gets a longer one.
test_ctrl_z_stops_the_command_and_its_clock() {
	for seconds in 0.5 4 20; do
		rm -f out shell gate && mkfifo gate
		exec {gate}<>gate
		shell_request a 'echo $$ >shell; read -r <gate; echo done' $seconds >requests
		start_tool
		eventually 'the command did not start' grep -qs . shell out
		kill -TSTP -- "-$pid"
		eventually 'the command was not stopped' is_stopped_or_gone shell
		sleep $seconds
		kill -CONT -- "-$pid"
		echo >&"$gate"
		finish "$pid"
		exec {gate}>&-
		[ "$status" != 0 ] || break
	done
	read_result
	assert_text 'done'
} 2>/dev/null

test_an_executable_with_a_manifest_gets_validated_arguments_on_stdin() {
	make_tool tools/program cat '{"name":"echo","description":"Echoes","executionMode":"sequential",
		"parameters":{"properties":{"n":{"type":"integer"}},"required":["n"]}}'
	run pi-tool --tool-dir tools --list
	assert_jq '["echo","Echoes","sequential","object"]' \
		'.[0].tools[-1] | [.name, .description, .executionMode, .parameters.type]'
	tool --tool-dir tools echo '{"n":"9007199254740993"}'
	assert_text '{"n":9007199254740993}'
	tool --tool-dir tools echo '{"n":"many"}'
	assert_error 'n: must be of type "integer"; received "many"'
}

test_a_tool_that_never_reads_its_input_still_ends() {
	make_tool tools/deaf true
	request a deaf "{\"text\":\"$(printf '%0300000d' 0)\"}" >call.json
	tool --tool-dir tools <call.json
	assert_text '(no output)'
}

test_a_failing_tool_gives_its_output_stderr_and_status() {
	make_tool tools/fail 'echo partial; echo why >&2; exit 3'
	tool --tool-dir tools fail
	assert_error $'partial'
	assertEquals $'partial\n\nwhy\n\nCommand exited with code 3' "$text"
}

test_a_tool_may_print_records_for_progress_images_and_terminate() {
	make_tool tools/rich 'echo "{\"type\":\"update\",\"partialResult\":{\"content\":\"half\"}}"
		jq -n "{type: \"result\", terminate: true, details: {k: 1}, content: [
			{type: \"text\", text: \"seen\"}, {type: \"image\", data: env.PNG, mimeType: \"image/png\"}]}"'
	request c rich '{}' >call.json
	PNG=$PNG tool --tool-dir tools <call.json
	assert_text seen
	assert_jq '["update","c","half"]' '.[0] | [.type, .toolCallId, .partialResult.content[0].text]'
	assert_jq "[true,{\"k\":1},\"$PNG\"]" '.[1] | [.terminate, .details, .content[1].data]'
}

test_output_that_is_not_our_records_is_text() {
	make_tool tools/say 'jq -j .text'
	for said in '{"type":"result","other":1}' $'{\n "a": 1\n}' '{broken' $'\n  indented'; do
		tool --tool-dir tools say "$(jq -n --arg text "$said" '{$text}')"
		assert_text "$said"
	done
	tool --tool-dir tools say '{"text":"{\"type\":\"update\",\"partialResult\":{}}\nthen text"}'
	assert_text 'then text'
}

test_a_result_record_may_be_an_error_and_must_be_well_formed() {
	make_tool tools/say 'jq -c ".type = \"result\""; exit ${code:-0}'
	tool --tool-dir tools say '{"content":"no luck","isError":true}'
	assert_error 'no luck'
	tool --tool-dir tools say '{"content":7}'
	assert_error 'give a string, or text and image blocks'
	tool --tool-dir tools say '{"content":[{"type":"image","data":"AA==","mimeType":"image/png"},{"type":"image"}]}'
	assert_error 'unusable'
	assert_lacks out '"type":"image"'
	code=1 tool --tool-dir tools say '{"content":"fine","terminate":true}'
	assert_error 'exited with code 1'
	assert_jq null '.[0].terminate'
}

test_a_tool_with_endless_output_is_cut_and_times_out() {
	make_tool tools/flood 'printf "{"; exec cat /dev/zero'
	capped pi-tool --tool-dir tools --timeout 0.5 flood
	assert_error 'timed out'
	assertTrue "[ $(wc -c <text) -lt 52000 ]"
}

test_tools_come_from_the_flag_then_the_path_then_the_configuration_never_from_here() {
	make_tool flag/a 'echo flag'
	make_tool path/a 'echo path'
	make_tool path/b 'echo path'
	make_tool "$HOME/.config/pi-toolkit/tools/b" 'echo config'
	make_tool "$HOME/.config/pi-toolkit/tools/ls" 'echo config'
	make_tool ./c 'echo here'
	for pair in a=flag b=path ls=config; do
		PI_TOOL_PATH=/nowhere:$dir/path tool --tool-dir flag "${pair%=*}"
		assert_text "${pair#*=}"
	done
	PI_TOOL_PATH=$dir/path shell 'echo ${PI_TOOL_PATH-unset}'
	assert_text unset
	PI_TOOL_PATH=:.: tool c
	assert_error 'no tool named "c"'
	assert_has err 'give an absolute path'
}

test_a_manifest_is_read_as_editors_save_it() {
	make_tool tools/a.sh 'echo ran' $'\xef\xbb\xbf{\r\n // mine\r\n "description": "x",\r\n}'
	tool --tool-dir tools a
	assert_text ran
}

test_each_broken_tool_gets_one_line_and_the_others_work() {
	make_tool tools/good 'echo ran'
	make_tool tools/syntax true $'{\n"description" "x"}'
	make_tool 'tools/bad name' true
	make_tool tools/mute true '{}'
	make_tool tools/mode true '{"description":"x","executionMode":"serial"}'
	make_tool tools/plain true
	chmod -x tools/plain
	tool --tool-dir tools good
	assert_text ran
	assertEquals 5 "$(wc -l <err)"
	for said in 'syntax.json:2: invalid JSON' 'name.json: name: must match' \
		'mute.json: description: is required' 'executionMode: must be one of' 'chmod +x'; do
		assert_has err "$said"
	done
}

test_a_slip_in_a_manifests_schema_is_named_or_mended() {
	while IFS='|' read -r members count message; do
		make_tool tools/t true "{\"description\":\"x\",$members}"
		run pi-tool --tool-dir tools --list
		assert_jq "$count" '.[0].tools[7:] | length'
		assert_has err "$message"
	done <<-'EOF'
		"inputSchema":{}|1|ignoring "inputSchema"
		"parameters":{"a":{"type":"string"}}|1|an argument goes in parameters.properties
		"parameters":{"properties":{"a":"string"}}|0|parameters.properties.a: must be of type
		"parameters":{"properties":{"a":{"items":{"type":"str"}}}}|0|a.items.type: must be one of
		"parameters":{"properties":{"a":{"required":true}}}|0|a.required: must be of type "array"
	EOF
	make_tool tools/t true '{"description":"x","parameters":{"properties":{"a":{"maxLength":"2"}}}}'
	tool --tool-dir tools t '{"a":"abc"}'
	assert_error '2 or fewer characters'
}

test_a_script_saved_with_crlf_is_explained() {
	make_tool tools/dos true
	printf '#!/bin/sh\r\ntrue\r\n' >tools/dos
	tool --tool-dir tools dos
	assert_error 'rather than CRLF'
}

test_the_list_says_what_the_stage_can_do_and_which_tools_only_read() {
	make_tool tools/look true '{"description":"x","readOnly":true}'
	make_tool tools/touch true
	run sh -c 'echo $$ >pid; exec pi-tool --tool-dir tools' <<<'{"type":"list"}'
	assert_jq "[$(cat pid),"'true,"read","grep","find","ls","look"]' \
		'.[0] | [.canStay, .canCancel, (.tools[] | select(.readOnly).name)]'
	assertEquals '' "$(cat err)"
}

test_a_cancel_ends_only_its_call_whether_that_runs_or_waits() {
	mkfifo begun gate
	{
		shell_request a 'sleep 600 & echo $! >child; echo so far; echo >begun; wait'
		shell_request b 'read -r <gate; echo spared'
		request c write '{"path":"never","content":""}'
		await begun
		printf '{"type":"cancel","toolCallId":"%s"}\n' c a unknown
		assert_dies child
		release gate
	} | run pi-tool
	assert_jq '[["so far\n\nCommand aborted",true],["spared\n",false],["The call was aborted",true]]' \
		'map(select(.content)) | sort_by(.toolCallId) | map([.content[0].text, .isError])'
	assertEquals '' "$(cat err)"
	assertFalse '[ -e never ]'
}

test_what_a_tool_spent_is_passed_on_even_if_it_failed() {
	make_tool tools/say 'jq -c ".type = \"result\""; exit 1'
	tool --tool-dir tools say '{"content":"x","usage":{"cost":{"total":0.25}}}'
	assert_jq 0.25 '.[0].usage.cost.total'
}

test_one_process_takes_read_after_read_and_keeps_nothing_open() {
	echo text >f
	coproc stage { exec pi-tool; }
	track
	for path in f missing . f f; do
		request a read "{\"path\":\"$path\"}" >&"${stage[1]}"
		read -rt 30 reply <&"${stage[0]}"
		worker=$(pgrep -P "$pid")
		echo "$worker" >>workers
	done
	assertContains "$reply" 'text\n'
	assertEquals 1 "$(sort -u workers | wc -l)"
	assertEquals '' "$(find "/proc/$worker/fd" -lname "$PWD/f")"
}

# in_stage COMMAND: has the resident stage run it, and sets $reply to the result.
in_stage() {
	shell_request a "$1" >&"${stage[1]}"
	while read -rt 30 reply <&"${stage[0]}" && [[ $reply != '{"type":"result"'* ]]; do :; done
}

test_one_process_and_its_watcher_take_command_after_command() {
	coproc stage { exec pi-tool; }
	track
	for command in true 'seq 5000' false true; do
		in_stage "echo \$PPID >worker; $command"
		worker=$(cat worker)
		echo "$worker $(pgrep -P "$worker") $(find "/proc/$worker/fd" | wc -l)" >>seen
	done
	assertEquals "$(cat seen)" 1 "$(sort -u seen | wc -l)"
	pgrep -P "$worker" >watcher
	kill -KILL "$(cat watcher)"
	assert_dies watcher
	in_stage 'echo $$ >shell; kill -KILL $PPID; exec sleep 600'
	assertContains "$reply" 'The tool crashed'
	assert_dies shell
}

test_a_process_between_commands_ends_on_a_signal_and_spares_what_they_left() {
	coproc stage { exec pi-tool; }
	track
	in_stage 'echo $PPID >worker; sleep 600 >/dev/null 2>&1 & echo $! >child'
	pgrep -P "$(cat worker)" >watcher
	kill -TERM "$(cat worker)"
	assert_dies worker
	assert_dies watcher
	assertFalse "has_ended $(cat child)"
	kill "$(cat child)"
}

test_the_system_prompt_and_all_seven_tools_stay_under_3500_bytes() {
	run pi-loop --no-stdin --no-session -t read,bash,edit,write,grep,find,ls --llm-cmd 'cat >request; false' go
	assert_jq 7 '.[0].tools | length' request
	# With a working directory of 100 bytes, wherever the test runs.
	size=$(jq --arg here "$PWD" '(.systemPrompt | split($here) | join("x" * 100)) + (.tools | tojson) | utf8bytelength' request)
	assertTrue "$size bytes" "[ $size -lt 3500 ]"
}

. shunit2
