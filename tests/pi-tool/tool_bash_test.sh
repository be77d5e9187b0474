#!/usr/bin/env bash
# pi-tool's bash.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/tool.sh"

test_stdout_and_stderr_are_merged_in_order() {
	shell 'echo 1; echo 2 >&2; echo 3'
	assert_text $'1\n2\n3'
	shell true
	assert_text '(no output)'
}

test_a_failure_or_a_signal_is_an_error_with_its_code() {
	shell 'echo oops; exit 3'
	assert_error 'code 3'
	assert_has text oops
	shell 'kill -9 $$'
	assert_error 'code 137'
	shell '--version'
	assert_error 'code 127'
}

test_there_is_no_input_and_no_terminal() {
	shell 'cat; [ /dev/stdin -ef /dev/null ] && [ "$(ps -o sid= -p $$)" -eq $$ ] && read -r </dev/tty'
	assert_error '/dev/tty: No such device'
}

test_the_command_inherits_no_descriptor_and_no_ignored_signal() {
	shell 'yes | head -1; for fd in {3..20}; do [ ! -e /dev/fd/$fd ] || echo $fd; done' 7<"$root/Makefile"
	assert_text y
}

test_what_is_left_in_the_background_lives_on_and_is_not_waited_for() {
	shell 'sleep 600 & echo $! >child; echo done'
	assert_text 'done'
	assertTrue 'it is alive' "kill $(cat child)"
}

test_a_background_job_that_keeps_writing_does_not_hold_the_call() {
	shell '(while echo x; do sleep .02; done) & echo $! >child'
	assert_status 0
	assert_dies child
}

test_a_timeout_kills_the_whole_group_and_keeps_the_output() {
	for seconds in 0.3 3 30; do # until the machine is quick enough to get that far
		shell '(trap "" TERM; exec sleep 600) & echo $! >child; echo so far; sleep 600; touch next' $seconds
		[[ $text != 'so far'* ]] || break
	done
	assert_error "timed out after $seconds seconds"
	assert_has text 'so far'
	assert_dies child
	assertFalse '[ -e next ]'
}

test_the_user_sets_a_default_timeout_and_a_ceiling() {
	PI_TOOL_TIMEOUT=0.05 shell 'sleep 600'
	assert_error 'after 0.05 seconds'
	PI_TOOL_TIMEOUT=0.01 shell 'sleep 0.1; echo ok' 60
	assert_text ok
	PI_TOOL_MAX_TIMEOUT=0.05 shell 'sleep 600' 180000
	assert_error 'after 0.05 seconds'
	tool --max-timeout 0.05 bash '{"command":"sleep 600"}'
	assert_error 'after 0.05 seconds'
}

test_a_timeout_out_of_range_is_refused() {
	for seconds in 0 -1 2147483.648 1e30; do
		shell 'touch ran' "$seconds"
		assert_error 'at most 2147483.647'
	done
	assertFalse '[ -e ran ]'
	shell true 2147483.647
	assert_status 0
}

test_output_is_reported_while_the_command_waits() {
	mkfifo gate
	shell_request a 'echo early; read -r <gate; echo late' >call.json
	pi-tool <call.json >out &
	track
	eventually 'no update came' grep -qs early out
	release gate
	finish "$pid"
	assert_jq '["update","a","early\n"]' '.[0] | [.type, .toolCallId, .partialResult.content[0].text]'
}

test_long_output_shows_its_last_2000_lines_and_is_saved_privately() {
	shell 'seq 2000'
	assert_text "$(seq 2000)"
	assertEquals '' "$(ls "$TMPDIR")"
	shell 'seq 2001'
	assert_has text '[Showing lines 2-2001 of 2001. Full output: '
	shell 'seq 100000'
	assertEquals 98001 "$(head -1 text)"
	spill=$(jq -r '.details.fullOutputPath // empty' out)
	assertEquals 600 "$(stat -c %a "$spill")"
	assertTrue 'it is whole' "seq 100000 | cmp - '$spill'"
}

test_wide_output_is_cut_to_50_kb_between_lines() {
	shell 'for i in {1..5000}; do printf "%099d\n" $i; done'
	assert_has text '[Showing lines 4489-5000 of 5000.'
}

test_one_huge_line_shows_its_end_cut_between_characters() {
	shell 'printf "€%.0s" {1..100000}; echo'
	assert_has text '[Showing the end of line 1.'
	assertEquals "$(printf '€%.0s' {1..17066})" "$(head -1 text)"
}

test_binary_output_is_valid_and_bounded_text() {
	shell 'printf "a\0b\xff"'
	assert_jq '[97,0,98,65533]' '.[-1].content[0].text | explode'
	shell 'head -c 40000 /dev/zero | tr "\0" "\377"'
	assertTrue "[ $(wc -c <text) -lt 52000 ]"
}

test_a_flood_takes_bounded_memory_disk_and_updates() {
	capped pi-tool bash '{"command":"head -c 300000000 /dev/zero; echo end"}'
	assert_status 0
	assert_has text 'The first 64 MiB: '
	assertEquals $((64 << 20)) "$(stat -c %s "$TMPDIR"/pi-output-*)"
	assert_jq true 'map(select(.type == "update").partialResult.content[0].text | length)
		| length < 100 and all(. <= 4096)'
}

test_a_spill_that_fails_is_only_a_note() {
	TMPDIR=/nowhere shell 'seq 5000'
	assert_status 0
	assert_has text 'could not be saved: No such file'
	bash -c 'ulimit -f 100; exec pi-tool bash "$1"' - '{"command":"seq 100000"}' | tail -1 >out
	assert_has out 'could not be saved: File too large'
	assertEquals '' "$(ls "$TMPDIR")"
}

test_a_command_too_long_for_an_argument_runs() {
	{ echo 'cat >copy <<"END"' && seq 40000 && echo END && echo 'cat; echo $0; exit 4'; } |
		jq -Rs '{name: "bash", arguments: {command: .}}' >call.json
	tool <call.json
	assert_error 'code 4'
	assertEquals bash "$(head -1 text)"
	assertTrue 'seq 40000 | cmp - copy'
}

test_a_missing_shell_is_named() {
	run env PATH=/nowhere "$build/bin/pi-tool" bash '{"command":"true"}'
	read_result
	assert_error 'Cannot run bash: No such file'
}

test_sh_stands_in_where_there_is_no_bash() {
	mkdir bin && ln -s "$(command -v sh)" bin
	run env PATH="$PWD/bin" "$build/bin/pi-tool" bash '{"command":"echo $0"}'
	read_result
	assert_text sh
}

test_editors_pagers_and_password_prompts_never_wait() {
	printf '#!/bin/sh\ntouch %s/waited\n' "$PWD" >waits && chmod +x waits
	cat >script <<-'END'
		git init -qb main . && git config user.name N && git config user.email n@example.com
		git config core.editor ./waits && git config sequence.editor ./waits
		commit() { echo "$1" >f && git add f && git commit -qm "$1"; }
		commit a && git branch side && commit b && git checkout -q side && commit c
		git commit --allow-empty
		git rebase -i main || { echo d >f && git add f && git rebase --continue; }
		GIT_EDITOR='sed -i 1s/^pick/drop/' git rebase -i HEAD~
		printf 'url=https://example.invalid\n\n' | git credential fill
		$PAGER f; $EDITOR f; git log --format=%s | xargs
	END
	EDITOR=./waits VISUAL=./waits PAGER=./waits GIT_ASKPASS=./waits SSH_ASKPASS=./waits shell 'bash script'
	assertEquals 'b a' "$(tail -n 1 text)"
	assert_has text 'Successfully rebased'
	assertFalse '[ -e waited ]'
}

test_progress_does_not_push_a_warning_out() {
	shell 'echo warning; for i in {1..5000}; do printf "\r\e[32mframe %40d\e[0m" $i; done; printf "\r\e[Kdone\n"'
	assertEquals $'warning\ndone\n\n[Left out: 5000 earlier' "$(sed 's/ frames.*//' text)"
	assert_lacks out u001b
}

test_output_is_what_a_terminal_would_show() {
	local written shown
	while IFS='|' read -r written shown; do
		shell "printf '$written'"
		assert_text "$(printf %b "$shown")"
	done <<-'EOF'
		a\r\nb\r\n|a\nb
		ééé 10\rab\r|ééé 10\rab
		ab/\b-\b\b\bA\a|Ab-
		1: 0\n2: 0\n\e[2A\e[2K1: done\n\e[4G9\nend|1: done\n2: 9\nend
		keep\nx\ny\e[F\e[Jz|keep\nz
		a: \e[s1\e[u2\n\e71\e8\e73\e8|a: 2\n3
		a\e[3Cb\e[2D.|a  .b
		\e]8;;http://x\e\\link\e]8;;\a \e(B\e[?25l\e[38;5;1mred\e[2J\e[H|link red
		\e]0;never ended\nnext|\nnext
	EOF
	shell 'printf "a\e["; sleep 0.05; printf "31mb"'
	assert_text ab
}

test_known_keys_are_masked_in_results_updates_and_saved_output() {
	mkdir -p ~/.pi/agent
	echo '{"lab":{"type":"api_key","key":"stored-secret"}}' >~/.pi/agent/auth.json
	echo '{"providers":{"lab":{"apiKey":"$LAB"}}}' >~/.pi/agent/models.json
	local -x GROQ_API_KEY=made-up-secret LAB=named-secret OLLAMA_API_KEY=ollama
	shell 'echo $GROQ_API_KEY $LAB $OLLAMA_API_KEY ${#LAB}; env; cat ~/.pi/agent/auth.json'
	assertEquals '[key hidden by pi-tool] [key hidden by pi-tool] ollama 12' "$(head -n 1 text)"
	assert_lacks out -secret
	shell_request a 'printf made-up; sleep 0.3; printf -- -secret; sleep 0.2; yes $LAB | head -c 400000' |
		jq -c '., .deltas = true' >calls
	run pi-tool <calls
	assertEquals '' "$(cat out "$TMPDIR"/pi-output-* | grep -o -m 1 -e made-up -e secret)"
	tool read '{"path":"~/.pi/agent/auth.json"}'
	assert_lacks out secret
	tool write "$(jq -Rs '{path: "~/.pi/agent/auth.json", content: .}' text)"
	assert_error 'would destroy'
	for edit in '"[key hidden by pi-tool]","newText":"x"' '"lab","newText":"[key hidden by pi-tool]"'; do
		tool edit "{\"path\":\"~/.pi/agent/auth.json\",\"oldText\":$edit}"
		assert_error 'stands for a key'
	done
}

test_keys_in_the_env_and_the_headers_of_pis_files_are_masked() {
	mkdir -p ~/.pi/agent
	echo '{"a":{"env":{"AWS_SECRET_ACCESS_KEY":"env-secret","AWS_REGION":"eu-central-1"}}}' >~/.pi/agent/auth.json
	echo '{"providers":{"a":{"headers":{"Authorization":"Bearer $LAB","X-Api-Key":"header-secret"}}}}' >~/.pi/agent/models.json
	LAB=named-secret shell 'echo $LAB; cat ~/.pi/agent/*'
	assert_lacks out -secret
	assert_has text eu-central-1
}

test_a_directory_that_is_not_obeyed_is_not_passed_over_in_silence() {
	for name in cwd workdir; do
		tool bash "{\"command\":\"pwd\",\"$name\":\"/\"}"
		assert_has text 'Use cd'
	done
}

test_a_carriage_return_in_data_loses_nothing() {
	printf 'ann,100\r\nbob,250\r\n' >a.csv
	shell "awk -F, '{print \$2, \$1}' a.csv"
	assert_text $'100\r ann\n250\r bob'
	for row in 'row%d,7' '%d' 'a b c d' 'row %d' 'a=%d' '2026/1/%d' '[%d]'; do
		seq 100 | awk "{printf \"$row\\r\", \$1}" | sed 's/ d/ d;/g' >f
		shell 'cat f'
		assert_text "$(head -c -1 f)"
	done
}

test_a_long_run_of_frames_is_folded_into_its_last_and_that_is_said() {
	shell 'printf "first\r"; for i in {1..100}; do printf "%d%% [%s]\r" $i $RANDOM; done; printf "\nend"'
	assertEquals $'first\r100%\nend\n\n[Left out: 99 earlier' "$(sed 's/ \[[0-9]*]//; s/ frames.*//' text)"
}

test_rows_that_pass_for_frames_are_kept_in_a_file() {
	shell 'printf "year %d%%\r" {1..50}'
	assertEquals "$(printf 'year %d%%\n' {1..50})" "$(cat "$(sed -n 's/.*They are in: \(.*\)]/\1/p' text)" && head -1 text)"
}

test_the_end_of_a_long_line_is_shown_whatever_follows_it() {
	shell 'printf %060000d 0; echo END; echo; echo status'
	assert_has text 000END
	assert_has text 'the end of line 1 and the rest, to line 3'
}

test_relative_paths_reach_a_working_directory_that_was_made_anew() {
	mkdir w && cd w || return
	{
		shell_request 1 'cd .. && rm -r w && mkdir w && echo new >w/a'
		request 2 edit '{"path":"a","edits":[{"oldText":"new","newText":"newer"}]}'
		shell_request 3 'cat a; rm -r ../w'
		request 4 write '{"path":"a","content":""}'
	} | pi-tool >../out
	cd ..
	assert_jq '[true,true]' '[(.[2].content[0].text | test("^newer")), (.[3].content[0].text | test("directory, .*/w, is gone"))]'
}

. shunit2
