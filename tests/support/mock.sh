# shellcheck shell=bash
# Sourced by the torture test and the benchmarks: a scratch folder that goes at exit, the programs
# on PATH, a running tests/helpers/mock-provider, and ways to look at a tree of processes.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(cd "$root" && cd "${BUILD:-build}" && pwd) || exit 1
PATH=$build/bin:$build/tests/helpers:$PATH
# shellcheck disable=SC2034 # for those who source this
apis=(openai-completions anthropic-messages openai-responses google-generative-ai)

scratch=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$scratch"' EXIT
export HOME=$scratch LC_ALL=C.UTF-8
for name in $(compgen -e); do
	case ${name^^} in *_API_KEY | *_TOKEN | *_PROXY | PI_* | XDG_* | BASH_ENV) unset "$name" ;; esac
done
cd "$scratch" || exit 1

mkfifo announced
mock-provider >announced &
read -r port <announced || exit 1

# use_mock API SCRIPT: sets $agent to the command that runs an agent against that script.
use_mock() {
	# shellcheck disable=SC2034 # for those who source this
	agent=(pi-loop --no-stdin --model mock --api "$1" --base-url "http://127.0.0.1:$port/$2")
}

# children PID, family PID...: the second prints the processes and all that descend from them.
children() {
	local pids=()
	read -ra pids 2>/dev/null <"/proc/$1/task/$1/children"
	echo "${pids[*]}"
}

family() {
	local pid pids
	for pid; do
		echo "$pid"
		pids=()
		read -ra pids 2>/dev/null <"/proc/$pid/task/$pid/children"
		family "${pids[@]}"
	done
}
