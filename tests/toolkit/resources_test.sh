#!/usr/bin/env bash
# Every program with too little: few descriptors, no output, no home, no disk, no init.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/llm.sh
. "$root/tests/support/llm.sh"

before_each() {
	# The leak checker needs descriptors of its own, and these programs exit in mid-work.
	ASAN_OPTIONS+=:detect_leaks=0
}

# Sets $jobs to a line of shell for each program but pi-chat, which needs a terminal. Each prints
# the word "proof" if it did its work.
prepare_jobs() {
	serve
	whole openai-completions proof | respond any 200
	say proof >answer
	user proof >message
	echo '{"type":"list"}' >list
	echo '{"type":"take","queue":"steer"}' >take
	echo '{"type":"get_messages"}' >query
	pi-ctl -s proof.jsonl append <message
	pi-queue push -q -s proof.jsonl proof
	jobs=("pi-loop --no-session --no-stdin --llm-cmd 'cat answer' go"
		"pi-llm --base-url $url -m m go"
		"pi-tool read '{\"path\":\"message\"}'"
		"pi-mcp mcp-server '{\"tools\":[\"proof\"]}' <list"
		'pi-render message'
		'pi-prompt proof'
		"pi-compact --llm-cmd 'cat answer' <message"
		"pi-rpc --session proof.jsonl --llm-cmd 'cat answer' <query"
		'pi-queue list -s proof.jsonl'
		'pi-queue path -s proof.jsonl'
		'pi-queue serve -s proof.jsonl <take'
		'pi-ctl -s proof.jsonl messages')
}

test_no_program_needs_a_home_standard_error_or_unused_input() {
	prepare_jobs
	for job in "${jobs[@]}"; do
		run env -u HOME bash -c "exec <&- 2>&-; $job"
		assertEquals "$job" 0 "$status"
		assert_has out proof
	done
	assert_transcript user:proof proof.jsonl
}

test_output_that_is_closed_or_full_is_an_error_that_says_so() {
	prepare_jobs
	for job in "${jobs[@]}" 'pi-chat --help'; do
		for output in '&-' /dev/full; do
			run bash -c "$job >$output"
			assertEquals "$job >$output" 1 "$status"
			assert_has err 'cannot write to standard output'
		done
	done
	assert_transcript user:proof proof.jsonl
}

# with_descriptors N SHELL_CODE: as `run`. The shell itself is spared.
with_descriptors() {
	RUN_MARK=$scratch run bash -c "exec prlimit --nofile=$1 $2"
}

test_with_few_descriptors_a_program_does_its_work_or_says_why_not() {
	prepare_jobs
	for job in "${jobs[@]}"; do
		for ((limit = 5; limit < 64; limit += 1 + limit / 12)); do
			with_descriptors $limit "$job"
			[ "$status" != 0 ] || ! grep -q proof out || continue 2
			assertTrue "$job, with $limit: status $status" "[ $status -le 2 ]"
			# libcurl does not say why it has no socket.
			grep -qE 'Too many open files|Failed to connect' out err ||
				fail "$job, with $limit: $(cat out err)"
		done
		fail "$job never worked: $(cat err)"
	done
	assert_nothing_left
}

test_with_few_descriptors_a_running_agent_is_not_taken_for_idle() {
	script "$(held_call)"
	start_loop go
	await started
	with_descriptors 4 'pi-ctl -s s.jsonl wait'
	assert_refused 1 'Too many open files'
	release go
	finish "$pid"
}

test_an_agent_with_no_descriptor_left_sleeps_and_answers_later() {
	script "$(held_call)"
	start_loop go
	await started
	local first_free=0
	while [ -L "/proc/$pid/fd/$first_free" ]; do first_free=$((first_free + 1)); done
	prlimit --pid "$pid" --nofile="$first_free:"
	pi-ctl -s s.jsonl set name later
	eventually 'it spins' grep -q '^State:.S' "/proc/$pid/status"
	prlimit --pid "$pid" --nofile=256:
	run pi-ctl -s s.jsonl state
	assert_jq later '.[0].sessionName'
	release go
	finish "$pid"
	assert_status 0
}

# on_small_disk SHELL_CODE: as `run`, with the state folder on a tmpfs, "disk", that only it sees.
on_small_disk() {
	mkdir disk
	if ! unshare -rm mount -t tmpfs none disk 2>/dev/null; then
		skip 'needs a mount namespace'
		return 1
	fi
	XDG_STATE_HOME=$dir/disk model=$model run unshare -rm bash -c \
		"mount -t tmpfs -o size=1m none disk && exec 2>&1 && $1"
}

test_a_full_disk_is_reported_by_every_writer_and_loses_nothing() {
	script
	on_small_disk 'pi-loop -p -s a --llm-cmd "$model" one >/dev/null; pi-queue push -qf -s a kept
		cat /dev/zero >disk/ballast 2>/dev/null
		pi-queue push -s a more || echo $?
		pi-ctl -s a set name full || echo $?
		pi-ctl -s a append "{\"role\":\"note\"}" || echo $?
		pi-ctl -s a fork b || echo $?
		pi-loop -p -s a --llm-cmd "$model" "$(printf %070000d 0)" || echo $?
		pi-loop -p --llm-cmd "$model" new || echo $?
		rm disk/ballast
		pi-loop -p -s a --llm-cmd "$model" two >/dev/null; cp disk/*/sessions/a.jsonl s.jsonl' || return 0
	assertEquals "$(cat out)" '6 6' "$(grep -c 'No space left' out) $(grep -cx 1 out)"
	assert_transcript 'user:one assistant:done user:two assistant:done user:kept assistant:done'
}

test_a_read_only_state_folder_can_be_read_and_a_path_still_runs() {
	script "$(fails broken)"
	on_small_disk 'pi-loop -p -s a --llm-cmd "$model" one 2>/dev/null; pi-queue push -q -s a kept
		mount -o bind,ro disk disk
		pi-ctl -s a state | jq -c "[.messageCount, .pendingMessageCount, .status]"
		pi-ctl -s a wait; echo $?
		pi-loop -p -s s.jsonl --llm-cmd "$model" two
		pi-loop -p --llm-cmd "$model" three 2>refused; echo $?' || return 0
	assertEquals '[2,1,1] 1 done 1' "$(xargs <out)"
	assert_has refused 'Read-only file system; choose another session with -s'
}

test_a_change_that_fits_the_spool_but_not_the_session_is_taken_back() {
	local text
	text=$(printf %03000d 0)
	user "$text" | pi-ctl -s s.jsonl append
	run prlimit --fsize=4096 pi-ctl -s s.jsonl append "$(user "$text")"
	assert_refused 1 'nothing was changed'
	script
	loop go
	assert_transcript "user:$text user:go assistant:done"
}

test_a_push_that_stops_halfway_says_how_far_it_came() {
	run prlimit --fsize=1024 pi-queue push -s s.jsonl --json "$(user one)"$'\n'"$(user "$(printf %03000d 0)")"
	assert_refused 1 'only the first 1 of'
	run pi-queue list -s s.jsonl
	assert_jq '["one"]' 'map(.message.content)'
}

test_a_spool_that_cannot_be_read_is_not_taken_for_an_empty_one() {
	user one | pi-ctl -s job append
	local spool=$HOME/.local/state/pi-toolkit/sessions/job.jsonl.d/spool
	rmdir "$spool" && touch "$spool"
	for job in 'pi-queue list' 'pi-queue wait' 'pi-ctl reset' 'pi-loop --llm-cmd true go'; do
		run bash -c "$job -s job"
		assert_status 1
		assert_has err 'Not a directory'
	done
	run pi-ctl list --json
	assert_jq '[null]' 'map(.pendingMessageCount)'
}

test_as_the_first_process_of_a_container_the_loop_reaps_orphans() {
	unshare -Urpf --mount-proc true 2>/dev/null || { skip 'no user namespaces' && return; }
	# shellcheck disable=SC2016 # for the tool's shell
	script "$(bash_calls '(sleep 0.05 & echo $! >orphan); timeout 20 tail -s 0.02 --pid "$(cat orphan)" -f /dev/null && echo reaped')"
	run unshare -Urpf --mount-proc pi-loop -s s.jsonl --llm-cmd "$model" go
	assert_status 0
	assert_jq reaped "$RESULTS | .[0].content[0].text | rtrimstr(\"\\n\")"
}

. shunit2
