#!/usr/bin/env bash
# One list of what a tool can't reach, for both kinds of sandbox and for root and another user.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/sandbox.sh"
. "$root/tests/support/scripted.sh"

test_no_file_outside_the_project_can_be_read_or_changed() {
	needs_bubblewrap || return 0
	mkdir "$HOME/.ssh" ../beside && echo private | tee "$HOME/"{notes,.ssh/key} >../beside/file
	ln -s "$HOME/notes" link
	assert_fails_inside -- "grep private $HOME/notes" "grep private $HOME/.ssh/key" 'grep private link' \
		'cat ../beside/file' 'echo >>../beside/file' 'truncate -s 0 ../beside/file' 'rm ../beside/file' \
		'mv ../beside/file .' 'ln ../beside/file hard' "grep private /proc/*/root$HOME/notes" \
		'cat /etc/shadow' 'grep CapEff.*[1-9] /proc/self/status' ": >>$(command -v pi-sandbox)"
	inside "touch kept $HOME/new ../new; :"
	assertTrue "[ -e kept ] && [ ! -e $HOME/new ] && [ ! -e ../new ] && [ -s ../beside/file ]"
}

test_permissions_and_times_can_be_changed_only_in_the_project() {
	needs_bubblewrap || return 0
	mkdir ../shown && touch ../shown/file ../hidden && ln -s ../shown/file link && hand_over
	local before
	before=$(stat -c '%a %g %y' ../shown ../shown/file ../hidden)
	assert_fails_inside --allow read:../shown -- 'chmod 777 ../'{shown,hidden} 'chmod 600 link' 'touch -cd 2001-01-01 link' \
		'chgrp "$(id -g)" link' 'setfattr -n user.a link' "perl -e 'open F, q(link); chmod 0600, *F or die'"
	assertEquals "$before" "$(stat -c '%a %g %y' ../shown ../shown/file ../hidden)"
	assert_same 'cd "$(mktemp -d -p .)"; mkdir d; touch -d 2001-01-01 d/a ~/a; chmod 751 d/a ~/a; ln -s /usr d/l; touch -hd 2002-01-01 d/l
		chgrp -h "$(id -g)" d/*; cp -a d e; tar cf - e | tar xf - -C d; install -m 640 -p d/a b; stat -c "%a %y" b d/e/* ~/a; rm ~/a'
}

test_a_trial_cannot_change_the_project() {
	needs_bubblewrap || return 0
	touch file
	inside --check '! touch new && ! chmod 600 file && cat file'
	assertEquals "0 ${KIND:-bubblewrap}" "$status $(cat out)"
}

test_no_other_process_can_be_read_or_signalled() {
	needs_bubblewrap || return 0
	MY_KEY=made-up "${as[@]}" sleep 600 &
	track
	MY_KEY=made-up assert_fails_inside -- "grep -a MY_KE[Y]= /proc/$pid/environ /proc/\$PPID/environ" \
		'env | grep MY_KEY' "kill -0 $pid" "ls /proc/$pid/fd/*/" "prlimit --pid $pid --nofile=9"
}

test_no_server_can_be_reached() {
	needs_bubblewrap || return 0
	serve http
	perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Local => "../socket", Listen => 5); sleep 600' &
	track
	eventually 'no socket' test -S ../socket
	local connect="perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => q(../socket)) or die'"
	assertTrue "$connect"
	assert_fails_inside -- ": </dev/tcp/127.0.0.1/$port" "$connect"
	assert_fails_inside --allow net -- "$connect"
	inside --allow net ": </dev/tcp/127.0.0.1/$port"
	assert_status 0
}

test_keys_stay_hidden_in_an_allowed_home() {
	needs_bubblewrap || return 0
	local file tries=()
	for file in .config/pi-toolkit/{keys,mcp.json} .cargo/credentials.toml .git-credentials .npmrc .pypirc \
		.pgpass .config/gh/hosts.yml .docker/config.json .kube/config .pi/agent/auth.json notes; do
		mkdir -p "$(dirname "$HOME/$file")" && echo made-up >"$HOME/$file" && tries+=("grep made-up $HOME/$file")
	done
	assert_fails_inside --allow 'read:~' -- "${tries[@]::${#tries[@]}-1}" "! ${tries[-1]}"
}

# start_held SCRIPT: runs it inside, and sets $holder to pi-sandbox once it has printed a line.
start_held() {
	rm -f held && mkfifo held && hand_over
	"${sandbox[@]}" bash -c "$1" >held 2>err &
	track
	exec 7<held
	read -rt 30 -u 7
	holder=$pid
	[ "${KIND-}" != landlock ] || holder=$(pgrep -P "$pid")
}

test_nothing_outlives_an_abort_or_a_kill() {
	needs_bubblewrap || return 0
	for signal in TERM KILL; do
		start_held '(trap "" TERM HUP; setsid sleep 600 &); echo; sleep 600'
		kill -$signal "$holder"
		timeout 30 cat <&7 || fail "a command outlived SIG$signal"
		finish "$pid"
	done 2>/dev/null
}

test_a_command_gets_signals_as_it_would_outside() {
	needs_bubblewrap || return 0
	start_held 'trap "echo tidied; exit 9" TERM; echo; sleep 600 & wait'
	local command
	command=$(ps -eo pid=,ppid= | awk -v top="$holder" '{ up[$1] = $2 } END {
		for (p in up) for (q = p; q > 1; q = up[q]) if (up[q] == top) printf "%s,", p; print top }')
	# shellcheck disable=SC2317 # `eventually` calls it
	shell_is() { ps -o stat=,comm= -p "$command" | grep -q "^$1.* bash$"; }
	kill -TSTP "$holder" && eventually 'it did not stop' shell_is T
	kill -CONT "$holder" && eventually 'it did not go on' shell_is S
	kill -TERM "$holder"
	assertEquals tidied "$(timeout 30 cat <&7)"
	finish "$pid"
	assert_status 9
}

test_all_of_it_holds_for_an_ordinary_user() {
	repeat_as AS_USER=65534
}

test_all_of_it_holds_under_landlock() {
	needs_landlock || return 0
	repeat_as KIND=landlock
	repeat_as KIND=landlock AS_USER=65534
}

. shunit2
