#!/usr/bin/env bash
# The recipes that reach other machines, against an sshd of our own on loopback.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/support/tool.sh"

PATH=$examples:$PATH

sshd_has_spoken() {
	grep -qs 'Server listening' "$scratch/sshd.log" || has_ended "$pid"
}

# Serves the hosts "one" and "two", whose homes are folders of those names, through ./ssh.conf.
start_sshd() {
	local sshd host port
	sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || { skip 'sshd is not installed' && return 1; }
	[ "$UID" -ne 0 ] || mkdir -p /run/sshd # which root's sshd needs, and its service would make
	ssh-keygen -q -t ed25519 -N '' -f host_key
	for host in one two; do
		mkdir "$host"
		ssh-keygen -q -t ed25519 -N '' -f "$host.key"
		echo "export HOME='$dir/$host' PATH='$PATH'; cd && exec bash -c \"\$SSH_ORIGINAL_COMMAND\"" >"$host.sh"
		echo "command=\"exec sh '$dir/$host.sh'\" $(cat "$host.key.pub")" >>authorized
	done
	for _ in {1..5}; do
		port=$((20000 + RANDOM % 10000))
		rm -f "$scratch/sshd.log"
		"$sshd" -D -f /dev/null -E "$scratch/sshd.log" -h "$dir/host_key" -o "ListenAddress=127.0.0.1:$port" \
			-o "AuthorizedKeysFile=$dir/authorized" -o AuthenticationMethods=publickey \
			-o StrictModes=no -o PidFile=none -o PermitUserRC=no -o "SetEnv=HOME=$HOME" 2>err &
		track
		eventually 'sshd is silent' sshd_has_spoken
		has_ended "$pid" || break
	done
	printf '%s\n' 'HostName 127.0.0.1' "Port $port" "IdentityFile $dir/%n.key" 'IdentitiesOnly yes' \
		'IdentityAgent none' 'BatchMode yes' "UserKnownHostsFile $dir/known" 'KexAlgorithms curve25519-sha256' >ssh.conf
	echo "[127.0.0.1]:$port $(cat host_key.pub)" >known
	! has_ended "$pid" && ssh -F ssh.conf one true 2>>err ||
		! skip "sshd cannot serve us: $(cat "$scratch/sshd.log" err | tr '\r\n' '  ')"
}

test_tools_run_on_the_other_machine() {
	start_sshd || return 0
	script "$(calls write '{"path":"f","content":"far"}' bash '{"command":"cat f"}')"
	loop --tool-cmd 'ssh -F ssh.conf one pi-tool' go
	assert_jq far "$RESULTS | .[1] | $TEXT"
	assert_bytes one/f far

	mkdir "two/it's here"
	rm request.*
	loop --tool-cmd "resident:remote \"it's here\" -F ssh.conf two" go
	assert_bytes "two/it's here/f" far
	assertFalse '[ -e f ]'
}

test_an_abort_or_a_kill_ends_the_remote_command() {
	start_sshd || return 0
	mkfifo one/begun
	for signal in INT KILL; do
		script "$(bash_calls 'sleep 600 & echo $! >child; echo >begun; wait')"
		start_loop --tool-cmd 'ssh -F ssh.conf one pi-tool' go
		await one/begun
		kill "-$signal" "$pid"
		finish "$pid"
		assert_dies one/child
	done 2>/dev/null
}

needs_parallel() {
	parallel --version 2>/dev/null | grep -q GNU || ! skip 'GNU parallel is not installed'
}

test_a_fleet_spreads_tasks_over_hosts_and_resumes_only_the_unfinished() {
	needs_parallel && start_sshd || return 0
	cat >model <<-END
		#!/bin/sh
		echo >>asked
		[ ! -e broken ] && jq -c '{type: "done", message: {content: (.messages | map($TEXT) | join("+"))}}'
	END
	chmod +x model
	printf '%s\t%s\n' a "it's \$(one)" b 'task two' c '@three' >tasks
	touch two/broken
	PARALLEL_SSH="ssh -F $dir/ssh.conf" run fleet tasks one,two --llm-cmd "$dir/model"
	assert_status 1
	assertEquals $'a\tit\'s $(one)\nc\t@three' "$(sort out)"

	rm two/broken
	PARALLEL_SSH="ssh -F $dir/ssh.conf" run fleet tasks one,two --llm-cmd "$dir/model"
	assert_status 0
	assertEquals 'the prompt is there once' $'b\ttask two' "$(cat out)"
	assertEquals 2 "$(wc -l <one/asked)"
	assertTrue '[ -e two/.local/state/pi-toolkit/sessions/b.jsonl ]'
}

test_an_interrupted_fleet_ends_its_agents_and_later_goes_on() {
	needs_parallel && start_sshd || return 0
	mkfifo one/begun
	printf 'a\tgo\n' >tasks
	script "$(bash_calls 'echo $$ >shell; echo >begun; exec sleep 600')" "$(say finished)"
	PARALLEL_SSH="ssh -F $dir/ssh.conf" fleet tasks one --llm-cmd "$model" >out 2>err &
	track
	await one/begun
	kill -TERM "$pid"
	finish "$pid"
	assert_dies one/shell
	HOME=$dir/one run pi-ctl -s a wait
	PARALLEL_SSH="ssh -F $dir/ssh.conf" run fleet tasks one --llm-cmd "$model"
	assertEquals $'a\tfinished' "$(cat out)"
}

. shunit2
