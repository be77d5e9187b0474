#!/usr/bin/env bash
# How a task ends: with a typed answer (--schema), and once (--finish).
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

before_each() {
	echo '{"type":"object","properties":{"ok":{"type":"boolean"}},"required":["ok"]}' >schema.json
}

assert_printed() {
	assert_status 0
	assertEquals stdout "$1" "$(cat out)"
}

assert_no_request() {
	assertFalse "request $1 was made" "[ -e request.$1 ]"
}

test_a_value_that_fits_ends_the_run() {
	script "$(calls answer '{"ok": true}')"
	loop -p --schema schema.json -t read go
	assert_printed '{"ok":true}'
	assert_jq '["ok"]' '.[0].tools[] | select(.name == "answer").parameters.required' request.1
	assert_no_request 2
}

test_a_text_reply_that_is_such_json_ends_it_too() {
	local text
	# shellcheck disable=SC2016 # a code block
	for text in $'{\n  "ok": false\n}' $'```json\n{"ok": false}\n```'; do
		script "$(say "$text")"
		loop -p --schema schema.json --no-tools go
		assert_printed '{"ok":false}'
	done
}

test_a_misfit_goes_back_with_the_reason() {
	script "$(calls answer '{"fine": 1}')" "$(say '{"ok":[]}')" "$(calls answer '{"ok": true}')"
	loop -p --schema schema.json go
	assert_printed '{"ok":true}'
	assert_jq true ".[0].messages[-1] | .isError and ($TEXT | test(\"ok\"))" request.2
	assert_jq true ".[0].messages[-1] | .role == \"user\" and ($TEXT | test(\"boolean\"))" request.3
}

test_three_misfits_in_a_row_fail() {
	script "$(say no)" "$(calls answer '{}')" "$(say never)"
	loop -p --schema schema.json go
	assert_refused 1 'no answer fits'
	assert_no_request 4
}

test_work_between_misfits_starts_the_count_again() {
	script "$(say no)" "$(say no)" "$(bash_calls true)" "$(say no)" "$(say '{"ok":true}')"
	loop -p --schema schema.json go
	assert_printed '{"ok":true}'
}

test_a_root_that_is_not_an_object() {
	# shellcheck disable=SC2016 # JSON Schema's keywords
	echo '{"type":"array","items":{"$ref":"#/$defs/n"},"$defs":{"n":{"type":"integer"}}}' >list.json
	script "$(calls answer '{"value":["x"]}')" "$(calls answer '{"value":[1,2]}')"
	loop -p --schema list.json go
	assert_printed '[1,2]'
	echo '{"enum":["pass","fail",null]}' >word.json
	script "$(say '"pass"')" "$(calls answer '{"value":null}')"
	loop -p --schema word.json go
	assert_printed '"pass"'
	loop -p --schema word.json go
	assert_printed null
}

test_a_property_may_be_named_like_a_keyword() {
	# shellcheck disable=SC2016 # JSON Schema's keywords
	echo '{"type":"array","items":{"properties":{"enum":{"$ref":"#/$defs/const"}}},
		"$defs":{"const":{"$ref":"#/$defs/n"},"n":{"type":"integer"}}}' >list.json
	script "$(calls answer '{"value":[{"enum":"x"}]}')" "$(calls answer '{"value":[{"enum":1}]}')"
	loop -p --schema list.json go
	assert_printed '[{"enum":1}]'
}

test_the_last_event_holds_the_value_as_it_is_printed() {
	script "$(calls answer '{"ok":true}' bash '{"command":"touch ran"}')"
	loop --schema schema.json go
	assert_jq '{"ok":true}' '.[-1].answer'
	assertTrue 'the other call ran' '[ -e ran ]'
	assert_no_request 2
}

test_a_schema_as_people_save_it() {
	printf '\xef\xbb\xbf\r\n{\r\n"type": "object",\r\n"required": ["ok"]\r\n}\r\n\r\n' >saved.json
	script "$(say '{}')" "$(say '{"ok":1}')"
	loop -p --schema saved.json go
	assert_printed '{"ok":1}'
}

test_a_schema_that_is_no_schema_is_refused() {
	local schema
	script
	# shellcheck disable=SC2016
	for schema in '' '[1]' '{"type":' '{"type":"bolean"}' '{"required":"ok"}' '{"ok":true}' \
		'{"properties":{"a":"string"}}' '{"$ref":"#/nowhere"}' '{"type":"string","pattern":"("}'; do
		echo "$schema" >bad.json
		loop --schema bad.json go
		assert_refused 2 bad.json
	done
	loop --schema missing.json go
	assert_refused 2 missing.json
	assert_no_request 1
}

test_finish_prints_the_stored_answer_and_asks_nothing() {
	script "$(say first)"
	loop -p --finish go
	assert_printed first
	cp s.jsonl before
	loop -p --finish go
	assert_printed first
	assert_no_request 2
	assertTrue 'the session is unchanged' 'cmp -s before s.jsonl'
}

test_finish_warns_when_it_has_no_session_to_remember_by() {
	script
	run pi-loop --llm-cmd "$model" -p --finish go
	assert_printed 'done'
	assert_has err 'name one with -s'
}

test_finish_prints_a_stored_value() {
	script "$(calls answer '{"ok":true}')"
	loop -p --finish --schema schema.json go
	loop -p --finish --schema schema.json go
	assert_printed '{"ok":true}'
	assert_no_request 2
}

test_finish_goes_on_after_a_failure_or_a_budget() {
	script "$(fails broken)" "$(bash_calls true)" "$(say answered)"
	loop -p --finish go
	assert_status 1
	loop -p --finish --max-turns 1 go
	assert_status 3
	loop -p --finish go
	assert_printed answered
	assert_transcript 'user:go assistant: toolResult:(no output) assistant:answered'
}

test_finish_goes_on_after_a_signal_and_repeats_no_call() {
	local signal
	for signal in TERM KILL; do
		rm -rf s.jsonl*
		script "$(held_call)" "$(say answered)"
		start_loop --finish go
		await started
		kill -"$signal" "$pid"
		finish "$pid"
		loop -p --finish go
		assert_printed answered
		assert_jq 'user assistant toolResult' '.[0].messages | map(.role) | join(" ")' request.2
	done
}

test_finish_takes_what_was_queued_since() {
	script "$(say first)" "$(say second)"
	loop --finish go
	pi-queue push -q -f -s s.jsonl more
	loop -p --finish go
	assert_printed second
	assert_transcript 'user:go assistant:first user:more assistant:second'
}

test_a_finished_task_is_done_even_over_budget() {
	script '{"type":"done","message":{"content":"dear","usage":{"cost":{"total":9}}}}'
	loop -p --finish --max-cost 1 go
	loop -p --finish --max-cost 1 go
	assert_printed dear
}

test_a_run_that_a_hook_stopped_is_finished() {
	script "$(bash_calls true)"
	loop --finish --stop-after-turn "echo '{\"stop\":true}'" go
	assert_jq stopped '.[-1].reason'
	loop --finish go
	assert_status 0
	assert_has err 'hook ended its last run'
	assert_no_request 2
}

test_a_value_gives_way_to_a_message_that_was_queued_meanwhile() {
	local queue
	for queue in -q -qf; do
		script "!pi-queue push $queue 'think again'; echo '$(calls answer '{"ok": true}')'" \
			"$(calls answer '{"ok": false}')"
		loop -p --schema schema.json go
		assert_printed '{"ok":false}'
		assert_jq 'think again' ".[0].messages[-1] | $TEXT" request.2
	done
}

test_a_run_that_its_budget_stopped_at_a_misfit_can_be_continued() {
	script "$(say 'no JSON')" "$(say '{"ok":true}')"
	loop -p --schema schema.json --max-turns 1 go
	assert_status 3
	loop -p --schema schema.json
	assert_printed '{"ok":true}'
	loop -p --schema schema.json
	assert_status 2
}

test_finish_prints_no_stored_value_that_the_schema_has_since_ruled_out() {
	script "$(calls answer '{"ok": true}')" "$(calls answer '{"ok": true, "why": "x"}')"
	loop -p --finish --schema schema.json go
	echo '{"type":"object","required":["ok","why"]}' >schema.json
	loop -p --finish --schema schema.json go
	assert_printed '{"ok":true,"why":"x"}'
}

test_a_reply_that_was_cut_off_is_no_value() {
	echo '{"type":"integer"}' >number.json
	script "$(say 12 | jq -c '.message.stopReason = "length"')" "$(say 125)"
	loop -p --schema number.json go
	assert_printed 125
	assert_jq true ".[0].messages[-1] | $TEXT | test(\"cut off\")" request.2
}

test_finish_takes_no_value_from_a_reply_that_did_not_end() {
	local reason
	echo '{"type":"integer"}' >number.json
	for reason in length error aborted; do
		rm -rf s.jsonl*
		pi-ctl -s s.jsonl append '{"role":"user","content":"go"}' \
			"{\"role\":\"assistant\",\"content\":[{\"type\":\"text\",\"text\":\"12\"}],\"stopReason\":\"$reason\"}"
		script "$(say 125)"
		loop -p --finish --schema number.json go
		assert_printed 125
	done
}

test_finish_prints_the_last_reply_of_a_stopped_run_even_after_a_compaction() {
	script "$(bash_calls 'echo output' | jq -c '.message.content += [{type: "text", text: "said"}]')"
	loop -p --finish --stop-after-turn "echo '{\"stop\":true}'" "$(seq 3000)"
	assert_printed said
	loop -p --finish "$(seq 3000)"
	assert_printed said
	loop --compact --compact-cmd "jq -c '{summary: \"s\"}'"
	assert_status 0
	loop -p --finish "$(seq 3000)"
	assert_printed said
	assert_no_request 2
}

test_a_value_that_came_before_a_deferred_call_still_ends_the_run() {
	local options=(-p --finish --schema schema.json --tool-execution sequential --before-tool "echo '{\"defer\":true}'")
	script "$(calls answer '{"ok":true}' bash '{"command":"true"}')"
	loop "${options[@]}" go
	assert_status 4
	pi-ctl -s s.jsonl approve
	loop "${options[@]}" go
	assert_printed '{"ok":true}'
	assert_no_request 2
}

test_finish_prints_an_answer_that_came_before_a_failure() {
	script "$(say answered)"
	loop -p --finish --stop-after-turn false go
	assert_status 1
	loop -p --finish go
	assert_printed answered
	assert_no_request 2
}

test_an_answer_beside_a_call_that_failed_is_not_final() {
	local failing=(bash '{"command":"echo broke; exit 1"}') early=(answer '{"ok":true}') mode
	echo '{"type":"object","properties":{"ok":{"type":"boolean"}}}' >ok.json
	for mode in parallel sequential; do
		rm -rf s.jsonl*
		script "$(calls "${early[@]}" "${failing[@]}")" "$(calls answer '{"ok":false}')"
		loop -p --schema ok.json --tool-execution "$mode" go
		assert_status 0
		assertEquals '{"ok":false}' "$(cat out)"
		assert_has request.2 'code 1'
	done
	rm -rf s.jsonl*
	script "$(calls "${failing[@]}" "${early[@]}")" "$(calls answer '{"ok":false}')"
	loop -p --schema ok.json --max-turns 1 go
	assert_refused 3 --max-turns
	loop -p --schema ok.json --finish go
	assertEquals 'a later run does not recall it either' '{"ok":false}' "$(cat out)"
}

# shellcheck source=/dev/null
test_the_usual_formats_are_checked() {
	local format bad good
	while read -r format good bad; do
		echo "{\"properties\":{\"v\":{\"format\":\"$format\"}},\"required\":[\"v\"]}" >schema.json
		rm -f request.*
		script "$(calls answer "{\"v\":$bad}")" "$(say "{\"v\":$bad}")" "$(calls answer "{\"v\":$good}")"
		loop -p --schema schema.json --no-tools go
		assert_printed "{\"v\":$good}"
		assert_has request.2 'must have the format'
	done <<-'END'
		date "2024-02-29" "2026-02-29"
		date-time "2026-01-31T14:30:00.5+01:00" "next Tuesday"
		time "14:30:00" "25:00:00"
		duration "P1DT2H" "2 hours"
		email "a.b+c@example.org" "a@b"
		uri "https://example.org/a?b=%20" "example.org/a b"
		uuid "123e4567-e89b-42d3-a456-426614174000" "123"
		ipv4 "192.0.2.1" "192.0.2.256"
		ipv6 "2001:db8::1" "2001:::1"
		date-time "2026-01-31T14:30:00Z" "2026-01-31T14:30:00"
		ipv4network "192.0.2.128/25" "192.0.2.128/24"
		ipvanyinterface "2001:db8::1/64" "192.0.2.1/33"
		int32 7 3000000000
	END
}

test_a_schema_of_openapi_3_0_is_taken() {
	echo '{"type":"object","required":["a","n"],"properties":{"a":{"nullable":true,"allOf":[{"$ref":"#/components/schemas/A"}]},
		"n":{"type":"number","minimum":0,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false,"example":1}},
		"components":{"schemas":{"A":{"type":"string"}}}}' >schema.json
	script "$(calls answer '{"a":null,"n":0}')" "$(calls answer '{"a":null,"n":9}')"
	loop -p --schema schema.json --no-tools go
	assert_printed '{"a":null,"n":9}'
	assert_jq 0 '.[0].tools[0].parameters.properties.n.exclusiveMinimum' request.1
}

. shunit2
