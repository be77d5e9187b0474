#!/usr/bin/env bash
# Session files: pi's format, damage, locks, and where they are kept.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

HEADER='{"type":"session","version":3,"id":"x","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/"}'

# entry ID PARENT TEXT
entry() {
	printf '{"type":"message","id":"%s","parentId":%s,"message":{"role":"user","content":"%s"}}\n' "$@"
}

test_the_file_is_a_private_version_3_chain() {
	script "$(bash_calls true)"
	(umask 0 && loop go)
	assert_jq "[\"session\",3,\"$dir\"]" '.[0] | [.type, .version, .cwd]' s.jsonl
	assert_jq true '.[1:] | map(.parentId) == [null] + map(.id)[:-1]' s.jsonl
	assertEquals "$(head -n 1 s.jsonl)" "$(head -n 1 out)"
	assertEquals '600 700 600' "$(stat -c %a s.jsonl s.jsonl.d s.jsonl.d/steer | xargs)"
}

test_names_continue_and_no_session() {
	script
	run pi-loop -s work --llm-cmd "$model" one
	assertTrue '[ -f "$HOME/.local/state/pi-toolkit/sessions/work.jsonl" ]'
	mkdir other && (cd other && pi-loop -c --llm-cmd "$model" elsewhere >/dev/null)
	run pi-loop --no-session --llm-cmd "$model" gone
	assertEquals '' "$(ls "$TMPDIR")"
	PI_SESSION_FILE=$dir/ignored.jsonl run pi-loop -c --llm-cmd "$model" two
	assert_transcript 'user:one assistant:done user:two assistant:done' work
	assertFalse '[ -e ignored.jsonl ]'
}

test_a_name_is_only_ever_a_file_name() {
	script
	local name
	for name in .. '$(touch pwned); x' $'-a\nb\377'; do
		XDG_STATE_HOME=$dir/state run pi-loop --session="$name" --llm-cmd "$model" '`touch pwned`'
		assert_status 0
		assertTrue '[ -f "state/pi-toolkit/sessions/$name.jsonl" ]'
	done
	assertFalse '[ -e pwned ]'
	run pi-loop -s '' --llm-cmd "$model" go
	assert_refused 2 name
}

test_deep_and_oddly_named_folders_work() {
	local part
	part=$(printf 'd%.0s' {1..200})
	script "$(bash_calls 'pi-ctl state >state; PI_SESSION_FILE= pi-queue push found')"
	mkdir -p "$part/$part/"$'it\'s \377\n$x' && cd "$part/$part/"$'it\'s \377\n$x' || return
	run pi-loop -s new/s.jsonl --llm-cmd "$model" go
	assert_jq true '.[0].running' state
	run pi-loop -c --llm-cmd "$model" again
	assert_transcript 'user:go assistant: toolResult:(no output) user:found assistant:done user:again assistant:done' new/s.jsonl
}

test_without_a_usable_state_folder_paths_and_no_session_still_work() {
	script
	run env -u HOME pi-loop --llm-cmd "$model" go
	assert_refused 2 'set HOME'
	XDG_STATE_HOME=/dev/null run pi-loop --llm-cmd "$model" go
	assertNotEquals 0 "$status"
	assert_has err /dev/null/pi-toolkit
	TMPDIR=/dev/null run pi-loop --no-session --llm-cmd "$model" go
	assert_refused 2 TMPDIR
	run env -u HOME pi-loop --no-session --llm-cmd "$model" go
	assert_status 0
	XDG_STATE_HOME=/dev/null loop go
	assert_status 0
}

test_a_second_run_is_refused_under_any_spelling() {
	script "$(held_call)"
	start_loop go
	await started
	ln -s s.jsonl link.jsonl
	run pi-loop -s link.jsonl --llm-cmd "$model" second
	assert_refused 75 'pi-queue push'
	assertEquals 'the first still answers' true "$(pi-ctl state | jq .running)"
	release go
	finish "$pid"
	assert_status 0
}

test_a_file_that_is_no_session_is_left_alone() {
	script
	echo '{"precious":1}' >s.jsonl
	loop go
	assert_refused 2 'not a session'
	assertEquals '{"precious":1}' "$(cat s.jsonl*)"
	echo '{"type":"session","version":4}' >s.jsonl
	loop go
	assert_refused 2 newer
	run pi-loop -s /dev/null --llm-cmd "$model" go
	assert_refused 2 'not a session'
	: >s.jsonl
	loop go
	assert_status 0
}

test_a_torn_last_line_is_reported_and_stepped_over() {
	script
	{ echo "$HEADER" && entry a null one && printf '{"type":"mess'; } >s.jsonl
	cp s.jsonl before
	run pi-ctl -s s.jsonl messages
	assert_has err damaged
	assertTrue 'reading changed it' 'cmp before s.jsonl'
	assertFalse 'reading made a folder' '[ -e s.jsonl.d ]'
	loop two
	assertTrue 'it was rewritten' 'cmp -n "$(wc -c <before)" before s.jsonl'
	assert_transcript 'user:one user:two assistant:done' 2>/dev/null
}

test_files_as_editors_save_them_open_whole() {
	script
	printf '\357\273\277%s\r\n\r\n%s\r\n%s' "$HEADER" "$(entry a null $'x\u2028y')" "$(entry b '"a"' $'\\ud83d\351')" >s.jsonl
	loop go
	assertEquals '' "$(cat err)"
	assert_transcript $'user:x\u2028y user:\ufffd\ufffd user:go assistant:done'
}

test_branches_edits_and_unknown_entries_follow_pis_rules() {
	cat >s.jsonl <<-END
		$HEADER
		{"type":"message","id":"s","parentId":null,"message":{"role":"system","content":"prompt"}}
		$(entry a '"s"' root)
		$(entry b '"a"' abandoned)
		{"type":"branch_summary","id":"c","parentId":"a","fromId":"b","summary":"tried","timestamp":"2024-03-01T00:00:01.500Z"}
		{"type":"from_the_future","id":"d","parentId":"c"}
		{"type":"custom_message","id":"e","parentId":"d","customType":"x","content":"injected"}
		$(entry f '"e"' dropped)
		$(entry g '"f"' original)
		{"type":"context_edit","id":"h","parentId":"g","targetId":"f","replacement":null}
		{"type":"context_edit","id":"i","parentId":"h","targetId":"g","replacement":{"content":"edited"}}
		{"type":"model_change","id":"j","parentId":"i","provider":"p","modelId":"m"}
		{"type":"session_info","id":"k","parentId":"j","name":"Named"}
	END
	assert_transcript 'user:root branchSummary:tried custom:injected user:edited'
	assertEquals 1709251201500 "$(pi-ctl -s s.jsonl messages | jq '.timestamp // empty | select(. > 0)')"
	assertEquals 'p/m Named' "$(pi-ctl -s s.jsonl state | jq -r '.model + " " + .sessionName')"
}

test_version_1_opens_grows_and_forks_without_being_rewritten() {
	script
	cat >s.jsonl <<-'END'
		{"type":"session","id":"old","cwd":"/"}
		{"type":"message","message":{"role":"user","content":"summarised"}}
		{"type":"message","message":{"role":"user","content":"kept"}}
		{"type":"compaction","summary":"S","firstKeptEntryIndex":2}
		{"type":"message","message":{"role":"hookMessage","content":"hook"}}
	END
	cp s.jsonl before
	loop go
	local expected='compactionSummary:S user:kept custom:hook user:go assistant:done'
	assert_transcript "$expected"
	assertTrue 'it was rewritten' 'cmp -n "$(wc -c <before)" before s.jsonl'
	assert_transcript "$expected" "$(pi-ctl -s s.jsonl fork)"
	run pi-compact -s s.jsonl --llm-cmd "$model"
	assert_jq true '.[.[-1].firstKeptEntryIndex].id == .[-1].firstKeptEntryId' s.jsonl
}

test_only_calls_that_may_have_started_get_a_result() {
	script
	pi-ctl -s s.jsonl append '{"role":"user","content":"go"}' \
		"$(bash_calls a b | jq -c '.message + {role: "assistant", stopReason: "toolUse"}')" \
		'{"role":"toolResult","toolCallId":"c1","content":"real"}'
	loop
	assert_jq '["c1","c2"]' '.[0].messages | map(.toolCallId // empty)' request.1
	pi-ctl -s s.jsonl append "$(bash_calls a | jq -c '.message + {role: "assistant", stopReason: "aborted"}')"
	loop go
	assert_jq 'assistant user' '.[0].messages[-2:] | map(.role) | join(" ")' request.2
}

test_120000_entries_open() {
	{
		echo "$HEADER"
		seq 120000 | awk '{ printf "{\"type\":\"message\",\"id\":\"e%d\",\"parentId\":\"e%d\",\"message\":{\"role\":\"user\",\"content\":\"\"}}\n", $1, $1 - 1 }'
	} >s.jsonl
	assertEquals 120000 "$(pi-ctl -s s.jsonl state | jq .messageCount)"
}

test_a_failed_append_is_rolled_back_reported_and_stops_the_run() {
	script "$(say one)" "$(bash_calls "touch ran; : $(head -c 9000 /dev/zero | tr '\0' x)")"
	loop first
	pi-queue push -qf -s s.jsonl kept
	limited 8 pi-loop -s s.jsonl --llm-cmd "$model" second
	assert_status 1
	assertEquals 1 "$(grep -c 'cannot write to the session' err)"
	assert_jq 'error' "$ENDED | .[-1].stopReason"
	assertFalse 'an unrecorded call ran' '[ -e ran ]'
	assert_jq 4 length s.jsonl
	loop
	assert_transcript 'user:first assistant:one user:second assistant:done user:kept assistant:done'
}

test_few_descriptors_give_an_error_and_a_session_that_opens() {
	local limit
	for limit in 5 8 11 14 17 20 23 26; do
		script "$(bash_calls true)"
		RUN_MARK=$scratch run bash -c "ulimit -n $limit && exec pi-loop -s s$limit.jsonl --llm-cmd \"$model\" go"
		assertTrue "status $status with $limit: $(cat err)" "[ $status -le 2 ]"
		[ "$status" = 0 ] || assert_has err 'pi-'
		[ ! -e s$limit.jsonl ] || assertTrue "pi-ctl -s s$limit.jsonl messages >/dev/null"
	done
	assert_nothing_left
}

test_continue_takes_the_agent_and_not_its_sub_agent() {
	script "$(bash_calls "pi-loop -s sub --llm-cmd 'cat answer' help")"
	say ok >answer
	loop go
	run pi-loop -c --llm-cmd "$model" again
	assert_has s.jsonl again
}

test_a_mistyped_session_creates_nothing() {
	script
	run pi-loop -s folder/ --llm-cmd "$model" go
	assert_refused 2 "folder's path"
	run pi-compact -s typo.jsonl --llm-cmd "$model"
	assert_refused 2 'no session'
	run pi-compact -c --llm-cmd "$model"
	assert_refused 2 'no session'
	assertEquals 'err out' "$(echo *)"
}

test_a_file_changed_behind_the_run_ends_it_with_an_error() {
	local change
	for change in 'echo {} >>s.jsonl' 'sed -i s/go/og/ s.jsonl' 'rm s.jsonl'; do
		script "$(bash_calls "$change")"
		loop go
		assert_status 1
		assert_has err 'another program'
		assert_jq 'user assistant toolResult assistant' '.[-2].messages | map(.role) | join(" ")'
	done
}

test_a_session_does_not_change_its_model_in_silence() {
	pi-ctl -s s.jsonl append '{"role":"assistant","content":"x","provider":"gone","model":"old"}'
	# With nothing to continue from, no request is made.
	OPENAI_API_KEY=unused run pi-loop -s s.jsonl
	assert_status 2
	assert_has err 'going on with openai/'
	assert_has err gone/old
}

. shunit2
