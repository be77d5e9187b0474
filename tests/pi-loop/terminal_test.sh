#!/usr/bin/env bash
# pi-loop on a real terminal, under a shell with job control.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/screen.sh
. "$root/tests/support/screen.sh"

ASK='printf "allow? " >/dev/tty; read -r answer </dev/tty; [ "$answer" = y ]'

after_each() {
	close_screen
}

# type_run [REST OF THE COMMAND LINE]: starts a shell and types a run into it.
type_run() {
	open_screen 100 "PS1='ready> ' bash --norc"
	printf '%s\n' "$ASK" >ask
	see 'ready>'
	enter "RUN_MARK=$scratch pi-loop -s s.jsonl --llm-cmd \"$model\" go $*"
}

see_status() {
	see_at_end 'ready>'
	enter 'echo "status=$?."'
	see "status=$1."
}

# Watchers stay awake to kill, a call to resume its command, and the renderer only stops drawing.
# Where a watcher cannot rename itself, it is a pi-loop whose parent is one.
all_stopped() {
	ps -o pid=,ppid=,stat=,comm= -p "$(run_processes | paste -sd,)" | awk '
		{ name[$1] = $4 }
		$3 !~ /^[TZ]/ && $4 !~ /pi-(watch|tool|render)/ { awake[$1] = $2 }
		END { for (pid in awake) if (name[pid] != "pi-loop" || name[awake[pid]] != "pi-loop") exit 1 }'
}

test_ctrl_c_aborts_the_run_and_the_renderer_shows_it() {
	script "$(held_call)"
	type_run
	await started
	press C-c
	see aborted
	see_status 130
	assert_nothing_left
}

test_ctrl_z_stops_the_whole_run_and_fg_resumes_it() {
	script "$(held_call)" "$(say 'all over')"
	type_run
	await started
	press C-z
	see Stopped
	eventually 'some process still runs' all_stopped || ps -o stat,args -p "$(run_processes | paste -sd,)"
	enter fg
	release go
	see 'all over'
	see_status 0
}

test_a_stopped_run_can_be_aborted_or_killed() {
	local how
	for how in 'pi-ctl abort' 'kill -9 %1'; do
		script "$(held_call)"
		type_run
		await started
		press C-z
		see Stopped
		enter "$how"
		assert_nothing_left
		close_screen
	done
}

test_a_hook_asks_on_the_terminal_even_in_a_pipeline() {
	local rest
	for rest in '' '| cat >events'; do
		rm -f one two
		script "$(bash_calls 'touch one' 'touch two')"
		type_run "--before-tool 'sh ask' $rest"
		see_at_end 'allow?'
		enter n
		see 'allow? n'
		see_at_end 'allow?'
		enter y
		see_status 0
		assertTrue 'only the second ran' '[ ! -e one ] && [ -e two ]'
		close_screen
	done
}

test_ctrl_c_at_a_hooks_question_aborts_the_run() {
	script "$(bash_calls 'touch ran')"
	type_run "--before-tool 'stty -echo </dev/tty; sh ask'"
	see_at_end 'allow?'
	press C-c
	see_status 130
	assertFalse 'the run went on' '[ -e ran ] || [ -e request.2 ]'
	assert_nothing_left
}

test_ctrl_z_at_a_hooks_question_and_a_question_from_the_background() {
	script "$(bash_calls 'touch ran')"
	type_run "--before-tool 'sh ask'"
	see_at_end 'allow?'
	press C-z
	see Stopped
	enter 'bg; wait; echo "again $?."'
	see 'again 0.'
	enter 'clear; fg'
	eventually 'the hook did not resume' eval '! all_stopped'
	enter y
	see_status 0
	assertTrue '[ -e ran ]'
}

test_hanging_up_ends_the_run() {
	script "$(held_call)"
	type_run
	await started
	close_screen
	assert_nothing_left
	assertEquals true "$(pi-ctl -s s.jsonl messages | jq -s '.[-2].isError')"
}

# As ssh does for a password. A server's tool stages are in a group of their own.
test_a_servers_tool_stage_can_ask_on_the_terminal() {
	script "$(bash_calls 'touch ran')"
	type_run "--serve --tool-cmd 'resident:sh ask && exec pi-tool'"
	see_at_end 'allow?'
	enter y
	eventually 'the call did not run' test -e ran
	eventually 'the run did not end' grep -q '"done"' s.jsonl
	press C-c
	see_status 130
	assert_nothing_left
}

. shunit2
