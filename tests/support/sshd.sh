# shellcheck shell=bash
# Other machines, played by an sshd of our own on loopback and reached through ./ssh.conf.
# shellcheck disable=SC2154 # the variables are shared with harness.sh

sshd_has_spoken() {
	grep -qs 'Server listening' "$scratch/sshd.log" || has_ended "$pid"
}

# start_sshd HOST...: one sshd, as $pid, for these hosts, whose homes are folders of those names.
start_sshd() {
	local sshd host port
	sshd=$(PATH=$PATH:/usr/sbin command -v sshd) || { skip 'sshd is not installed' && return 1; }
	[ "$UID" -ne 0 ] || mkdir -p /run/sshd # which root's sshd needs, and its service would make
	[ -e host_key ] || ssh-keygen -q -t ed25519 -N '' -f host_key
	for host; do
		[ ! -e "$host.key" ] || continue
		mkdir -p "$host"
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
	printf '%s\n' "Host $*" "Port $port" >"$1.port"
	printf '%s\n' "Include $dir/*.port" 'HostName 127.0.0.1' "IdentityFile $dir/%n.key" 'IdentitiesOnly yes' \
		'IdentityAgent none' 'BatchMode yes' "UserKnownHostsFile $dir/known" 'KexAlgorithms curve25519-sha256' >ssh.conf
	echo "[127.0.0.1]:$port $(cat host_key.pub)" >>known
	! has_ended "$pid" && ssh -F ssh.conf "$1" true 2>>err ||
		! skip "sshd cannot serve us: $(cat "$scratch/sshd.log" err | tr '\r\n' '  ')"
}

needs_parallel() {
	parallel --version 2>/dev/null | grep -q GNU || ! skip 'GNU parallel is not installed'
}
