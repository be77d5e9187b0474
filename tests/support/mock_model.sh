# shellcheck shell=bash
# A model behind PI_MODEL, on a loopback server. Sourced after harness.sh and http.sh.
# shellcheck disable=SC2154 # http.sh sets $url and $served

# If it is offered bash, it answers a user with a call that prints mock-42, or runs what follows
# a leading "$ ". Otherwise it says "The mock model read: " and the last message's first line.
# shellcheck disable=SC2120 # --tls is optional
mock_model() {
	serve "$@" model
	cat >"$served/reply.jq" <<-'END'
		def text: .content | if type == "array" then map(.text // empty) | add else . end;
		def chunk($delta; $reason): {choices: [{index: 0, delta: $delta, finish_reason: $reason}]};
		.messages[-1] as $last
		| (($last | text | capture("^[$] (?<line>.*)").line) // "echo mock-$((6 * 7))") as $command
		| if $last.role == "user" and any(.tools[]?; .function.name == "bash") then
			chunk({tool_calls: [{index: 0, id: "call_\(.messages | length)", type: "function",
				function: {name: "bash", arguments: ({$command} | tojson)}}]};
				"tool_calls")
		else
			chunk({content: "The mock model read: \($last | text | split("\n")[0])"}; "stop")
		end
		| .usage = {prompt_tokens: 100, completion_tokens: 10}
		| "200\nContent-Type: text/event-stream\n\ndata: \(tojson)\n\ndata: [DONE]\n"
	END
	respond_with any "if grep -q '^POST' '$served'/head.\$1; then exec jq -rf '$served/reply.jq'; fi
		printf '200\\n\\n{\"data\":[{\"id\":\"mock\"}]}'"
	export PI_MODEL=llama.cpp/mock LLAMA_BASE_URL=$url/v1
	# A request for any other host comes here too, and so never leaves the machine.
	export all_proxy=$url no_proxy=127.0.0.1
}

forget_mock_model() {
	unset PI_MODEL LLAMA_BASE_URL all_proxy no_proxy
}
