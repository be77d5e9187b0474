#!/usr/bin/env bash
# net:HOST. Every server here is on the loopback, and was started by the test.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/sandbox.sh"
. "$root/tests/support/scripted.sh"

# ask REQUEST_LINE: a script that sends it to the proxy, and prints the answer.
ask() {
	printf '%s' "exec 3<>/dev/tcp/127.0.0.1/\${http_proxy##*:}; printf '%s\r\n\r\n' '$1' >&3; cat <&3"
}

test_only_the_allowed_server_is_reached_and_only_through_the_proxy() {
	needs_bubblewrap || return 0
	serve other && respond any 200 <<<other
	local other=$port
	serve http && respond any 200 @close <<<hello
	inside --allow "net:127.0.0.1:$port" "$(ask "GET $url/a?b HTTP/1.1")"
	assert_has out hello
	assertEquals "1 1 GET /a?b" "$(cat http/log)"
	inside --allow "net:127.0.0.1:$port" "$(ask "CONNECT 127.0.0.1:$other HTTP/1.1")"
	assert_has out 'HTTP/1.1 403'
	assert_has err "give --sandbox-allow net:127.0.0.1:$other; for a server inside the sandbox, set no_proxy"
	assert_fails_inside --allow "net:127.0.0.1:$port" -- ": </dev/tcp/127.0.0.1/$port" ": </dev/tcp/127.0.0.1/$other" \
		'[ "$no_proxy" ]'
	assertEquals '' "$(cat other/log)"
}

test_a_tunnel_carries_tls_and_much_data_unchanged() {
	needs_bubblewrap || return 0
	serve --tls http
	head -c 3000000 /dev/urandom >data && respond any 200 @close <data
	printf 'GET / HTTP/1.0\r\nHost: a\r\n\r\n' >request
	inside --allow net:127.0.0.1 "openssl s_client -quiet -proxy \${https_proxy#*//} -connect 127.0.0.1:$port \
		-CAfile http/ca.pem -verify_return_error <request"
	assertTrue "it got $(wc -c <out) bytes" '[ "$(wc -c <out)" -gt 3000000 ]'
	assert_has err 'verify return:1'
}

test_a_name_that_leads_to_a_private_address_needs_that_address_too() {
	needs_bubblewrap || return 0
	serve http && respond any 200 @close <<<hello
	inside --allow net:localhost "$(ask "GET http://localhost:$port/ HTTP/1.1")"
	assert_has err "private address; to open it, give --sandbox-allow net:127.0.0.1:$port"
	assertEquals 0 "$(request_count)"
	inside --allow net:localhost --allow "net:127.0.0.1:$port" "$(ask "GET http://LOCALHOST:$port/ HTTP/1.1")"
	assert_has out hello
}

test_addresses_and_patterns_are_judged_without_a_connection() {
	run "$build/tests/unit/pi-sandbox/hosts"
	assertEquals '' "$(cat out err)"
	assert_status 0
}

test_a_bad_pattern_or_request_is_refused() {
	needs_bubblewrap || return 0
	for what in net: net:https://a.test 'net:*' net:a.test:0 net:a.test:99999 'net:a b'; do
		inside --allow "$what" true
		assert_refused 2 'give a host'
	done
	inside --allow net:a.invalid "echo \$no_proxy; $(ask 'GET / HTTP/1.1')"
	assert_has out localhost,127.0.0.1
	assert_has out 'HTTP/1.1 400'
}

test_the_proxy_ends_with_a_killed_sandbox() {
	needs_bubblewrap || return 0
	serve http && respond any 200 @stall <<<hello
	RUN_MARK=$scratch pi-sandbox --allow net:127.0.0.1 bash -c "$(ask "GET $url/ HTTP/1.1")" >out &
	track
	eventually 'no answer' grep -q hello out
	kill -KILL "$pid"
	finish "$pid"
	assert_nothing_left
}

. shunit2
