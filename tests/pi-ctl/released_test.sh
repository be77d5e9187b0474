#!/usr/bin/env bash
# Sessions and FILE.d folders as release 0.1.0 left them; released/make says how each was made.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

# restore NAME: makes that fixture s.jsonl.
restore() {
	stored=$root/tests/pi-ctl/released/$1.jsonl
	cp "$stored" s.jsonl
	cp -r "$stored.d" s.jsonl.d
	script
}

after_each() {
	head -c "$(wc -c <"$stored")" s.jsonl | cmp -s - "$stored" || fail 'stored bytes were changed'
}

test_settings_still_apply() {
	restore settings
	run pi-ctl -s s.jsonl state
	assert_jq '["all","all","A title"]' '.[0] | [.steeringMode, .followUpMode, .sessionName]'
	script "$(fails busy transient 0)"
	loop two
	assertEquals 'auto-retry is off' 1 "$status"
	assert_jq '["made/up","high",true,["read","ls"],3]' '.[0] | [.model, .thinkingLevel,
		(.systemPrompt | startswith("Answer in French.")), (.tools | map(.name)), (.messages | length)]' request.1
}

test_both_queues_are_delivered_once_and_in_order() {
	restore queues
	loop
	assert_status 0
	assert_transcript 'user:one user:delivered assistant:done user:first assistant:done user:second assistant:done user:later assistant:done'
	assertEquals '' "$(pi-queue list -s s.jsonl)"
}

test_a_compaction_stands_for_what_came_before() {
	restore compaction
	loop three
	assert_transcript 'compactionSummary:summary user:two assistant:b user:three assistant:done'
	assert_jq '[true,"two","b","three"]' ".[0].messages | map($TEXT) | .[0] |= contains(\"summary\")" request.1
}

test_only_the_last_branch_goes_on() {
	restore branch
	run pi-ctl -s s.jsonl wait
	assert_status 0
	loop two
	assert_jq 'fresh one retried two' ".[0].messages | map($TEXT) | join(\" \")" request.1
}

test_a_call_cut_off_by_a_crash_is_closed_and_the_change_behind_it_applied() {
	restore crash
	run pi-ctl -s s.jsonl wait
	assert_status 137
	loop
	assert_status 0
	assert_jq 'user assistant toolResult user' '.[0].messages | map(.role) | join(" ")' request.1
	assert_jq '[true,true,"appended"]' ".[0].messages | [.[2].isError, (.[2] | $TEXT | contains(\"may have run\")), .[3].content]" request.1
}

test_a_remembered_profile_still_guards() {
	restore e4abb82/profile
	mkdir -p "$HOME/.config/pi-toolkit"
	cp -r "${stored%/*}/profiles" "$HOME/.config/pi-toolkit"
	script "$(bash_calls 'touch ran')"
	loop -C . two
	assert_status 0
	assert_jq '["read","bash"]' '.[0].tools | map(.name)' request.1
	assert_jq '[true]' "$RESULTS | map(.isError)"
	assertFalse 'the denied call ran' '[ -e ran ]'
}

test_a_waiting_call_is_listed_and_runs_once_when_approved() {
	restore e4abb82/waiting
	run pi-ctl -s s.jsonl pending
	assert_jq '[["c1","echo once >>ran","ask first"]]' 'map([.toolCallId, .args.command, .reason])'
	pi-ctl -s s.jsonl approve c1
	loop -C . --before-tool "jq -c '{defer: true}'"
	assert_status 0
	assertEquals once "$(cat ran)"
}

test_a_push_key_still_names_its_message() {
	restore e4abb82/keys
	mkdir -p s.jsonl.d/keys
	(cd s.jsonl.d/keys && xargs -L 1 ln -s) <"${stored%.jsonl}.links"
	pi-queue push -q -s s.jsonl --id queued again
	loop
	run pi-queue push -s s.jsonl --wait --id answered again
	assertEquals '0 the first answer' "$status $(cat out)"
	assert_transcript 'user:one assistant:the first answer user:two assistant:done'
}

. shunit2
