#!/usr/bin/env bash
# Real sessions of pi open here, and pi 1.10.0 continues ours.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/mock_model.sh"
. "$root/tests/support/scripted.sh"
. "$root/tests/outside/pi.sh"

# Compares our transcript with the context that pi builds from a copy of the file.
assert_pi_agrees() {
	local comparable='select(.role != "system") | [.role, .content, .summary]'
	cp "$1" copy.jsonl
	node --input-type=module >theirs <<-END
		import { SessionManager } from "$package/dist/core/session-manager.js";
		for (const message of SessionManager.open("$dir/copy.jsonl").buildSessionContext().messages)
			console.log(JSON.stringify(message));
	END
	assertTrue 'pi printed no messages' '[ -s theirs ]'
	assertEquals "$(jq -c "$comparable" theirs | cksum)" "$(pi-ctl -s "$1" messages | jq -c "$comparable" | cksum)"
}

test_the_corpus_opens_with_pis_context_and_is_only_appended_to() {
	local case original
	for case in large.v1:914 compacted.v3:446; do
		original=$SHARED/corpus/sessions/${case%:*}.jsonl
		install -m 600 "$original" s.jsonl
		assertEquals "${case#*:}" "$(pi-ctl -s s.jsonl messages | wc -l)"
		script
		loop go
		assert_status 0
		assert_pi_agrees s.jsonl
		run pi-compact -s s.jsonl --llm-cmd "$model"
		assert_status 0
		assert_pi_agrees s.jsonl
		assert_pi_agrees "$(pi-ctl -s s.jsonl fork)"
		assertTrue 'it was rewritten' 'cmp -n "$(wc -c <"$original")" "$original" s.jsonl'
	done
}

test_pi_continues_our_session_and_we_continue_it_back() {
	script "$(say forgotten)" "$(fails busy transient 0)" "$(bash_calls 'pi-queue push steered; echo ours')"
	loop first
	pi-ctl -s s.jsonl reset
	loop second
	assert_pi_agrees s.jsonl

	mock_model
	mkdir -p ~/.pi/agent
	jq -n --arg url "$url/v1" '{providers: {mock: {baseUrl: $url, api: "openai-completions", apiKey: "none",
		models: [{id: "one"}]}}}' >~/.pi/agent/models.json
	forget_mock_model
	PI_OFFLINE=1 run node "$package/dist/bundle/cli.js" --provider mock --model one --session "$dir/s.jsonl" -p third
	assert_status 0
	assert_has out mock-42
	assert_has "$served/body.1" steered
	assert_lacks "$served/body.1" forgotten

	run pi-loop -s s.jsonl -p fourth
	assert_has out mock-42
	assert_has "$served/body.3" third
	assert_pi_agrees s.jsonl
}

. shunit2
