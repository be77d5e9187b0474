# shellcheck shell=bash
# For the suites of pi-tool.

# shellcheck disable=SC2034 # one red pixel, for the suites
PNG=iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAAD0lEQVR4AQEEAPv/AP8AAAMBAQCNHeWCAAAAAElFTkSuQmCC

# tool NAME JSON: as `run`, and leaves the text of the result in the file text and in $text.
tool() {
	run pi-tool "$@"
	read_result
}

read_result() {
	jq -j 'select(.type == "result") | .content[].text // empty' out >text
	text=$(tr -d '\0' <text)
}

# request ID NAME JSON
request() {
	printf '{"type":"toolCall","id":"%s","name":"%s","arguments":%s}\n' "$@"
}

# shell_request ID COMMAND [TIMEOUT]
shell_request() {
	local command=${2//\\/\\\\}
	request "$1" bash "{\"command\":\"${command//\"/\\\"}\"${3:+,\"timeout\":$3}}"
}

# shell COMMAND [TIMEOUT]: as `tool`.
shell() {
	shell_request id "$@" >call.json
	run pi-tool <call.json
	read_result
}

# assert_error TEXT
assert_error() {
	assert_status 1
	assert_has out '"isError":true}'
	assert_has text "$1"
}

# assert_text TEXT: a success with this text, final newlines aside.
assert_text() {
	assert_status 0
	assertEquals "$1" "$text"
}

# assert_bytes FILE FORMAT
assert_bytes() {
	assertEquals "$(printf '%b' "$2" | od -An -c)" "$(od -An -c "$1")"
}

# assert_dies PID_FILE
assert_dies() {
	eventually "the process in $1 lives on" has_ended "$(cat "$1")" || kill -KILL "$(cat "$1")"
}

# capped COMMAND...: as `run`, in 100 MB of address space.
capped() {
	if can_cap_memory; then
		run bash -c 'ulimit -v 100000 && exec "$@"' - "$@"
	else
		run "$@"
	fi
	read_result
}
