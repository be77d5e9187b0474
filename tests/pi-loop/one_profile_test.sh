#!/usr/bin/env bash
# One profile gives one agent, however it is started. SEED and PROFILES set the random profiles.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"
# shellcheck source=../support/screen.sh
. "$root/tests/support/screen.sh"

before_each() {
	profiles=$HOME/.config/pi-toolkit/profiles
	mkdir -p "$profiles" "$HOME/.pi/agent"
	script
}

after_each() {
	close_screen
}

# Each of the lines is in the profile or not. The model's call shows what a tool sees.
write_random_profile() {
	local line
	echo '{"shellCommandPrefix":"true","followUpMode":"all"}' >"$HOME/.pi/agent/settings.json"
	printf 'deny bash touch denied\nallow *\n' >"$profiles/rules"
	cat >"$profiles/model" <<-'END'
		#!/bin/sh
		cat >"$OUT/request"
		[ "$(jq -r '.messages[-1].role' "$OUT/request")" = user ] || exec echo '{"type":"done","message":{"content":"over"}}'
		exec cat "$OUT/../calls"
	END
	chmod +x "$profiles/model"
	# shellcheck disable=SC2016 # the tool expands it
	bash_calls 'env | grep ^PI_ | grep -v "^PI_\(SESSION_FILE\|TOOL_OF\|LOOP_PID\|BUDGET\|QUESTION\)" | sort' 'touch denied' >calls
	# shellcheck disable=SC2016 # the stage expands it
	echo 'llm-cmd "$PI_PROFILE_DIR/model"' >"$profiles/default"
	for line in bare 'gate rules' 'max-turns 9' 'tools bash,ls' 'steering-mode all' 'auto-compact off' \
		'thinking low' 'model some/model' 'append-system-prompt Be brief.' \
		"after-tool jq -c '{content: (.result.content + [{type: \"text\", text: \"hooked\"}])}'"; do
		((RANDOM % 3 == 0)) || echo "$line" >>"$profiles/default"
	done
}

# describe WAY: what the last request had, what its calls gave, and the session's state.
describe() {
	jq -c '[.model, .thinkingLevel, .systemPrompt, (.tools | map(.name)), (.messages[-2:] | map(.content))]' "$1/request"
	pi-ctl -s "$1/s.jsonl" wait
	pi-ctl -s "$1/s.jsonl" state | jq -c '{model, thinkingLevel, systemPrompt, tools, steeringMode,
		followUpMode, autoCompactionEnabled, profile, directory, guards}'
}

has_answers() {
	[ "$(grep -sc '"over"' "$1/s.jsonl")" = "$2" ]
}

# rpc WAY SESSION COMMAND...: sends the commands and a prompt, and stays until the answer.
# shellcheck disable=SC2094 # the input ends when the output says so
rpc() {
	{
		printf '%s\n' "${@:3}" '{"type":"prompt","message":"go"}'
		eventually 'pi-rpc gave no answer' grep -qs agent_settled "$1/events" >&2
	} | OUT=$dir/$1 pi-rpc --session "$2" >"$1/events"
}

run_every_way() {
	rm -rf plain server rpc switch chat && mkdir plain server rpc switch chat
	OUT=$dir/plain run pi-loop -s plain/s.jsonl go

	OUT=$dir/server pi-loop -s server/s.jsonl --serve go >/dev/null &
	track
	eventually 'the server gave no answer' has_answers server 1
	run pi-queue push -s server/s.jsonl --wait -f again
	kill "$pid" && finish "$pid"

	rpc rpc rpc/s.jsonl

	printf 'bare\nllm-cmd false\ntools read\n' >other.profile
	run pi-loop -s switch/other.jsonl --profile other.profile --max-retries 0 go
	run pi-loop -s switch/s.jsonl --no-profile --llm-cmd "$model" hello
	rpc switch switch/other.jsonl "{\"type\":\"switch_session\",\"sessionPath\":\"$dir/switch/s.jsonl\"}"

	open_screen 80 "OUT='$dir/chat' PATH='$PATH' pi-chat --no-mcp -s chat/s.jsonl go"
	eventually 'the chat gave no answer' has_answers chat 1
	pi-ctl -s chat/s.jsonl wait
	close_screen
}

test_one_profile_gives_the_same_agent_through_every_program() {
	local seed=${SEED:-1} round way
	RANDOM=$seed
	for ((round = 0; round < ${PROFILES:-2}; round++)); do
		write_random_profile
		run_every_way
		for way in server rpc switch chat; do
			assertEquals "$way, SEED=$seed" "$(describe plain)" "$(describe "$way")"
		done
	done
}

test_a_bare_default_profile_keeps_its_gate_in_a_server() {
	echo 'deny bash' >"$profiles/rules"
	printf 'bare\ngate rules\n' >"$profiles/default"
	script "$(say one)" "$(bash_calls 'touch ran')"
	start_loop --serve go
	eventually 'no first run' grep -q agent_settled events
	run pi-queue push -s s.jsonl --wait again
	assertTrue 'the model was not asked again' '[ -e request.3 ]'
	assertFalse 'the denied call ran' '[ -e ran ]'
	kill "$pid" && finish "$pid"
}

test_a_server_renews_every_gate() {
	echo 'allow bash' | tee team >mine
	script "$(bash_calls true)" "$(say one)" "$(bash_calls 'touch ran')"
	start_loop --serve --gate team --gate mine go
	eventually 'no first run' grep -q agent_settled events
	echo 'deny bash' >mine
	run pi-queue push -s s.jsonl --wait again
	assertTrue 'the model was not asked again' '[ -e request.4 ]'
	assertFalse 'the denied call ran' '[ -e ran ]'
	kill "$pid" && finish "$pid"
}

test_after_unset_the_flag_holds_again() {
	script "$(bash_calls 'pi-ctl set tools bash,ls')" "$(bash_calls 'pi-ctl unset tools')"
	loop -t bash go
	assert_jq '["bash,ls","bash"]' 'map(.tools | map(.name) | join(","))' <(cat request.2 request.3)
}

test_the_files_that_a_typed_hook_names_are_those_where_it_was_typed() {
	mkdir project
	echo "echo '{\"block\":true,\"reason\":\"mine\"}'" | tee check.sh >'my check.sh'
	echo 'echo {}' | tee project/check.sh >'project/my check.sh'
	local hook
	for hook in 'sh ./check.sh' 'sh check.sh' 'cat >/dev/null; sh "my check.sh"'; do
		script "$(bash_calls true)"
		loop -C project --before-tool "$hook" go
		assert_jq mine "$RESULTS | .[0] | $TEXT"
	done
}

test_the_state_has_the_profiles_modes() {
	printf 'steering-mode all\nauto-compact off\n' >my.profile
	loop --profile my.profile go
	run pi-ctl -s s.jsonl state
	assert_jq '["all",false]' '.[0] | [.steeringMode, .autoCompactionEnabled]'
}

test_the_options_in_force_include_the_defaults_of_pi() {
	echo '{"defaultProvider":"openai","defaultModel":"gpt-5","defaultThinkingLevel":"high"}' >"$HOME/.pi/agent/settings.json"
	run pi-loop --show-options
	assertContains "$(cat out)" $'# from settings.json\nmodel openai/gpt-5\n# from settings.json\nthinking high'
}

# shellcheck source=/dev/null
. shunit2
