# shellcheck shell=bash
# What the suites of pi-mcp share.

# shellcheck disable=SC2034 # for the suites
list='{"type":"list"}' texts='map(select(.type == "result") | .content[0].text)'

# call ID NAME [ARGUMENTS]
call() {
	printf '{"type":"toolCall","id":"%s","name":"%s","arguments":%s}\n' "$1" "$2" "${3:-"{}"}"
}

# start_bridge ARGUMENT...: a resident pi-mcp that reads descriptor 7 and writes the file out.
start_bridge() {
	mkfifo requests
	: >out
	pi-mcp "$@" <requests >out 2>err &
	track
	exec 7>requests
}

# await_reply TYPE ID
await_reply() {
	eventually "no $1 for call $2" grep -q "^{\"type\":\"$1\",\"toolCallId\":\"$2\"" out
}

# ask ID NAME [ARGUMENTS]: calls the resident one, and waits for the result.
ask() {
	call "$@" >&7
	await_reply result "$1"
}

end_bridge() {
	exec 7>&-
	finish "${pid:?}"
}
