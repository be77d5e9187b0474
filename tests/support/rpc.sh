# shellcheck shell=bash
# What the suites of pi-rpc share: a client, and a model that does as it is told.

# "run COMMAND" makes it call bash, "flaky" is a transient error, and anything else is repeated.
obedient_model='(.messages[-1].content | strings // .[0].text) as $text
	| if $text == "flaky" then {type: "error", errorKind: "transient", error: {errorMessage: "busy"}}
	else {type: "done", message: (if $text | startswith("run ")
		then {stopReason: "toolUse", content: [{type: "toolCall", id: "c", name: "bash", arguments: {command: $text[4:]}}]}
		else {content: [{type: "text", text: "heard \($text[:40])"}]} end)} end'

before_each() {
	mkfifo started gate
	echo "$obedient_model" >model.jq
	model=(--llm-cmd 'tee -a requests | jq -c -f model.jq')
}

after_each() {
	[ -z "${serving-}" ] || end_rpc
}

# start_rpc OPTION...: with ${model[@]}. It reads descriptor 7, and writes the file out.
start_rpc() {
	rm -f commands && mkfifo commands
	: >out 2>err
	pi-rpc "${model[@]}" "$@" <commands >out 2>err &
	track
	exec 7>commands
	serving=${pid:?} last_id=0
}

end_rpc() {
	exec 7>&-
	finish "$serving"
	serving=
}

# send TYPE [MEMBERS]: commands have the ids 1, 2, ...
send() {
	((++last_id))
	(echo "{\"id\":\"$last_id\",\"type\":\"$1\"${2:+,$2}}" >&7) # SIGPIPE must not end the suite
}

# await_response ID: leaves it in the file response.
await_response() {
	eventually "no response $1: $(<err)" grep "^{\"id\":\"$1\",\"type\":\"response\"" out >found
	# Again, in case the line was still being written.
	eventually 'half a line' jq -c "select(.id == \"$1\" and .type == \"response\")" out >response 2>/dev/null
}

count_events() {
	grep -c "^{\"type\":\"$1\"" out
}

has_events() {
	(($(count_events "$1") >= $2))
}

# await_event TYPE [COUNT]
await_event() {
	eventually "no $1: $(<err)" has_events "$1" "${2:-1}"
}

# ask TYPE [MEMBERS]: a command that must succeed.
ask() {
	send "$@"
	await_response $last_id
	assert_has response '"success":true'
}

# assert_data EXPECTED FILTER TYPE [MEMBERS]
assert_data() {
	ask "${@:3}"
	assert_jq "$1" ".[0].data | $2" response
}

# assert_fails REASON TYPE [MEMBERS]
assert_fails() {
	send "${@:2}"
	await_response $last_id
	assert_has response '"success":false'
	assert_has response "$1"
}

# prompt TEXT [MEMBERS]: a whole run.
prompt() {
	local settled
	settled=$(count_events agent_settled)
	ask prompt "\"message\":\"$1\"${2:+,$2}"
	await_event agent_settled $((settled + 1))
}
