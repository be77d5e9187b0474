# shellcheck shell=bash
# Sourced first by every suite; a suite ends with `. shunit2`. Each test runs in a fresh folder,
# $dir, with a home of its own, no keys, and the programs and test helpers first on PATH.
# One test alone: bash tests/pi-loop/loop_test.sh -- test_name

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(cd "$root" && cd "${BUILD:-build}" && pwd)
# shellcheck disable=SC2034 # for the suites
examples=$root/man/examples
PATH=$build/bin:$build/tests/helpers:$root/tests/helpers:$PATH:/usr/share/shunit2
# shellcheck disable=SC2034 # shunit2 finds the tests by reading this file, from any directory
SHUNIT_PARENT=$(realpath "$0")
export LC_ALL=C.UTF-8

unset_settings() {
	for name in $(compgen -e); do
		case ${name^^} in
		*_API_KEY | *_TOKEN | *_BASE_URL | *_PROXY | AWS_* | AZURE_* | CLOUDFLARE_* | GOOGLE_* | GCLOUD_* | CLOUDSDK_* | BROWSER | PI_* | XDG_* | NO_COLOR | TMUX* | MAKE*) unset "$name" ;;
		esac
	done
}
unset_settings

# A suite may define before_each and after_each.
setUp() {
	scratch=$(realpath "$(mktemp -d "$SHUNIT_TMPDIR/XXXXXX")")
	dir=$scratch/work
	export HOME=$scratch/home TMPDIR=$scratch/tmp
	export ASAN_OPTIONS=log_path=$scratch/sanitizer UBSAN_OPTIONS=log_path=$scratch/sanitizer
	mkdir "$dir" "$HOME" "$TMPDIR"
	cd "$dir" || exit 1
	started=()
	! declare -F before_each >/dev/null || before_each
}

tearDown() {
	[ -n "${scratch-}" ] || return 0
	! declare -F after_each >/dev/null || after_each
	local pid
	for pid in "${started[@]}"; do
		# Only a child that has not been waited for: any other id may be someone else's by now.
		if jobs -p | grep -qx "$pid"; then
			kill -KILL "$pid"
			wait "$pid"
		fi
	done 2>/dev/null
	# A report from any process fails the test, even one whose status nobody looks at.
	if grep -qsE 'ERROR: |runtime error' "$scratch"/sanitizer.*; then
		fail "a sanitizer reported: $(cat "$scratch"/sanitizer.*)"
	fi
	cd "$root" && chmod -R u+rwx "$scratch" && rm -rf "$scratch"
	scratch=
}

# Call right after starting something with &: sets $pid, and ends it if the test does not.
track() {
	pid=$!
	started+=("$pid")
}

# run COMMAND...: leaves its output in the files out and err, and its exit status in $status.
# Like every timeout here, this one only turns a hang into a failure.
run() {
	timeout -k 3 60 "$@" >out 2>err
	status=$?
}

# limited KIB COMMAND...: `run`, where no file but out and err can grow past that size.
limited() {
	run bash -c 'set -o pipefail; { (ulimit -f "$0" && exec "$@") 2>&1 >&3 | cat >&2; } 3>&1 | cat' "$@"
}

# traced STRACE_OPTION... COMMAND...: `run` under strace, which writes the file trace. The leak
# checker can't work under a tracer.
traced() {
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 run strace -fqqy -o trace "$@"
}

# A sanitizer or an emulator needs much address space, and its report of that is no finding.
can_cap_memory() {
	bash -c 'ulimit -v 100000 && ASAN_OPTIONS= UBSAN_OPTIONS= pi-tool --version; exit' >/dev/null 2>&1
}

# finish PID: waits for a tracked process and sets $status.
finish() {
	eventually "process $1 did not end" has_ended "$1" || kill -KILL "$1"
	wait "$1" 2>/dev/null
	status=$?
}

has_ended() {
	[[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

# A FIFO orders two processes: one runs `echo >NAME` or `cat NAME`, and the test meets it there.
await() {
	timeout 30 cat "$1" >/dev/null || fail "nothing was written to $1"
}

release() {
	timeout 30 tee "$1" </dev/null || fail "nothing was waiting on $1"
}

# eventually MESSAGE COMMAND...: for states that nothing announces, such as a screen's contents.
eventually() {
	local message=$1 deadline=$((SECONDS + 30))
	shift
	until "$@"; do
		if ((SECONDS > deadline)); then
			fail "$message"
			return 1
		fi
		sleep 0.02
	done
}

# user TEXT...: a user message for each.
user() {
	printf '{"role":"user","content":"%s"}\n' "$@"
}

# skip REASON; return
skip() {
	echo "SKIP: $1"
}

needs_bubblewrap() {
	local why
	why=$(bwrap --unshare-all --ro-bind / / --proc /proc true 2>&1) ||
		! skip "bubblewrap cannot run: $why"
}

assert_status() {
	assertEquals "exit status (stderr: $(head -c 600 err 2>/dev/null))" "$1" "$status"
}

# assert_jq EXPECTED FILTER [FILE]: the filter gets all records of FILE (out) as one array.
assert_jq() {
	assertEquals "$2" "$1" "$(jq -crs "$2" "${3:-out}")"
}

# assert_has FILE TEXT, assert_lacks FILE TEXT
assert_has() {
	grep -qaF -- "$2" "$1" || fail "$1 lacks '$2': $(head -c 1500 "$1")"
}

assert_lacks() {
	! grep -qaF -- "$2" "$1" || fail "$1 has '$2': $(head -c 1500 "$1")"
}

# assert_refused STATUS TEXT: nothing on stdout, and one line on stderr that has TEXT.
assert_refused() {
	assert_status "$1"
	assertEquals 'stdout' '' "$(head -c 600 out)"
	assertEquals "lines on stderr: $(head -c 600 err)" 1 "$(wc -l <err)"
	assert_has err "$2"
}
