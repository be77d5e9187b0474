#!/usr/bin/env bash
# The fleet recipe at size: 200 tasks on two hosts, one of which dies midway.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/sshd.sh"

family() {
	local child
	echo "$1"
	for child in $(ps -o pid= --ppid "$1"); do
		family "$child"
	done
}

all_four_hang() {
	[ "$(grep -sc '' two/hanging)" = 4 ]
}

test_a_host_that_dies_costs_no_task_twice() {
	needs_parallel && start_sshd one && start_sshd two || return 0
	local second=$pid fleet=("$examples/fleet" tasks 'one,two' --llm-cmd "$dir/model")
	export PARALLEL_SSH="ssh -F $dir/ssh.conf"
	cat >model <<-'END'
		#!/bin/sh
		task=$(grep -o 'task [0-9]*' | cut -c 6- | xargs)
		[ ! -e doomed ] || [ "$task" -le 100 ] || { echo >>hanging && exec sleep 600; }
		echo "$task" >>answered
		echo '{"type":"done","message":{"content":"'"$task"'","usage":{"cost":{"total":0.01}}}}'
	END
	chmod +x model
	seq 200 | sed 's/.*/t&\ttask &/' >tasks
	touch two/doomed
	timeout 400 "${fleet[@]}" >first 2>err &
	track
	until all_four_hang || has_ended "$pid"; do sleep 0.1; done
	# shellcheck disable=SC2046 # a word for each process
	{ kill -KILL $(family "$second") && wait "$second"; } 2>/dev/null
	wait "$pid"
	assertEquals 'the first pass' '1 150' "$? $(wc -l <first)"
	assert_has err '100 of 200 sessions report a cost of $1'

	rm two/doomed
	start_sshd two
	timeout 400 "${fleet[@]}" >second 2>err
	assertEquals 'the second pass' '0 50' "$? $(wc -l <second)"
	assertEquals "$(seq 200 | sed 's/.*/t&\t&/' | sort)" "$(sort first second)"

	rm tasks.*.log
	timeout 400 "${fleet[@]}" >third 2>err
	assertEquals 'a pass over finished tasks' 0 $?
	assertEquals "$(sort first second)" "$(sort third)"
	assertEquals 'each was answered once' "$(seq 200)" "$(sort -n one/answered two/answered)"
	assertEquals 'fleet: 200 of 200 sessions report a cost of $2' "$(tail -n 1 err)"
}

. shunit2
