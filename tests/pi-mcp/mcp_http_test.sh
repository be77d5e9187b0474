#!/usr/bin/env bash
# pi-mcp with servers on streamable HTTP. Requests 1 to 3 are the handshake and the listing.
. "$(dirname "$0")/../support/harness.sh"
. "$root/tests/support/http.sh"
. "$root/tests/support/mcp.sh"

welcome='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}'
fine='{"content":[{"type":"text","text":"fine"}]}'
progress='{"method":"notifications/progress","params":{"progressToken":3,"progress":1}}'
stream='Content-Type: text/event-stream'

# answer N ID RESULT [HEADER...]
answer() {
	respond "$1" 200 'Content-Type: application/json' "${@:4}" <<<"{\"id\":$2,\"result\":$3}"
}

# handshake N ID SESSION: from request N on.
handshake() {
	answer "$1" "$2" "$welcome" "Mcp-Session-Id: $3"
	answer $(($1 + 2)) $(($2 + 1)) '{"tools":[{"name":"t"}]}'
}

before_each() {
	serve http
	server=$pid url=$url/mcp
	respond any 202 </dev/null
	handshake 1 1 first
}

call_once() {
	run pi-mcp --url "$url" "$@" < <(call a t)
}

# await_request TEXT: at its exit, pi-mcp waits only briefly for a server to take its last requests.
await_request() {
	eventually "no request had $1" grep -qsrF "$1" http --include='head.*' --include='body.*'
}

test_a_session_is_opened_used_and_ended_over_one_connection() {
	answer 4 3 "$fine"
	KEY=secret call_once --header 'Authorization: Bearer ${KEY}'
	assert_status 0
	assert_jq '["fine"]' "$texts"
	eventually 'the session was not ended' grep -q DELETE http/log
	assertEquals '1 POST,1 POST,1 POST,1 POST,1 DELETE' "$(cut -d ' ' -f 2,3 http/log | paste -sd ,)"
	assert_jq notifications/initialized '.[0].method' http/body.2
	assert_has http/head.1 'Accept: application/json, text/event-stream'
	assert_lacks http/head.1 Mcp-Session-Id
	local head
	for head in http/head.[2-5]; do
		assert_has "$head" 'Authorization: Bearer secret'
		assert_has "$head" 'Mcp-Session-Id: first'
		assert_has "$head" 'MCP-Protocol-Version: 2025-06-18'
	done
}

test_a_stream_in_pieces_brings_progress_a_ping_and_the_result_though_it_stays_open() {
	respond 4 200 "$stream; charset=utf-8" '@dribble 3' @stall \
		< <(sse "$progress" '{"id":3,"method":"ping"}' "{\"id\":3,\"result\":$fine}")
	call_once
	assert_jq '["update","result"]' 'map(.type)'
	assert_jq '["fine"]' "$texts"
	await_request '{"result":{},"id":3,'
}

test_a_stream_that_the_server_closes_is_resumed_after_its_last_event() {
	respond 4 200 "$stream" @cut <<<$'id: e7\nretry: 10\ndata:\n'
	respond 5 200 "$stream" <<<"data: {\"id\":3,\"result\":$fine}"
	call_once
	assert_jq '["fine"]' "$texts"
	assert_has http/head.5 'GET /mcp'
	assert_has http/head.5 'Last-Event-ID: e7'
}

test_an_event_that_was_cut_short_is_asked_for_again_though_the_server_is_busy() {
	respond 4 200 "$stream" @cut <<<$'id: 1\nretry: 10\ndata:\n\nid: 2\ndata: {"id":3,"res'
	respond 5 503 </dev/null
	respond 6 200 "$stream" <<<"data: {\"id\":3,\"result\":$fine}"
	call_once
	assert_jq '["fine"]' "$texts"
	assertEquals '1 1' "$(request_header 5 Last-Event-ID) $(request_header 6 Last-Event-ID)"
}

# by_method: from now on, the server answers by what it is asked. It has forgotten the session
# "first". Each line of the file faults is a method and what its next request gets instead.
by_method() {
	rm -f http/response.*
	touch faults
	echo first >session
	cat >answer.jq <<-END
		if \$session == "first" and .method == "tools/call" and env.FORGETS then "404\n"
		elif .id then "200\nMcp-Session-Id: \(\$new)\n\n\({id, result: ({initialize: $welcome,
			"tools/list": {tools: [{name: "t"}]}}[.method // ""] // $fine)})"
		else "202\n" end
	END
	respond_with any "cd '$dir'; export FORGETS=${1-}; "'[ -n "$FORGETS" ] || unset FORGETS
		method=$(jq -r .method http/body.$1)
		fault=$(grep -m 1 "^$method " faults) && sed -i "0,\|^$method |{//d}" faults && exec printf "${fault#* }\n\n"
		jq -r --arg new "$(cat session)" --arg session "$(grep -o first http/head.$1)" -f answer.jq http/body.$1
		[ "$method" != initialize ] || echo second >session'
}

test_what_runs_no_tool_is_tried_again_after_a_passing_fault() {
	by_method
	printf '%s\n' 'initialize 503' 'initialize 429' 'notifications/initialized 502' 'tools/list 408' >faults
	call_once
	assert_jq '["fine"]' "$texts"
	assertEquals 'faults left' '' "$(<faults)"
	printf 'initialize %s\n' 500 502 503 504 >faults
	run pi-mcp --list --url "$url"
	assert_refused 1 'HTTP status 503'
}

test_each_call_that_meets_a_forgotten_session_is_sent_again_in_one_new_session() {
	by_method forgets
	{ call a t && call b t && call c t; } >calls
	run pi-mcp --url "$url" <calls
	assert_jq '["fine","fine","fine"]' "$texts"
	assert_jq '[2,6]' 'map(.method) | [indices("initialize"), indices("tools/call") | length]' <(cat http/body.*)
}

test_a_session_that_is_forgotten_before_the_listing_is_opened_again() {
	by_method
	echo 'tools/list 404' >faults
	call_once
	assert_jq '["fine"]' "$texts"
}

test_a_redirect_is_followed_with_the_headers_but_only_within_the_origin() {
	local home=$url
	respond 1 307 'Location: /mcp/' </dev/null
	handshake 2 1 first
	respond 3 202 </dev/null
	run pi-mcp --list --url "$url" --header 'X-Key: secret'
	assert_status 0
	assertEquals '/mcp /mcp/' "$(cut -d ' ' -f 4 http/log | uniq | paste -sd ' ')"
	assertEquals secret "$(request_header 2 X-Key)"
	respond any 308 'Location: /again' </dev/null
	run pi-mcp --list --url "$url"
	assert_refused 1 'it redirects without end'
	serve other
	served=$dir/http respond any 307 "Location: $url/mcp?key=1" </dev/null
	run pi-mcp --list --url "$home" --header 'X-Key: secret'
	assert_refused 1 "give the URL that it redirects to, $url/mcp)"
	assertEquals 'requests to the other origin' 0 "$(request_count)"
}

test_a_change_of_tools_between_calls_is_heard_on_the_sessions_own_stream() {
	welcome=${welcome/'{}'/'{"listChanged":true}'} by_method
	sed -i "2i grep -q ^GET '$dir'/http/head.\$1 && exec cat '$dir/news'" http/response
	{ printf '%s\n' 200 "$stream" @stall '' && sse '{"method":"notifications/tools/list_changed"}' '{"id":"p","method":"ping"}'; } >news
	start_bridge --url "$url"
	echo "$list" >&7
	eventually 'the stream was not read' grep -qsr '"id":"p"' http
	eventually 'there was no list' grep -q tools out
	ask a t
	end_bridge
	assert_jq 2 'map(select(.method == "tools/list")) | length' <(cat http/body.*)
}

test_a_forgotten_session_is_opened_again_and_the_call_sent_once_more() {
	respond 4 404 </dev/null
	handshake 5 4 second
	answer 8 6 "$fine"
	call_once
	assert_jq '["fine"]' "$texts"
	assert_lacks http/head.5 Mcp-Session-Id
	assert_has http/head.8 'Mcp-Session-Id: second'
}

test_a_server_that_keeps_forgetting_gets_an_error_result() {
	respond 4 404 </dev/null
	handshake 5 4 second
	respond 8 404 </dev/null
	call_once
	assert_jq '["the MCP server answered with HTTP status 404"]' "$texts"
}

# assert_call_fails TEXT STATUS [HEADER...] <BODY
assert_call_fails() {
	respond 4 "${@:2}"
	call_once
	assert_jq "[\"the MCP server $1\"]" "$texts"
}

test_an_error_status_is_an_error_result_and_the_call_is_not_repeated() {
	assert_call_fails 'answered with HTTP status 502: <h1>Bad gateway</h1>' 502 <<<'<h1>Bad gateway</h1>'
	assertEquals 'calls sent' 1 "$(calls_sent)"
}

test_a_stream_without_an_answer_is_an_error_result() {
	assert_call_fails 'ended its response without an answer' 200 "$stream" <<<': nothing'
}

test_a_cut_stream_is_an_error_result() {
	respond 4 200 "$stream" @cut <<<'data: {"id":3,"res'
	call_once
	assert_has out 'broke off its response'
}

test_a_missing_key_is_named() {
	respond 1 401 <<<'who?'
	run pi-mcp --list --url "$url"
	assert_refused 1 'HTTP status 401 (check the Authorization header): who?'
}

test_a_server_that_is_not_there_is_reported() {
	{ kill "$server" && wait "$server"; } 2>/dev/null
	run pi-mcp --list --url "$url"
	assert_refused 1 'could not be reached'
}

test_a_signal_cancels_the_call_and_ends_the_session() {
	respond 4 200 "$stream" @stall < <(sse "$progress")
	echo "{\"mcpServers\":{\"web\":{\"type\":\"http\",\"url\":\"$url\"}}}" >mcp.json
	start_bridge --config mcp.json
	call a mcp__web__t >&7
	await_reply update a
	kill -TERM "$pid"
	finish "$pid"
	assert_status 143
	await_request '"notifications/cancelled","params":{"requestId":3,'
	await_request 'DELETE /mcp'
}

test_a_stateless_server_gets_the_version_and_marked_arguments_with_each_request() {
	respond 1 400 <<<'{"id":null,"error":{"code":-32022,"message":"Unsupported protocol version"}}'
	answer 2 2 '{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}'
	answer 3 3 '{"tools":[{"name":"t","inputSchema":{"properties":{"a":{"x-mcp-header":"A"},"n":{"x-mcp-header":"N"},"gone":{"x-mcp-header":"Gone"},"in":{"properties":{"b":{"x-mcp-header":"B"}}}}}}]}'
	answer 4 4 "$fine"
	run pi-mcp --url "$url" < <(call a t '{"a":"eu","n":7,"in":{"b":"x\r\nEvil: 1"}}')
	assert_jq '["fine"]' "$texts"
	assertEquals 'Mcp-Method: tools/call
Mcp-Name: t
Mcp-Param-A: eu
Mcp-Param-N: 7
Mcp-Param-B: =?base64?eA0KRXZpbDogMQ==?=
MCP-Protocol-Version: 2026-07-28' "$(grep -i '^mcp\|^evil' http/head.4 | tr -d '\r')"
	assert_jq 2026-07-28 '.[0].params._meta["io.modelcontextprotocol/protocolVersion"]' http/body.4
}

test_a_stateless_server_may_refuse_the_handshake_with_404_and_gets_empty_headers() {
	respond 1 404 <<<'{"id":1,"error":{"code":-32601,"message":"Method not found"}}'
	answer 2 2 '{"capabilities":{"tools":{}}}'
	answer 3 3 '{"tools":[{"name":"t","inputSchema":{"properties":{"a":{"x-mcp-header":"A"}}}}]}'
	answer 4 4 "$fine"
	run pi-mcp --url "$url" < <(call a t '{"a":""}')
	assert_jq '["fine"]' "$texts"
	assert_has http/head.4 $'Mcp-Param-A:\r'
}

test_a_refused_handshake_is_what_is_reported_when_discovery_fails_too() {
	respond 1 200 <<<'{"id":1,"error":{"code":-32603,"message":"no licence"}}'
	run pi-mcp --list --url "$url"
	assert_refused 1 'refused initialize with error -32603: no licence'
}

calls_sent() {
	cat http/body.* | grep -o tools/call | wc -l
}

test_a_call_whose_connection_closes_unanswered_is_not_sent_again() {
	respond 4 '' </dev/null
	answer 5 3 "$fine"
	call_once
	assert_has out 'the call may have run'
	assertEquals 'calls sent' 1 "$(calls_sent)"
}

test_a_call_follows_only_a_redirect_that_says_it_did_not_run_and_later_ones_stay_behind() {
	local code
	for code in 301 302 303 307; do
		by_method
		printf '%s\n' "tools/call $code\\nLocation: /page.$code" >faults
		start_bridge --url "$url"
		ask a t
		ask b t
		end_bridge
		rm requests
		assert_jq "[$([ $code = 307 ] && echo false || echo true),false]" 'map(.isError)'
	done
	assertEquals /page.307 "$(grep -o '/page.*' http/log)"
}

test_a_redirect_of_the_sessions_own_stream_takes_no_call_with_it() {
	welcome=${welcome/'{}'/'{"listChanged":true}'} by_method
	sed -i "2i grep -q '^GET /mcp' '$dir'/http/head.\$1 && exec printf '302\\\\nLocation: /docs\\\\n\\\\n'" http/response
	start_bridge --url "$url"
	echo "$list" >&7
	eventually 'the redirect was not followed' grep -q 'GET /docs' http/log
	ask a t
	end_bridge
	assert_lacks http/log 'POST /docs'
}

test_a_session_that_is_refused_in_the_words_of_the_reference_servers_is_opened_again() {
	local words
	by_method
	for words in 'No valid session ID provided' 'Server not initialized' 'No such session in the calendar'; do
		printf '%s\n' "tools/call 400\\n\\n{\"error\":{\"code\":-32000,\"message\":\"Bad Request: $words\"}}" >faults
		call_once
		jq .isError out >>failed
	done
	assert_jq '[false,false,true]' . failed
}

test_an_error_that_quotes_a_header_is_not_shown() {
	local header
	for header in 'Authorization: Bearer ${KEY}' 'X-Key: ${KEY}'; do
		by_method
		printf '%s\n' 'tools/call 401\n\nsk-0123456789ab... has expired' >faults
		KEY=sk-0123456789abcdef call_once --header "$header"
		assert_has out 'HTTP status 401'
		assert_lacks out sk-0
	done
}

test_a_header_that_the_protocol_sets_is_sent_once() {
	run pi-mcp --list --url "$url" --header 'content-type: application/json' --header 'Accept: text/html'
	assertEquals 'application/json' "$(request_header 1 Content-Type)"
	assertEquals 'application/json, text/event-stream' "$(request_header 1 Accept)"
}

test_a_call_that_is_continued_after_a_new_listing_keeps_its_marked_arguments() {
	respond 1 400 </dev/null
	answer 2 2 '{"capabilities":{"tools":{}}}'
	answer 3 3 '{"tools":[{"name":"t","inputSchema":{"properties":{"a":{"x-mcp-header":"A"}}}}]}'
	mkfifo listed
	echo $'200\n\n{"id":4,"result":{"resultType":"input_required","requestState":"s"}}' >unfinished
	respond_with 4 "cd '$dir' && cat listed unfinished"
	respond 5 200 "$stream" < <(sse '{"method":"notifications/tools/list_changed"}' "{\"id\":5,\"result\":$fine}")
	answer 6 6 '{"tools":[]}'
	answer 7 7 "$fine"
	start_bridge --url "$url"
	call a t '{"a":"eu"}' >&7
	eventually 'the call was not sent' grep -q '^4 ' http/log
	ask b t
	echo "$list" >&7
	eventually 'there was no list' grep -q '"tools":' out
	release listed
	end_bridge
	assertEquals eu "$(request_header 7 Mcp-Param-A)"
}

test_after_any_refusal_that_speaks_of_the_session_the_next_call_has_a_new_one() {
	local fault
	by_method
	start_bridge --url "$url"
	ask 0 t
	for fault in '400\n\nInvalid session ID' '401\n\nUnauthorized: Session not found' '403\n\nstale session' '400\n\n'; do
		printf '%s\n' "tools/call $fault" >faults
		ask "${fault:0:3}${#fault}" t
		ask "next${#fault}" t
	done
	assert_jq '[false,false,false,false,false,true,false,true,false]' 'map(.isError)'
	assertEquals 'handshakes' 5 "$(grep -l '"initialize"' http/body.* | wc -l)"
}

. shunit2
