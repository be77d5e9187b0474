#!/usr/bin/env bash
# pi-loop --requests: the records of a front end.
# shellcheck source=../support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=../support/scripted.sh
. "$root/tests/support/scripted.sh"

after_each() {
	exec 3>&-
}

serve() {
	mkfifo requests
	pi-loop -s ./s.jsonl --llm-cmd "$model" --requests "$@" >events 2>loop.err <requests &
	track
	exec 3>requests
}

send() {
	printf '%s\n' "$@" >&3
}

was_idle() {
	[ "$(grep -c '^{"type":"serve_idle"' events)" -ge "$1" ]
}

# assert_ends STATUS...: of all the work so far.
assert_ends() {
	eventually 'the work did not end' was_idle $#
	assert_jq "$*" 'map(select(.type == "serve_idle").status) | join(" ")' events
}

test_requests_are_taken_in_order_and_each_is_answered_once() {
	script "$(say one)" "$(fails 'no credit')" "$(say two)"
	serve --hold
	send '{"type":"prompt"}' '{"type":"wake"}' '{"type":"nonsense"}' \
		'{"type":"prompt","words":["a","b"]}' '{"type":"prompt","messages":[{"role":"user","content":"c"}]}' \
		'{"type":"prompt","retry":true}' '{"type":"prompt","messages":[7]}'
	assert_ends 2 0 0 1 0 2
	assert_transcript 'user:a b assistant:one user:c assistant:two'
	assert_jq '[["no credit",true]]' 'map(select(.inEvents) | [.errorMessage, .inEvents])' events
	assert_jq '[true,true,true,true,true,true]' 'map(select(.type == "serve_busy").requested)' events
	assert_has loop.err 'pi-stages(7)'
	exec 3>&-
	finish "$pid"
	assert_status 0
}

test_a_push_starts_a_run_by_itself() {
	script "$(say one)"
	serve
	pi-queue push -q -s ./s.jsonl pushed
	assert_ends 0
	assert_jq false '.[] | select(.type == "serve_busy").requested' events
	assert_transcript 'user:pushed assistant:one'
}

test_with_hold_a_push_waits_for_a_wake() {
	script "$(say one)"
	pi-queue push -q -s ./s.jsonl pushed
	serve --hold
	send '{"type":"wake"}'
	assert_ends 0
	assert_jq true '.[] | select(.type == "serve_busy").requested' events
	assert_transcript 'user:pushed assistant:one'
}

test_abort_ends_the_run_and_what_waits_but_not_the_server() {
	script "$(held_call)" "$(say later)"
	serve --hold
	send '{"type":"prompt","words":["first"]}' '{"type":"prompt","words":["dropped"]}'
	timeout 30 cat started >/dev/null
	send '{"type":"abort","signal":15}' '{"type":"prompt","words":["third"]}'
	assert_ends 143 130 0
	assert_jq '["first","third"]' ".[0].messages | map(select(.role == \"user\") | $TEXT)" request.2
}

test_set_replaces_or_drops_a_flag() {
	script
	serve --hold --tools ls
	send '{"type":"set","key":"tools","value":"read"}' '{"type":"prompt","words":["a"]}'
	assert_ends 0
	send '{"type":"set","key":"tools"}' '{"type":"set","key":"thinking","value":"harder"}' \
		'{"type":"prompt","words":["b"]}'
	assert_ends 0 0
	assert_jq '["read"]' '.[0].tools | map(.name)' request.1
	assert_jq '[true,null]' '.[0] | [(.tools | length > 1), .thinkingLevel]' request.2
	assert_has loop.err harder
}

test_the_end_of_input_aborts_the_run() {
	script "$(held_call)"
	serve
	send '{"type":"prompt","words":["first"]}'
	timeout 30 cat started >/dev/null
	exec 3>&-
	finish "$pid"
	assert_status 129
	assert_ends 129
}

. shunit2
