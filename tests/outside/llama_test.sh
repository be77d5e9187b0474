#!/usr/bin/env bash
# The agent against llama.cpp's server, whose model calls bash once after each prompt.
. "$(dirname "$0")/../support/harness.sh"

serve=${SHARED:-$root/../shared}/llama/serve
apis=(openai-completions openai-responses anthropic-messages)

# The model's own template, behind the demands that Mistral's make. They apply once a message says
# "strictly", since the server probes a template with conversations that would not meet them.
strict_template() {
	cat <<-'END'
		{%- set turn = namespace(is_users=true, last='', is_strict=false) %}
		{%- for m in messages if 'strictly' in (m.content or '') %}{%- set turn.is_strict = true %}{%- endfor %}
		{%- for m in messages if turn.is_strict and m.role != 'system' %}
		{%- if m.role == 'user' and turn.last == 'tool' %}
		{{- raise_exception("Unexpected role 'user' after role 'tool'") }}
		{%- elif m.role != 'tool' and not m.tool_calls %}
		{%- if (m.role == 'user') != turn.is_users %}{{- raise_exception('Conversation roles must alternate') }}{%- endif %}
		{%- set turn.is_users = not turn.is_users %}
		{%- endif %}
		{%- set turn.last = m.role %}
		{%- endfor -%}
	END
	python3 -c 'import runpy, sys; print(runpy.run_path(sys.argv[1])["TEMPLATE"], end="")' "${serve%/*}/make-model.py"
}

oneTimeSetUp() {
	[ -x "$serve" ] || return 0
	port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])') || exit 1
	strict_template >"$SHUNIT_TMPDIR/strict.jinja"
	"$serve" "$port" --chat-template-file "$SHUNIT_TMPDIR/strict.jinja" >"$SHUNIT_TMPDIR/llama.log" 2>&1 &
	server=$!
	# The first start installs the server.
	until curl -fs "http://127.0.0.1:$port/health" >/dev/null || has_ended $server; do
		sleep 0.2
	done
	! has_ended $server || { cat "$SHUNIT_TMPDIR/llama.log" && exit 1; }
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

test_a_push_during_a_call_steers_the_run_on_each_api() {
	[ -x "$serve" ] || { skip "no $serve" && return; }
	for api in "${apis[@]}"; do
		run pi-loop --no-stdin --api "$api" --base-url "http://127.0.0.1:$port/v1" -m fixture -s "./$api.jsonl" \
			--tools bash --system-prompt S --before-tool 'pi-queue push --id once again' strictly
		assert_status 0
		assert_jq 'strictly fixture-42 again fixture-42' 'map(.message | select(.role | IN("user", "toolResult"))
			| .content | strings // .[0].text | rtrimstr("\n")) | join(" ")' "$api.jsonl"
	done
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

test_seeded_sessions_go_on_under_a_strict_template_on_each_api() {
	[ -x "$serve" ] || { skip "no $serve" && return; }
	run curl -s "http://127.0.0.1:$port/v1/chat/completions" \
		-d '{"messages":[{"role":"user","content":"strictly"},{"role":"user","content":"two"}]}'
	assert_has out 'must alternate'
	local seed=0
	for api in "${apis[@]}"; do
		for _ in 1 2 3 4 5 6; do
			jq -nc -L "$root/tests/support" "include \"histories\"; session($((++seed)); \"$api\")" >$seed.jsonl
			run pi-loop --no-stdin -p --api "$api" --base-url "http://127.0.0.1:$port/v1" -m fixture \
				--tools bash --system-prompt S --max-retries 0 -s ./$seed.jsonl strictly
			assertEquals "$api, seed $seed: $(cat err)" '0 The command has finished ✓' "$status $(cat out)"
		done
	done
}

. shunit2
