#!/usr/bin/env bash
# The agent against llama.cpp's server, whose model calls bash once after each prompt.
. "$(dirname "$0")/../support/harness.sh"

serve=${SHARED:-$root/../shared}/llama/serve
apis=(openai-completions openai-responses anthropic-messages)

oneTimeSetUp() {
	[ -x "$serve" ] || return 0
	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
	"$serve" "$port" >"$SHUNIT_TMPDIR/llama.log" 2>&1 &
	server=$!
	# The first start installs the server.
	until curl -fs "http://127.0.0.1:$port/health" >/dev/null || has_ended $server; do
		sleep 0.2
	done
	! has_ended $server || cat "$SHUNIT_TMPDIR/llama.log"
}

oneTimeTearDown() {
	[ -z "${server-}" ] || { kill "$server" && wait "$server"; }
	server=
	return 0
}

# prompt API [OPTION...]
prompt() {
	run pi-loop --no-stdin --api "$1" --base-url "http://127.0.0.1:$port/v1" -m fixture "${@:2}" 'run it'
	assert_status 0
	assert_jq '["Running one command.","fixture-42","The command has finished ✓"]' \
		'map(select(.type == "agent_end"))[-1].messages[1:] | map(.content[0].text | rtrimstr("\n"))'
}

test_a_tool_run_completes_over_each_api() {
	[ -x "$serve" ] || { skip "no $serve" && return; }
	for api in "${apis[@]}"; do
		prompt "$api" --no-session
	done
}

test_one_session_continues_across_all_three() {
	[ -x "$serve" ] || { skip "no $serve" && return; }
	for api in "${apis[@]}" openai-completions; do
		prompt "$api" -s ./s.jsonl --on-payload 'tee last-body'
	done
	assertEquals 'results sent' 4 "$(grep -o fixture-42 last-body | wc -l)"
	assertEquals "${apis[*]} openai-completions" "$(jq -r '.message.api // empty' s.jsonl | uniq | paste -sd ' ')"
}

test_a_prompt_past_the_window_is_an_overflow_on_each_api() {
	[ -x "$serve" ] || { skip "no $serve" && return; }
	for api in "${apis[@]}"; do
		run pi-llm --api "$api" --base-url "http://127.0.0.1:$port/v1" -m fixture - < <(seq 20000)
		assert_jq overflow last.errorKind
	done
}

test_the_servers_model_is_listed() {
	[ -x "$serve" ] || { skip "no $serve" && return; }
	LLAMA_BASE_URL=http://127.0.0.1:$port run pi-llm --list-models
	assertEquals llama.cpp/fixture "$(cat out)"
}

. shunit2
