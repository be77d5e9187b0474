#!/usr/bin/env bash
# pi-render on a terminal.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/events.sh"
. "$root/tests/support/screen.sh"
. "$root/tests/support/scripted.sh"

after_each() {
	exec 3>&-
	close_screen
}

# start COLUMNS [COMMAND]: events then go to descriptor 3.
start() {
	rm -f in
	mkfifo in
	open_screen "$1" "${2:-pi-render} <in"
	exec 3>in
}

stop() {
	exec 3>&-
	see_exit 0
}

test_text_shows_as_it_streams_and_wraps_at_40_columns() {
	start 40
	{
		event agent_start
		delta $'# Plan\n- first we read the whole file and then **change'
	} >&3
	see_at_end 'Plan
• first we read the whole file and then
  change

@ working'
	{
		delta $' it**\n日本語の文字列はとても長いので折り返されることになります'
		event agent_settled
	} >&3
	stop
	assertEquals 'Plan
• first we read the whole file and then
  change it
日本語の文字列はとても長いので折り返さ
れることになります

─' "$(screen)"
	assertContains "$(screen -e)" $'\e[1mchange it'
}

test_running_calls_have_a_spinner_and_their_own_tails_at_80_columns() {
	start 80
	{
		event agent_start
		event toolcall_start '{toolName: "bash"}'
		delta "$(seq 1000)" toolcall
	} >&3
	see '@ preparing bash · 4 kB'
	{
		call_start 1 bash '{command: "make"}'
		call_start 2 bash '{command: "make test"}'
		call_output 1 "$(seq 9)"
		call_output 2 testing
		event queue_update '{steering: ["faster"]}'
	} >&3
	see_at_end '@ bash make
  │ 7
  │ 8
  │ 9
@ bash make test
  │ testing
↳ queued: faster'
	eventually 'no elapsed time' eval 'term capture-pane -p | grep -qE "make test · [0-9.]+s"'
	{
		call_end 2 failed true
		call_end 1 built
		event agent_settled
	} >&3
	stop
	assertEquals $'✗ bash make test\n  │ failed\n✓ bash make\n  │ built\n\n─' "$(screen)"
}

test_commands_are_whole_and_paths_keep_their_end() {
	start 40
	{
		call_start 1 bash '{command: ("日本 " * 9)}'
		call_end 1 "$(seq -s ' ' 40)"
		call_start 2 read '{path: ("folder/" * 9 + "main.c")}'
		call_end 2 line
	} >&3
	stop
	assertEquals '✓ bash 日本 日本 日本 日本 日本 日本 日
       本 日本 日本
  │ 1 2 3 4 5 6 7 8 9 10 11 12 13 14 1…
✓ read …r/folder/folder/main.c · 1 line' "$(screen)"
}

test_a_footer_taller_than_the_screen_leaves_nothing_behind() {
	rows=6 start 40
	for id in {1..12}; do call_start "$id" bash "{command: \"job $id\"}"; done >&3
	see 'and 4 more'
	for id in {1..12}; do call_end "$id" ''; done >&3
	stop
	assertEquals "$(printf '✓ bash job %d\n' {1..12})" "$(screen)"
}

test_no_color_leaves_marks_and_no_styles() {
	start 80 'NO_COLOR=1 pi-render'
	{
		delta hmm thinking
		reply '**bold**'
	} >&3
	stop
	assertEquals $'(thinking)\nhmm\n\n**bold**' "$(screen -e)"
}

test_thinking_is_dimmed() {
	start 80
	delta hmm thinking >&3
	stop
	assertContains "$(screen -e)" $'\e[2;3mhmm'
}

test_a_pause_clears_the_footer_before_it_is_acknowledged() {
	mkfifo ack
	start 80 'pi-render --ack-fd 3 3<>ack'
	call_start 1 bash '{command: "rm x"}' >&3
	see '@ bash rm x'
	event render_pause >&3
	assertEquals '{}' "$(timeout 30 head -1 ack)"
	enter 'the answer'
	see_at_end 'the answer'
	{
		event render_resume
		call_end 1 ''
	} >&3
	stop
	assertEquals $'the answer\n✓ bash rm x' "$(screen)"
}

test_print_neutralises_escapes_on_a_terminal() {
	start 80 'pi-render -p'
	reply $'before\e[2J\e]2;title\a' >&3
	stop
	assertEquals 'before␛[2J␛]2;title␇' "$(screen)"
}

test_ctrl_c_waits_for_the_last_events_of_the_run() {
	start 80
	delta partial >&3
	see partial
	press C-c
	see '^C'
	reply partial '{stopReason: "aborted"}' >&3
	exec 3>&-
	see_exit 130
	assertEquals $'partial\n\n■ aborted' "$(screen)"
}

test_ctrl_z_takes_the_footer_away_until_fg() {
	mkfifo in
	open_screen 80 'PS1="$ " bash --norc -i'
	enter 'pi-render <in'
	exec 3>in
	call_start 1 bash '{command: "make"}' >&3
	see '@ bash make'
	press C-z
	see Stopped
	assertNotContains "$(screen)" make
	enter fg
	see '@ bash make'
}

test_pi_loop_renders_on_a_terminal_and_a_watcher_can_join_it() {
	script "$(bash_calls 'until [ -e go ]; do echo tick; sleep 0.05; done')" "$(say '**All** done')"
	open_screen 80 "pi-loop -s s.jsonl --llm-cmd ${model@Q} begin"
	see '@ bash until'
	term new-window 'pi-ctl -s s.jsonl watch | pi-render; exec cat'
	see '@ bash until'
	touch go
	see $'│ tick\n\nAll done'
	term select-window -t 0
	see_exit 0
	see_at_end $'All done\n\n─'
}

test_it_does_not_wait_for_events_from_the_keyboard() {
	open_screen 80 pi-render
	see_exit 2
	see 'nothing to show'
}

. shunit2
