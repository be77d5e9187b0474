#!/usr/bin/env bash
# Looking into a run: --trace, and the recipe that writes OpenTelemetry spans.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

test_the_trace_has_each_record_of_each_stage_in_both_directions() {
	script "$(bash_calls 'echo hi')"
	loop --trace trace --before-tool 'tee asked >/dev/null; echo {}' --transform-context cat go
	assert_status 0
	assert_jq 'before-tool llm prompt queue tool transform-context' \
		'group_by(.stage) | map(select(map(.direction) | unique == ["from", "to"])[0].stage | sub(" .*"; "")) | join(" ")' trace
	assert_jq "$(jq -c . asked)" 'map(select(.stage == "before-tool hook" and .direction == "to").record)[]' trace
	assert_jq true 'map(.time) | . == sort and .[0] > 1e12' trace
	assertEquals 600 "$(stat -c %a trace)"
}

test_the_trace_masks_secrets_and_shows_a_line_that_is_not_json() {
	script "$(bash_calls true)"
	MY_TOKEN=abc123def456ghi789 loop --trace trace --before-tool 'printf "oops $MY_TOKEN"' 'use abc123def456ghi789'
	assert_lacks trace abc123def456ghi789
	assert_jq '["oops [key hidden by pi-tool]"]' 'map(.record | strings)' trace
}

test_a_trace_that_cannot_be_written_is_reported() {
	script
	loop --trace missing/trace go
	assert_refused 2 'missing/trace: No such file'
	loop --trace /dev/full go
	assert_status 0
	assert_has err 'the trace ends here'
}

test_the_spans_of_a_run_form_one_trace() {
	script "$(bash_calls true false)"
	loop --listen "'$examples/spans' spans.jsonl" go
	assert_status 0
	jq -c '.resourceSpans[].scopeSpans[].spans[]' spans.jsonl >out
	assert_jq '[["chat",1],["chat",1],["execute_tool bash",1],["execute_tool bash",2],["invoke_agent",1]]' 'map([.name, .status.code]) | sort'
	assert_jq '[1,5]' '[(map(.traceId) | unique | length), (map(.spanId) | unique | length)]'
	assert_jq true 'last.spanId as $run | all(.traceId | test("^[0-9a-f]{32}$")) and all(.spanId | test("^[0-9a-f]{16}$"))
		and all(.startTimeUnixNano | test("^[0-9]{19}$")) and all(.startTimeUnixNano < .endTimeUnixNano)
		and map(.parentSpanId) == [$run, $run, $run, $run, ""]'
	assertTrue 'the recipe is too long' "[ $(wc -l <"$examples/spans") -lt 15 ]"
}

. shunit2
