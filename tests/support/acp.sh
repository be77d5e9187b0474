# shellcheck shell=bash
# shellcheck disable=SC2119,SC2120 # arguments are optional
# shellcheck disable=SC2016 # the variables are jq's
# An editor for pi-acp. It writes descriptor 7, and the file out has the lines that it has read.

# A prompt that is JSON is the model's reply, or with a "type" its lines. Anything else is repeated.
acp_model='.messages[-1] | (.content | strings // .[0].text) as $text
	| (select(.role == "user") | $text | fromjson? | arrays[], objects)
		// {content: "heard \($text[:40])", usage: {input: 90, output: 10, cost: {total: 0.5}}}
	| if .type then . else {type: "done", message: .} end'

before_each() {
	mkfifo started gate
	echo "$acp_model" >model.jq
	model=(--llm-cmd "tee -a '$PWD/requests' | jq -c -f '$PWD/model.jq'" --context-window 1000)
	session=
}

after_each() {
	[ -z "${serving-}" ] || end_acp
}

# start_acp OPTION...: with ${model[@]}.
start_acp() {
	rm -f input && mkfifo input
	: >wire 2>err 3>sent
	pi-acp "${model[@]}" "$@" <input >wire 2>err &
	track
	exec 7>input
	serving=${pid:?} last_id=0
	request initialize '{protocolVersion: 1, clientCapabilities: {session: {notices: {}}}}'
}

# With $ACP_RECORDS, a file in that folder gets what both sides said.
end_acp() {
	exec 7>&-
	finish "$serving"
	serving=
	cp wire out
	[ -z "${ACP_RECORDS-}" ] || cat sent out >"$(mktemp "$ACP_RECORDS/XXXXXX")"
}

# say MEMBERS: a message, as jq that can use $sessionId, $cwd and $ARGS.positional.
say() {
	jq -nc --arg sessionId "$session" --arg cwd "$PWD" "{jsonrpc: \"2.0\", $1}" --args "${@:2}" | tee -a sent >&7
}

# post METHOD PARAMS [ARGUMENT...]: requests have the ids "r1", "r2", ...
post() {
	say "id: \"r$((++last_id))\", method: \"$1\", params: $2" "${@:3}"
}

# has_read PATTERN NUMBER FILE: leaves that matching line in the file. A half-written line is not read.
has_read() {
	local lines found
	mapfile lines <wire
	[[ ${lines[*]: -1} == *$'\n' ]] || return
	printf %s "${lines[@]}" >out
	mapfile -t found < <(grep "$1" out)
	((${#found[@]} >= $2)) && echo "${found[$2 - 1]}" >"$3"
}

# await_answer [NUMBER]: leaves it in the file answer.
await_answer() {
	eventually "no answer: $(<err)" has_read "^{\"jsonrpc\":\"2.0\",\"id\":\"r${1:-$last_id}\"" 1 answer
}

request() {
	post "$@"
	await_answer
}

# new_session [MCP_SERVERS]: sets $session.
new_session() {
	request session/new "{\$cwd, mcpServers: ${1:-[]}}"
	session=$(jq -r .result.sessionId answer)
}

post_prompt() {
	post session/prompt '{$sessionId, prompt: [{type: "text", text: $ARGS.positional[0]}]}' "$1"
}

prompt() {
	post_prompt "$1"
	await_answer
}

# calls [TOOL ARGUMENTS]...: a reply that calls those tools, with the ids c0, c1, ...
calls() {
	jq -nc '$ARGS.positional as $words | {stopReason: "toolUse", content: [range($words | length / 2)
		| {type: "toolCall", id: "c\(.)", name: $words[2 * .], arguments: ($words[2 * . + 1] | fromjson)}]}' --args "$@"
}

# await_question NUMBER: leaves the permission request in the file question.
await_question() {
	eventually "no question: $(<err)" has_read '"method":"session/request_permission"' "$1" question
}

# choose NUMBER OPTION
choose() {
	await_question "$1"
	say "id: $(jq .id question), result: {outcome: {outcome: \"selected\", optionId: \"$2\"}}"
}

# assert_answer EXPECTED: the stop reason, or the error's code.
assert_answer() {
	assert_jq "$1" '.[0] | .result.stopReason // .error.code' answer
}

# assert_updates EXPECTED KIND FILTER: the filter gets the updates of that kind as one array.
# In it, `id` is the model's id for a call.
assert_updates() {
	assert_jq "$1" "def id: .toolCallId | split(\"#\")[0]; map(.params.update | select(.sessionUpdate == \"$2\")) | $3"
}
