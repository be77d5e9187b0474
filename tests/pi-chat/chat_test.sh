#!/usr/bin/env bash
# pi-chat and its runs: steering, queues, aborts, questions and endings.
# shellcheck disable=SC2119,SC2120 # arguments are optional
# shellcheck disable=SC2016 # hooks and tools expand their own variables
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/chat.sh"

gate='printf "Run this?\n  %s\n[y/N] " "$(jq -r .args.command)" >/dev/tty
	read -r answer </dev/tty; [ "$answer" = y ] || echo "{\"block\":true,\"reason\":\"refused\"}"'

test_a_conversation_with_a_tool_at_80_columns() {
	chat 80
	enter 'count to two'
	runs 'seq 2'
	says 'It is **done**.'
	see_idle
	press C-d
	see_exit 0
	assertEquals 'from --llm-cmd · /help

> count to two

✓ bash seq 2
  │ 1
  │ 2

It is done.

─' "$(screen | sed '/to go on/,$d')"
	assertContains "$(screen -J)" "to go on: pi-chat -s $PWD/s.jsonl"
	assertEquals 'terminal modes' "$(cat modes.before)" "$(cat modes.after)"
}

test_streaming_never_garbles_the_line_being_typed_at_40_columns() {
	chat 40 tell me
	begin_reply
	type_text 'a draft that is longer than '
	stream 'Once upon a time there was a very '
	see 'a very'
	type_text 'one row 日本語'
	press C-a M-f
	stream 'long sentence'
	see_at_end 'Once upon a time there was a very long
sentence

@ working

> a draft that is longer than one row
  日本語'
	type_text ' rough'
	end_reply '[{type: "text", text: "Once upon a time there was a very long sentence"}]'
	see_idle $'a rough draft that is longer than one\n   row 日本語'
	assertEquals 'copies of the draft' 1 "$(screen | grep -c draft)"
	assertEquals 'cursor' 9 "$(term display -p '#{cursor_x}')"
}

test_enter_steers_and_later_follows_up() {
	mkfifo started release
	chat 80 begin
	runs 'echo >started; cat release'
	await started
	enter '/later then test'
	enter 'use tabs'
	see_at_end $'↳ queued: use tabs\n↳ queued for later: then test\n\n>'
	release release
	says 'Tabs.'
	assert_heard 'use tabs'
	says 'Tested.'
	see_at_end $'> use tabs\n\nTabs.\n\n> then test\n\nTested.\n\n─\n\n>'
}

test_a_push_wakes_an_idle_chat_without_naming_it() {
	chat 80
	type_text draft
	run pi-queue push 'wake up'
	assert_status 0
	says Awake.
	see_at_end $'> wake up\n\nAwake.\n\n─\n\n> draft'
	echo 'and again' >s.jsonl.d/follow-up
	says Again.
	see_at_end $'Again.\n\n─\n\n> draft'
}

test_a_message_pushed_as_the_run_ends_starts_the_next() {
	chat 80 --listen 'cat >/dev/null; mkdir once 2>/dev/null && pi-queue push -q late; :' begin
	says First.
	says Second.
	see_at_end $'> late\n\nSecond.\n\n─\n\n>'
}

test_ctrl_c_aborts_the_run_keeps_the_draft_and_holds_the_queue() {
	mkfifo started
	chat 80 begin
	runs 'echo $$ >tool.pid; echo >started; exec sleep 600'
	await started
	enter 'queued'
	type_text draft
	press C-c
	see_at_end $'drops it.\n↳ queued: queued\n\n> draft'
	see '■ aborted'
	assertTrue 'the tool ended' "has_ended $(cat tool.pid)"
	press C-c Enter
	says Sent.
	assert_heard queued
	see_idle
}

test_a_failed_run_holds_the_queue_until_another_message_comes() {
	chat 80 begin
	begin_reply
	pi-queue push -f first
	echo '{"type":"error","error":{"errorMessage":"no credit"}}' >&3
	exec 3>&-
	see '✗ no credit'
	see_at_end $'drops it.\n↳ queued for later: first\n\n>'
	assertEquals 'times shown' 1 "$(screen | grep -c 'no credit')"
	pi-queue push -q second
	says Two.
	assert_heard second
	says One.
	see_at_end $'> first\n\nOne.\n\n─\n\n>'
}

test_a_run_that_leaves_its_message_queued_is_not_repeated() {
	chat 80 --stop-after-turn 'echo "{\"stop\":true}"' begin
	runs 'pi-queue push -fq -s ./s.jsonl more'
	runs true
	see_at_end $'drops it.\n↳ queued for later: more\n\n>'
}

test_nor_is_that_run_repeated_when_the_idle_server_looks_at_its_queues() {
	chat 80 --stop-after-turn 'echo "{\"stop\":true}"' --queue-cmd 'echo >>looks; echo {}' begin
	runs 'pi-queue push -fq -s ./s.jsonl more'
	runs true
	see 'drops it.'
	: >looks
	eventually 'the server did not look twice' eval '[ -e request.next ] || (($(wc -l <looks) >= 2))'
	see_at_end $'drops it.\n↳ queued for later: more\n\n>'
}

test_a_gate_asks_in_place_of_the_prompt_and_the_draft_comes_back() {
	chat 40 --before-tool "$gate" begin
	type_text 'my draft'
	see 'my draft'
	runs 'touch allowed'
	see_at_end $'Run this?\n  touch allowed\n\n@ bash touch allowed\n\n[y/N]'
	enter y
	runs 'touch refused'
	see_at_end $'touch refused\n\n[y/N]'
	enter n
	says Fine.
	see_idle 'my draft'
	see $'[y/N] y\n\n✓ bash touch allowed'
	see $'[y/N] n\n\n✗ bash touch refused\n  │ refused'
	assertEquals allowed "$(ls allowed refused 2>/dev/null)"
}

test_a_question_stays_open_while_large_events_catch_up() {
	chat 80 --before-tool 'printf "Allow? " >/dev/tty; read -r answer </dev/tty; echo "$answer" >answer' begin
	begin_reply
	end_reply '[{type: "toolCall", id: "1", name: "write", arguments: {path: "f", content: ("x\n" * 500000)}}]' toolUse
	see '@ write f'
	eventually 'no question' eval '[[ $(screen) == *"?" ]]'
	enter yes
	says Written.
	assertEquals yes "$(cat answer)"
}

test_ctrl_c_at_a_question_aborts_the_run() {
	chat 80 --before-tool "$gate" begin
	runs 'touch ran'
	see_at_end '[y/N]'
	press C-c
	see_idle
	assertFalse 'the tool ran' '[ -e ran ]'
}

test_a_question_that_is_given_up_does_not_take_the_next_line() {
	chat 80 --before-tool 'printf "Hello\033[2J? " >/dev/tty' begin
	runs true
	begin_reply
	see 'Hello␛[2J?'
	see_at_end $'@ working\n\n>'
	enter 'for the model'
	see 'queued: for the model'
}

test_nothing_is_left_running_however_the_chat_ends() {
	mkfifo started
	local ending process
	for ending in 'press C-d' 'kill -TERM $(cat chat.pid)' 'kill -KILL $(cat chat.pid)' close_screen; do
		launch 80 -s ./s.jsonl --llm-cmd "$model" begin
		runs 'echo >started; exec sleep 600'
		await started
		family=$(descendants "$(cat chat.pid)")
		assertContains "$(ps -o comm= -p "${family//$'\n'/,}")" pi-loop
		eval "$ending"
		for process in $family; do
			eventually "$ending left $(ps -o args= -p "$process")" has_ended "$process"
		done
	done
}

descendants() {
	local child
	echo "$1"
	for child in $(ps -o pid= --ppid "$1"); do descendants "$child"; done
}

test_a_line_for_a_session_that_another_run_holds_is_queued_for_it() {
	pi-loop -s ./s.jsonl --llm-cmd "$model" --no-stdin begin >/dev/null &
	track
	begin_reply
	chat 80
	see 'Another program is running this session'
	enter 'from the chat'
	see 'Your message was queued for that run.'
	assertNotContains "$(screen)" ✗
	end_reply '[{type: "text", text: "Done."}]'
	says Heard.
	assert_heard 'from the chat'
	finish "$pid"
}

test_a_killed_run_is_reported_and_the_chat_goes_on() {
	chat 80 begin
	begin_reply
	kill -KILL "$(child_named pi-loop)"
	see 'pi-loop was killed by signal 9'
	see_idle
}

test_what_a_stage_says_on_stderr_is_shown_above_the_prompt() {
	chat 80 --before-tool 'echo checking >&2' begin
	runs true
	begin_reply
	see checking
	see_at_end $'@ working\n\n>'
}

test_a_refused_run_says_why() {
	chat 80 @missing.txt
	see '✗ cannot read '
	see missing.txt
	enter hello
	says Hi.
	see_idle
}

test_a_line_whose_run_is_refused_can_be_sent_again() {
	chat 80 --tools nothing
	enter hello
	see_at_end $'Your message was not sent; Up recalls it.\n\n>'
	enter '/tools read'
	press Up Up Enter
	says Hi.
	assert_heard hello
}

test_a_system_prompt_from_a_pipe_serves_every_run() {
	mkfifo piped
	echo Piped >piped &
	track
	chat 80 --system-prompt ./piped
	for word in one two; do
		enter $word
		says "Heard $word."
		see "Heard $word."
		see_idle
		assert_jq Piped '.[0].systemPrompt[:5]' request
	done
}

test_a_line_steers_an_agent_that_has_another_queue_stage() {
	chat 80 --queue-cmd 'echo {}' begin
	begin_reply
	enter meanwhile
	eventually 'it was not queued' eval 'pi-queue list -s ./s.jsonl | grep -q meanwhile'
	end_reply '[{type: "text", text: "Done."}]'
	says Heard.
	assert_jq '["begin","meanwhile"]' '.[0].messages | map(select(.role == "user").content[0].text)' request
	see_idle
}

test_context_is_added_once_and_retry_starts_the_first_run() {
	printf '%s\n' '{"role":"user","content":"earlier"}' \
		'{"role":"assistant","content":[],"stopReason":"error","errorMessage":"busy"}' >context.jsonl
	chat 80 --context context.jsonl --retry --no-stdin
	says Now.
	see_idle
	enter next
	says Next.
	assert_jq '["user","assistant","user"]' '.[0].messages | map(.role)' request
}

test_a_bad_context_is_refused_and_leaves_no_session() {
	echo notes >notes.txt
	local file
	for file in notes.txt missing -; do
		close_screen
		open_screen 80 "pi-chat --context $file 2>err"
		see_exit 2
		assert_has err "--context $file: "
	done
	assertEquals '' "$(find "$HOME" ! -type d)"
}

test_ctrl_z_stops_the_run_until_fg_and_a_kill_meanwhile_ends_it() {
	local loop
	open_screen 80 'PS1="$ " bash --norc -i'
	printf 'echo $$ >chat.pid; exec pi-chat --llm-cmd %q begin' "$model" >launch
	enter 'bash launch'
	begin_reply
	loop=$(child_named pi-loop)
	press C-z
	eventually 'the run was not stopped' is_stopped "$loop"
	end_reply '[{type: "toolCall", id: "1", name: "bash", arguments: {command: "echo ran"}}]' toolUse
	see Stopped
	enter fg
	begin_reply
	assert_heard ran
	press C-z
	eventually 'the run was not stopped again' is_stopped "$loop"
	kill -KILL "$(cat chat.pid)"
	eventually 'the run was left' has_ended "$loop"
}

is_stopped() {
	[[ $(ps -o stat= -p "$1") == T* ]]
}

test_no_session_keeps_the_conversation_but_leaves_no_file() {
	launch 80 --no-session --llm-cmd "$model"
	enter one
	says One.
	see_idle
	enter two
	says Two.
	assert_jq 3 '.[0].messages | length' request
	enter /quit
	see_exit 0
	assertEquals '' "$(find "$TMPDIR" "$HOME" ! -type d)"
}

test_leaving_says_that_messages_are_still_queued() {
	chat 80 begin
	begin_reply
	enter '/later tidy up'
	see 'queued for later'
	press C-d
	see_exit 0
	see 'messages are still queued'
}

test_a_chat_without_a_message_leaves_no_session() {
	launch 80 --llm-cmd "$model"
	press C-d
	see_exit 0
	assertEquals '' "$(find "$HOME" ! -type d)"
}

test_continuing_shows_the_last_exchange() {
	launch 80 --llm-cmd "$model" remember this
	says Noted.
	see_idle
	press C-d
	see_exit 0
	launch 80 --llm-cmd "$model" -c
	see_at_end $'2 messages so far · /help\n\n> remember this\n\nNoted.\n\n>'
}

test_a_file_that_is_not_a_session_is_refused_at_once() {
	echo notes >notes.txt
	open_screen 80 'pi-chat -s ./notes.txt 2>err'
	see_exit 1
	assert_has err notes.txt
	assertEquals notes "$(cat notes.txt)"
}

test_the_chat_ends_cleanly_if_its_renderer_dies() {
	chat 80
	kill -KILL "$(child_named pi-render)"
	see_exit 1
	see 'pi-render was killed by signal 9'
	assertEquals 'terminal modes' "$(cat modes.before)" "$(cat modes.after)"
}

child_named() {
	ps -o pid=,comm= --ppid "$(cat chat.pid)" | awk -v name="$1" '$2 == name { print $1 }'
}

test_it_needs_a_terminal() {
	run pi-chat
	assert_refused 2 "use 'pi-loop -p'"
	open_screen 80 'TERM=dumb pi-chat'
	see_exit 2
}

. shunit2
