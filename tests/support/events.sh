# shellcheck shell=bash
# Events, one a line, for programs that show them. Arguments in capitals are JSON.

event() {
	local type=$1 members=${2:-'{}'}
	jq -nc --arg type "$type" "{\$type} + $members"
}

# delta TEXT [KIND]
delta() {
	jq -nc --arg delta "$1" --arg kind "${2:-text}" \
		'{type: "message_update", assistantMessageEvent: {type: "\($kind)_delta", $delta}}'
}

# reply TEXT [MEMBERS]
reply() {
	jq -nc --arg text "$1" "{type: \"message_end\", message: ({role: \"assistant\",
		content: [{type: \"text\", \$text}], stopReason: \"stop\"} + ${2:-null})}"
}

# call_start id name ARGUMENTS
call_start() {
	event tool_execution_start "{toolCallId: \"$1\", toolName: \"$2\", args: $3}"
}

# call_output id text
call_output() {
	jq -nc --arg toolCallId "$1" --arg text "$2" \
		'{type: "tool_execution_update", $toolCallId, partialResult: {content: [{type: "text", $text}]}}'
}

# call_end id text [IS_ERROR [DETAILS]]
call_end() {
	jq -nc --arg toolCallId "$1" --arg text "$2" "{type: \"tool_execution_end\", \$toolCallId,
		isError: ${3:-false}, durationMs: 0, result: {content: [{type: \"text\", \$text}], details: ${4:-null}}}"
}
